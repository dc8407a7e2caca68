import duckdb from '@duckdb/node-bindings';
import type { Session } from '../../duckdb/session.ts';
import { known } from '../../errors.ts';
import { positionOf, vectorSql, vectorType } from '../../model/code-values.ts';
import type { Column } from '../../model/column.ts';
import type { TaskQuery } from '../query.ts';
import { vectorReader } from './vectors.ts';

export type Row = Record<string, unknown>;

/** A query whose columns are `c0`, `c1` and so on, and what a step calls them. */
export interface Relation extends TaskQuery {
  /** It has one more column, `path`. */
  readonly hasPath?: boolean;
}

/** Up to 2,048 rows, by column. */
export type Columns = readonly ArrayLike<unknown>[];

export interface Batch {
  readonly size: number;
  readonly columns: Columns;
  /** Decoded only on demand, and only until the next batch. */
  pathOf(row: number): string | null;
}

export async function* readBatches(session: Session, { sql, columns, hasPath }: Relation): AsyncIterable<Batch> {
  const selected = columns.map(({ type }, position) => vectorSql(`c${position}`, type));
  const result = await session.stream(`SELECT ${selected.join(', ')}${hasPath ? ', path' : ''} FROM (${sql})`);
  const readers = [...columns.map(({ type }) => vectorType(type)), 'VARCHAR' as const].map(vectorReader);
  let next = result.fetchChunk();
  try {
    for (let fetched = await next; fetched?.rowCount; fetched = await next) {
      // DuckDB makes the next batch on another thread while the job's code has this one. Its error waits its turn.
      next = result.fetchChunk();
      next.catch(() => {});
      const { chunk, rowCount: size } = fetched;
      const read = (position: number): ArrayLike<unknown> =>
        known(readers[position])(duckdb.data_chunk_get_vector(chunk, position), size);
      let paths: ArrayLike<unknown> | undefined = hasPath ? undefined : [];
      yield {
        size,
        columns: columns.map(({ type }, position) => (type === 'HUGEINT' ? bigints(read(position)) : read(position))),
        pathOf(row) {
          paths ??= read(columns.length);
          return (paths[row] ?? null) as string | null;
        },
      };
      paths = [];
      duckdb.data_chunk_reset(chunk);
    }
  } finally {
    await next.catch(() => {});
    result.closeSync();
  }
}

function bigints(texts: ArrayLike<unknown>): unknown[] {
  return Array.from(texts, (text) => (text === null ? null : BigInt(text as string)));
}

export type RowMaker = (columns: Columns, row: number) => Row;

/** Makes objects of the columns with these names. It is compiled, since a literal is many times faster than a loop. */
export function rowMaker(columns: readonly Column[], names = columns.map(({ name }) => name)): RowMaker {
  const fields = names.map((name) => {
    const key = name === '__proto__' ? '["__proto__"]' : JSON.stringify(name);
    return `${key}: columns[${positionOf(columns, name)}][row]`;
  });
  return new Function('columns', 'row', `return { ${fields.join(', ')} }`) as RowMaker;
}
