import { plainWords } from '../../duckdb/errors.ts';
import type { Session } from '../../duckdb/session.ts';
import { identifier } from '../../duckdb/sql-text.ts';
import { FanjoinError, known, messageOf } from '../../errors.ts';
import type { Column } from '../../model/column.ts';
import { folderName } from '../../store/partition-folders.ts';
import { type Partition, valuesOf } from './partitions.ts';
import { cannotJoin, isSameKind, survives, widerTypes } from './types.ts';

/** The partitions of which a condition on the partition columns is true. */
export async function meeting(
  condition: string,
  partitions: readonly Partition[],
  keys: readonly Column[],
  session: Session,
): Promise<Set<Partition>> {
  const verdicts = await evaluate(`coalesce((${condition})::BOOLEAN, false)`, partitions, keys, session).catch(
    (error: unknown) => {
      throw new FanjoinError('job', `output.where: ${plainWords(messageOf(error), 0)}`);
    },
  );
  return new Set(partitions.filter((_, position) => verdicts[position]));
}

interface Keyed {
  readonly keys: readonly Column[];
  readonly partitions: readonly Partition[];
}

/**
 * A result's partitions as the output spells them, so that day 5 and day 5.0 are one. The type of a partition column
 * widens only if the folders that are there keep their names.
 */
export async function conformKeys(written: Keyed, stored: Keyed, path: string, session: Session): Promise<Keyed> {
  const keys: Column[] = [];
  for (const [position, own] of stored.keys.entries()) {
    const other = known(written.keys[position]);
    const type = own.type === other.type ? own.type : await commonKeyType(position, written, stored, session);
    if (type === undefined) throw cannotJoin(own, other, path);
    keys.push({ name: own.name, type });
  }
  if (JSON.stringify(keys) === JSON.stringify(written.keys)) return written;
  const texts = keys.map(({ name, type }) => `${identifier(name)}::${type}::VARCHAR`);
  const values = await evaluate<(string | null)[]>(`[${texts.join(', ')}]`, written.partitions, written.keys, session);
  const partitions = written.partitions.map((partition, position) => ({
    ...partition,
    folder: keys.map(({ name }, at) => folderName(name, values[position]?.[at] ?? null)).join(''),
  }));
  return { keys, partitions };
}

async function commonKeyType(at: number, written: Keyed, stored: Keyed, session: Session): Promise<string | undefined> {
  const [own, other] = [known(stored.keys[at]), known(written.keys[at])];
  const value = identifier(own.name);
  const holds = async (condition: string, { partitions, keys }: Keyed): Promise<boolean> =>
    (await evaluate<boolean>(condition, partitions, keys, session)).every(Boolean);
  const mayCast = isSameKind(own.type, other.type) || [own.type, other.type].includes('VARCHAR');
  if (await holds(mayCast ? survives(value, other.type, own.type) : `${value} IS NULL`, written)) return own.type;
  for (const type of await widerTypes(own.type, other.type, session)) {
    const keepsName = `TRY_CAST(${value} AS ${type})::VARCHAR IS NOT DISTINCT FROM ${value}::VARCHAR`;
    if ((await holds(keepsName, stored)) && (await holds(survives(value, other.type, type), written))) return type;
  }
}

/** An expression over the partition columns, for each partition. */
async function evaluate<T>(
  expression: string,
  partitions: readonly Partition[],
  keys: readonly Column[],
  session: Session,
): Promise<T[]> {
  const typed = keys.map(({ name, type }, at) => `texts[${at + 1}]::${type} AS ${identifier(name)}`);
  const folders = `SELECT unnest(from_json($1::VARCHAR, '[["VARCHAR"]]')) AS texts`;
  const rows = await session.all<{ result: T }>(
    `SELECT ${expression} AS result FROM (SELECT ${typed.join(', ')} FROM (${folders}))`,
    [JSON.stringify(partitions.map(valuesOf))],
  );
  return rows.map(({ result }) => result);
}
