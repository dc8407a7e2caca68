import type { Session } from '../../duckdb/session.ts';
import { identifier } from '../../duckdb/sql-text.ts';
import { FanjoinError, messageOf } from '../../errors.ts';
import { type Field, sqlType } from '../../iceberg/schema.ts';
import { type Partitioning, type PartitionValues, sourceRange, TIME_TRANSFORMS } from '../../iceberg/transforms.ts';
import { toText, type Value } from '../../iceberg/values.ts';

/** A partition of days or hours is tried at its first and last moments, and at even steps between. */
const STEPS = 31n;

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
  const steps = known.some(({ field }) => isTime(field)) ? Number(STEPS) + 1 : 1;
  const samples = partitions.flatMap((values, index) =>
    Array.from({ length: steps }, (_, step) => [
      index,
      ...known.map(({ field, position }) => sampleOf(field, values[position] ?? null, BigInt(step))),
    ]),
  );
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
    const start = isTime(field) && field.kind !== 'day' ? sampleOf(field, value, 0n) : undefined;
    return `${field.name}=${start?.replace(/( 00:00)?:00\.0+$/, '') ?? toText(field.type, value)}`;
  });
  return pairs.join('/');
}

function isTime({ kind }: Partitioning): boolean {
  return TIME_TRANSFORMS.includes(kind);
}

function sampleOf(field: Partitioning, value: Value | null, step: bigint): string | null {
  if (value === null) return null;
  if (!isTime(field)) return toText(field.sourceType, value);
  const { min, max } = sourceRange(field, { min: value, max: value }) as { min: bigint; max: bigint };
  return toText(field.sourceType, min + ((max - min) * step) / STEPS);
}

/** Where the table is partitioned by `day(ts)`, that means the same in the condition, and not the day of the month. */
function withTransforms(where: string, known: readonly Known[]): string {
  return where.replace(/'[^']*'|"?\b(month|day|hour)"?\(\s*("[^"]+"|\w+)\s*\)/gi, (call, unit = '', column = '') => {
    const isCalled = ({ name, field }: Known): boolean =>
      field.kind === unit.toLowerCase() && name.toLowerCase() === column.replaceAll('"', '').toLowerCase();
    return known.some(isCalled) ? `date_trunc('${unit}', ${column})` : call;
  });
}
