import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import {
  type DuckDBConnection,
  type DuckDBMaterializedResult,
  type DuckDBPreparedStatement,
  type DuckDBResult,
  type DuckDBValue,
  type JS,
  JSDuckDBValueConverter,
} from '@duckdb/node-api';
import type { Column } from '../model/column.ts';
import { stopSignal } from '../stopping.ts';
import { GB } from '../units.ts';
import { type DatabaseLimits, leaseDatabase } from './database.ts';
import { RowCounts } from './row-counts.ts';
import { scratchRoot } from './scratch.ts';

export interface SessionLimits extends DatabaseLimits {
  /** Milliseconds since the epoch, after which every query is interrupted. */
  readonly deadline?: number;
}

/** A connection to a locked-down DuckDB. Its temporary objects and its scratch folder end with it. */
export interface Session extends Disposable {
  readonly connection: DuckDBConnection;
  readonly threads: number;
  /** An empty folder of its own, which SQL may read and write. */
  readonly scratch: string;
  readonly rowCounts: RowCounts;
  /** Whether it was opened with this file among the `readable`. */
  canRead(path: string): boolean;
  /** Throws once the deadline has passed, for long work that is no query and so cannot be interrupted. */
  checkDeadline(): void;
  /** Runs statements, and returns how many rows the last one wrote. */
  run(sql: string, values?: DuckDBValue[]): Promise<number>;
  /** Rows as objects of JavaScript values: BIGINT is a bigint, a list is an array. */
  all<Row = Record<string, JS>>(sql: string, values?: DuckDBValue[]): Promise<Row[]>;
  /** Rows that are computed as they are fetched. */
  stream(query: string): Promise<DuckDBResult>;
  describe(query: string): Promise<Column[]>;
}

/** Worded as DuckDB words an interruption, so that it means the same. */
export class PastDeadline extends Error {
  constructor() {
    super('INTERRUPT Error: The task has reached its deadline.');
  }
}

const WATCHDOG_MS = 100;

export const SMALL_SESSION: SessionLimits = { threads: 1, memoryBytes: GB };

export async function openSession(limits: SessionLimits = SMALL_SESSION): Promise<Session> {
  const { threads, deadline = Infinity } = limits;
  const readable = new Set(limits.readable);
  const lease = leaseDatabase(limits);
  const connection = await (await lease.instance).connect();
  const scratch = join(scratchRoot(), randomUUID());
  mkdirSync(scratch, { recursive: true });
  const signal = stopSignal();
  const isOver = (): boolean => signal?.aborted || Date.now() > deadline;
  const watchdog = setInterval(() => isOver() && connection.interrupt(), WATCHDOG_MS).unref();
  const rowCounts = new RowCounts(scratch, (sql) => inTurn(() => connection.run(sql)));
  const ready = (): DuckDBConnection => {
    signal?.throwIfAborted();
    rowCounts.collect();
    return connection;
  };
  // Statements wait here, and not in one of Node's few threads, which downloads and decompression need.
  let last: Promise<unknown> = Promise.resolve();
  const inTurn = <Result>(statement: () => Promise<Result>): Promise<Result> => {
    const result = last.then(statement);
    last = result.catch(() => {});
    return result;
  };
  // The planner asks a few questions many times over, and preparing one takes longer than answering it.
  const prepared = new Map<string, DuckDBPreparedStatement>();
  const read = async (sql: string, values?: DuckDBValue[]): Promise<DuckDBMaterializedResult> => {
    ready();
    if (!values) return connection.run(sql);
    const statement = prepared.get(sql) ?? (await connection.prepare(sql));
    prepared.set(sql, statement);
    statement.bind(values);
    return statement.run();
  };
  const all = async <Row>(sql: string, values?: DuckDBValue[]): Promise<Row[]> =>
    rowsOf(await inTurn(() => read(sql, values))) as Row[];
  return {
    connection,
    threads,
    scratch,
    rowCounts,
    all,
    canRead: (path) => readable.has(path),
    checkDeadline() {
      if (Date.now() > deadline) throw new PastDeadline();
    },
    run: async (sql, values) => (await inTurn(() => ready().run(sql, values))).rowsChanged,
    stream: (query) => ready().stream(query),
    describe: async (query) => {
      const rows = await all<{ column_name: string; column_type: string }>(`DESCRIBE ${query}`);
      return rows.map((row) => ({ name: row.column_name, type: row.column_type }));
    },
    [Symbol.dispose]: () => {
      clearInterval(watchdog);
      for (const statement of prepared.values()) statement.destroySync();
      connection.closeSync();
      rmSync(scratch, { recursive: true, force: true });
      lease[Symbol.dispose]();
    },
  };
}

/** The rows are in memory already, and the library's own reader would wait for another thread for each chunk. */
function rowsOf(result: DuckDBMaterializedResult): Record<string, JS>[] {
  const names = result.deduplicatedColumnNames();
  const chunks = Array.from({ length: result.chunkCount }, (_, position) => result.getChunk(position));
  const rows = chunks.flatMap((chunk) => chunk.convertRows<JS>(JSDuckDBValueConverter));
  return rows.map((row) => Object.fromEntries(names.map((name, position) => [name, row[position] ?? null])));
}
