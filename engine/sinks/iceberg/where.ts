import type { Session } from '../../duckdb/session.ts';
import { identifier } from '../../duckdb/sql-text.ts';
import { FanjoinError, messageOf } from '../../errors.ts';
import { type Field, sqlType } from '../../iceberg/schema.ts';
import { type Partitioning, type PartitionValues, sourceRange, TIME_TRANSFORMS } from '../../iceberg/transforms.ts';
import { DAY_MICROS, toText, type Value } from '../../iceberg/values.ts';

/**
 * A partition of time is tried at its first and last moments, around each time that the condition names, and at even
 * steps. Their number is prime, so that they fall on other hours and weekdays.
 */
const STEPS = 37n;

/** A column that all of a partition's rows have one value in, or one stretch of time. */
interface Known {
  readonly name: string;
  readonly field: Partitioning;
  readonly position: number;
}

/** Which partitions of one spec a condition takes in. It must take in each whole or not at all. */
export async function meetsWhere(
  where: string,
  partitions: readonly PartitionValues[],
  partitioning: readonly Partitioning[],
  columns: readonly Field[],
  session: Session,
): Promise<boolean[]> {
  const known = partitioning.flatMap((field, position): Known[] => {
    const name = columns.find(({ id }) => id === field['source-id'])?.name;
    return name && (field.kind === 'identity' || isTime(field)) ? [{ name, field, position }] : [];
  });
  const named = known.some(({ field }) => isTime(field)) ? await timesNamedIn(where, session) : [];
  const samples = partitions.flatMap((values, index) => {
    const columns = known.map(({ field, position }) => samplesOf(field, values[position] ?? null, named));
    const length = Math.max(1, ...columns.map((column) => column.length));
    return Array.from({ length }, (_, at) => [index, ...columns.map((column) => column[at % column.length])]);
  });
  const cells = known.map(
    ({ name, field }, at) => `CAST(sample ->> ${at + 1} AS ${sqlType(field.sourceType)}) AS ${identifier(name)}`,
  );
  const rows = await session
    .all<{ always: boolean; ever: boolean }>(
      `SELECT bool_and(__meets) AS always, bool_or(__meets) AS ever FROM (
        SELECT __partition, (${withTransforms(where, known)}\n) IS TRUE AS __meets FROM (
          SELECT ${['(sample ->> 0)::INTEGER AS __partition', ...cells].join(', ')} FROM unnest($1::JSON::JSON[]) t(sample)
        )
      ) GROUP BY __partition ORDER BY __partition`,
      [JSON.stringify(samples)],
    )
    .catch((error: unknown) => {
      const names = known.map(({ name }) => name).join(', ') || 'the table has none';
      const [cause] = messageOf(error).split('\n');
      throw new FanjoinError('job', `output.where must be a condition on partition columns (${names}). ${cause}`);
    });
  const cut = partitions[rows.findIndex(({ always, ever }) => always !== ever)];
  if (!cut) return rows.map(({ always }) => always);
  const reason = `holds for only a part of the partition ${describePartition(partitioning, cut)}`;
  throw new FanjoinError('job', `output.where ${reason}. Make it take in whole partitions.`);
}

export function describePartition(partitioning: readonly Partitioning[], values: PartitionValues): string {
  const pairs = partitioning.map((field, position) => {
    const value = values[position] ?? null;
    if (value === null) return `${field.name}=NULL`;
    const start = isTime(field) && field.kind !== 'day' ? samplesOf(field, value, [])[0] : undefined;
    return `${field.name}=${start?.replace(/( 00:00)?:00\.0+$/, '') ?? toText(field.type, value)}`;
  });
  return pairs.join('/');
}

function isTime({ kind }: Partitioning): boolean {
  return TIME_TRANSFORMS.includes(kind);
}

/** In microseconds since 1970. */
async function timesNamedIn(where: string, session: Session): Promise<bigint[]> {
  const texts = [...where.matchAll(/'([^']*)'/g)].map(([, text]) => text);
  const times = await session.all<{ time: string }>(
    `SELECT epoch_us(TRY_CAST(text AS TIMESTAMPTZ))::VARCHAR AS time FROM unnest($1::JSON::VARCHAR[]) t(text) WHERE time IS NOT NULL`,
    [JSON.stringify(texts)],
  );
  return times.map(({ time }) => BigInt(time));
}

function samplesOf(field: Partitioning, value: Value | null, named: readonly bigint[]): (string | null)[] {
  if (value === null) return [null];
  if (!isTime(field)) return [toText(field.sourceType, value)];
  const { min, max } = sourceRange(field, { min: value, max: value }) as { min: bigint; max: bigint };
  const even = Array.from({ length: Number(STEPS) + 1 }, (_, step) => min + ((max - min) * BigInt(step)) / STEPS);
  const unit = field.sourceType === 'date' ? DAY_MICROS : 1n;
  const near = named.flatMap((time) => [-1n, 0n, 1n].map((offset) => time / unit + offset));
  const inside = new Set([...even, ...near.filter((moment) => moment >= min && moment <= max)]);
  return [...inside].map((moment) => toText(field.sourceType, moment));
}

/** Where the table is partitioned by `day(ts)`, that means the same in the condition, and not the day of the month. */
function withTransforms(where: string, known: readonly Known[]): string {
  return where.replace(/'[^']*'|"?\b(month|day|hour)"?\(\s*("[^"]+"|\w+)\s*\)/gi, (call, unit = '', column = '') => {
    const isCalled = ({ name, field }: Known): boolean =>
      field.kind === unit.toLowerCase() && name.toLowerCase() === column.replaceAll('"', '').toLowerCase();
    return known.some(isCalled) ? `date_trunc('${unit}', ${column})` : call;
  });
}
