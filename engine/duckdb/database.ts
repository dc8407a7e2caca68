import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { realPathOf } from '../store/local-files.ts';
import { PROFILE_SETTINGS } from './row-counts.ts';
import { scratchRoot } from './scratch.ts';
import { literal, literalList } from './sql-text.ts';

export interface DatabaseLimits {
  readonly threads: number;
  /** DuckDB spills to the scratch folder past this. */
  readonly memoryBytes: number;
  /** Rows keep the order in which they were read, at some cost when there are several threads. On by default. */
  readonly ordered?: boolean;
  /** Joins run in the order in which they are written. */
  readonly joinsAsWritten?: boolean;
  /** How many columns its queries read. */
  readonly width?: number;
  /** Local files that may be read in place. Everything else outside the scratch folder is out of reach. */
  readonly readable?: readonly string[];
}

/** The use of a locked-down DuckDB, until it is disposed of. */
export interface Lease extends Disposable {
  readonly instance: Promise<DuckDBInstance>;
}

interface Database {
  instance: Promise<DuckDBInstance>;
  /** The statements that gave it its present limits. */
  tuning: string;
  /** The statements that shut it off from all but its own files, which cannot be undone. */
  readonly locking: string;
  leases: number;
}

/** All that may change once the configuration is locked. A job is one SELECT, so it can change none of them. */
const ADJUSTABLE = ['threads', 'memory_limit', 'preserve_insertion_order', 'disabled_optimizers', ...PROFILE_SETTINGS];

/** It ends in an internal error on the top rows of a Parquet split, which has a filter by row number. */
const FAULTY_OPTIMIZER = 'late_materialization';
/** Its time grows as the square of a query's columns. */
const NARROW_OPTIMIZER = { name: 'projection_placement', maxWidth: 1000 };

/** Starting DuckDB takes longer than a small task, and a program may go back and forth among a few jobs. */
const KEPT_OPEN = 4;

/** The latest is first. */
let kept: Database[] = [];
const lockings = new WeakMap<readonly string[], string>();
let spare: Promise<DuckDBInstance> | undefined;

/** Starts an instance before it is known what for. */
export function warmUp(): void {
  spare ??= create();
}

export function leaseDatabase(limits: DatabaseLimits): Lease {
  const { readable = [] } = limits;
  const tuning = tuningSql(limits);
  const locking = lockings.get(readable) ?? lockingSql(readable);
  lockings.set(readable, locking);
  let database = kept.find((one) => one.locking === locking && (one.tuning === tuning || one.leases === 0));
  if (!database) {
    database = { instance: configured(spare ?? create(), locking), tuning: '', locking, leases: 0 };
    spare = undefined;
  }
  if (database.tuning !== tuning) Object.assign(database, { instance: configured(database.instance, tuning), tuning });
  database.leases++;
  kept = [database, ...kept.filter((other) => other !== database)];
  for (const oldest of kept.splice(KEPT_OPEN)) closeIfUnused(oldest);
  return {
    instance: database.instance,
    [Symbol.dispose]: () => {
      database.leases--;
      closeIfUnused(database);
    },
  };
}

function closeIfUnused(database: Database): void {
  if (!kept.includes(database) && database.leases === 0)
    void database.instance.then((instance) => instance.closeSync());
}

function create(): Promise<DuckDBInstance> {
  const instance = DuckDBInstance.create(':memory:', {
    threads: '1',
    // It reads only local files, and waiting for these threads costs more than they save.
    async_threads: '0',
    temp_directory: join(scratchRoot(), `spill-${randomUUID()}`),
    // Well above the depth that a job may have, since the planner's own SQL wraps it.
    max_expression_depth: '5000',
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    allow_community_extensions: 'false',
    allow_persistent_secrets: 'false',
    enable_external_file_cache: 'false',
  });
  return configured(instance, `SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'`);
}

async function configured(instance: Promise<DuckDBInstance>, statements: string): Promise<DuckDBInstance> {
  const connection = await (await instance).connect();
  await connection.run(statements).finally(() => connection.closeSync());
  return instance;
}

function tuningSql({ threads, memoryBytes, ordered = true, joinsAsWritten, width = 0 }: DatabaseLimits): string {
  const disabled = [FAULTY_OPTIMIZER];
  if (joinsAsWritten) disabled.push('join_order');
  if (width > NARROW_OPTIMIZER.maxWidth) disabled.push(NARROW_OPTIMIZER.name);
  return `
    SET GLOBAL threads = ${threads};
    SET GLOBAL memory_limit = '${Math.floor(memoryBytes)}B';
    SET GLOBAL preserve_insertion_order = ${ordered};
    SET GLOBAL disabled_optimizers = '${disabled.join()}'`;
}

/** By real paths, since a link may have been moved by the time that an instance is used again. */
function lockingSql(readable: readonly string[]): string {
  return `
    SET allowed_directories = [${literal(scratchRoot())}];
    SET allowed_paths = ${literalList([...new Set(readable)].map(realPathOf).sort())};
    SET allowed_configs = ${literalList(ADJUSTABLE)};
    SET enable_external_access = false;
    SET lock_configuration = true`;
}
