import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type DuckDBConnection, DuckDBInstance, type DuckDBValue, type JS } from '@duckdb/node-api';
import { GB } from '../units.ts';
import { scratchRoot } from './scratch.ts';
import { type Column, literal, literalList } from './sql-text.ts';

export interface SessionLimits {
  readonly threads: number;
  /** DuckDB spills to the scratch folder past this. */
  readonly memoryBytes: number;
  /** Rows keep the order in which they were read, at some cost when there are several threads. On by default. */
  readonly ordered?: boolean;
  /** Milliseconds since the epoch, after which every query is interrupted. */
  readonly deadline?: number;
  /** Local files that may be read in place. Everything else outside the scratch folder is out of reach. */
  readonly readable?: readonly string[];
}

/** A connection to a locked-down DuckDB. Its temporary objects and its scratch folder end with it. */
export interface Session extends Disposable {
  readonly connection: DuckDBConnection;
  /** An empty folder of its own, which SQL may read and write. */
  readonly scratch: string;
  /** Runs statements, and returns how many rows the last one wrote. */
  run(sql: string, values?: DuckDBValue[]): Promise<number>;
  /** Rows as objects of JavaScript values: BIGINT is a bigint, a list is an array. */
  all<Row = Record<string, JS>>(sql: string, values?: DuckDBValue[]): Promise<Row[]>;
  describe(query: string): Promise<Column[]>;
}

interface Database {
  readonly key: string;
  readonly instance: Promise<DuckDBInstance>;
  sessions: number;
}

const WATCHDOG_MS = 100;

export const SMALL_SESSION: SessionLimits = { threads: 1, memoryBytes: GB };

/** Starting DuckDB takes longer than a small task, so the latest instance stays open for the next session. */
let latest: Database | undefined;

export async function openSession(limits: SessionLimits = SMALL_SESSION): Promise<Session> {
  const database = acquire(limits);
  const connection = await (await database.instance).connect();
  const scratch = join(scratchRoot(), randomUUID());
  mkdirSync(scratch, { recursive: true });
  const { deadline = Number.POSITIVE_INFINITY } = limits;
  const watchdog = setInterval(() => Date.now() > deadline && connection.interrupt(), WATCHDOG_MS).unref();
  const all = async <Row>(sql: string, values?: DuckDBValue[]): Promise<Row[]> =>
    (await connection.runAndReadAll(sql, values)).getRowObjectsJS() as Row[];
  return {
    connection,
    scratch,
    all,
    run: async (sql, values) => (await connection.run(sql, values)).rowsChanged,
    describe: async (query) => {
      const rows = await all<{ column_name: string; column_type: string }>(`DESCRIBE ${query}`);
      return rows.map((row) => ({ name: row.column_name, type: row.column_type }));
    },
    [Symbol.dispose]: () => {
      clearInterval(watchdog);
      connection.closeSync();
      rmSync(scratch, { recursive: true, force: true });
      database.sessions--;
      closeIfUnused(database);
    },
  };
}

function acquire(limits: SessionLimits): Database {
  const key = JSON.stringify([limits.threads, limits.memoryBytes, limits.ordered ?? true, limits.readable ?? []]);
  if (latest?.key !== key) {
    const previous = latest;
    latest = { key, instance: start(limits), sessions: 0 };
    if (previous) closeIfUnused(previous);
  }
  latest.sessions++;
  return latest;
}

function closeIfUnused(database: Database): void {
  if (database !== latest && database.sessions === 0) void database.instance.then((instance) => instance.closeSync());
}

async function start({ threads, memoryBytes, ordered = true, readable = [] }: SessionLimits): Promise<DuckDBInstance> {
  const instance = await DuckDBInstance.create(':memory:', {
    threads: String(threads),
    memory_limit: `${Math.floor(memoryBytes)}B`,
    preserve_insertion_order: String(ordered),
    temp_directory: join(scratchRoot(), `spill-${randomUUID()}`),
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    allow_community_extensions: 'false',
    allow_persistent_secrets: 'false',
    enable_external_file_cache: 'false',
  });
  const connection = await instance.connect();
  await connection.run(`
    SET GLOBAL TimeZone = 'UTC';
    SET GLOBAL Calendar = 'gregorian';
    SET allowed_directories = [${literal(scratchRoot())}];
    SET allowed_paths = ${literalList(readable)};
    SET enable_external_access = false;
    SET lock_configuration = true`);
  connection.closeSync();
  return instance;
}
