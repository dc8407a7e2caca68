import type { Session } from '../duckdb/session.ts';

/** The rows of one partition. */
export interface Stretch {
  /** Its value for each key. */
  readonly texts: (string | null)[];
  /** Gives its rows until the session next sorts any. */
  readonly query: string;
  readonly summary: string | null;
}

export interface Partitioned {
  /** What comes after FROM. */
  readonly from: string;
  /** SQL for each key, as text. */
  readonly keys: readonly string[];
  /** The names of the columns to keep. */
  readonly values: readonly string[];
  /** An aggregate over each partition's rows, as text. */
  readonly summary?: string;
}

/**
 * Sorts rows by partition, so that each stretch can be copied out. DuckDB's own PARTITION_BY counts no rows for text,
 * loses their order, and merges `a` with `A` where file names ignore case.
 */
export async function stretchesOf({ from, keys, values, summary }: Partitioned, session: Session): Promise<Stretch[]> {
  const keyNames = keys.map((_, position) => `__key${position}`);
  // As bytes, values are equal only if their texts are, whatever their collation.
  const keyBytes = keys.map((key, position) => `encode(${key}) AS ${keyNames[position]}`);
  const [setting] = await session.all(`SELECT current_setting('preserve_insertion_order') AS ordered`);
  await session.run(`
    CREATE OR REPLACE TEMP TABLE __partitioned AS SELECT ${[...keyBytes, ...values].join(', ')} FROM ${from}
    ORDER BY ${keyNames.join(', ')} ${setting?.ordered ? ', row_number() OVER ()' : ''}`);
  const found = await session.all<Omit<Stretch, 'query'> & { first: bigint; last: bigint; rows: bigint }>(`
    SELECT [${keyNames.map((name) => `decode(${name})`).join(', ')}] AS texts,
      min(rowid) AS first, max(rowid) AS last, count(*) AS rows, ${summary ?? 'NULL'} AS summary
    FROM __partitioned GROUP BY ${keyNames.join(', ')} ORDER BY first`);
  return found.map(({ first, last, rows, ...stretch }) => {
    if (last - first + 1n !== rows) throw new Error('The rows of a partition were not stored together.');
    const query = `SELECT ${values.join(', ')} FROM __partitioned WHERE rowid BETWEEN ${first} AND ${last}`;
    return { ...stretch, query };
  });
}
