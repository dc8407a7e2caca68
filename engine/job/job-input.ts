import type { Checks } from '../model/check.ts';
import type { Expectation, OutputSpec, ParamValue, Strategy, TableSpec } from '../model/job.ts';

/** A job as its author writes it: the keys of a job file. */
export interface JobInput {
  /** One SELECT over the tables, or the path of a `.sql` file that holds it. */
  readonly sql?: string;
  /** In place of `sql`. Each reads tables and other steps by name, and the last gives the job's result. */
  readonly steps?: Readonly<Record<string, StepInput>>;
  readonly tables?: Readonly<Record<string, TableInput>>;
  /** A file or folder. Without it, the rows come back to the caller. */
  readonly output?: string | Partial<OutputSpec>;
  /** Values for `$name` in the SQL. */
  readonly params?: Readonly<Record<string, ParamValue>>;
  /** `broadcast` is a map-side join and `shuffle` a reduce-side one. By default sizes decide. */
  readonly strategy?: Strategy;
  /** Input per mapper, such as `128MB`. By default up to 128 MB, and less for a small table. */
  readonly splitSize?: string | number;
  /** Reducers per shuffle. By default real sizes decide. */
  readonly partitions?: number;
  /** Most tasks at once. By default one per core here, and the stack's limit on AWS. */
  readonly concurrency?: number;
  /** Memory for one task on this machine, such as `512MB`. By default 1.5 GB, or more for a task that runs alone. */
  readonly memory?: string | number;
  /** Dollars. A run whose estimated cost on AWS is above this does not start. */
  readonly maxCost?: number;
  /** What must hold of the result's rows for anything to be published. */
  readonly checks?: ChecksInput;
  /** What must hold of each join, by the joined table's alias, for the result to be published. */
  readonly expect?: Readonly<Record<string, Expectation>>;
}

export interface StepInput extends Pick<JobInput, 'output' | 'checks' | 'expect'> {
  /** One SELECT, or the path of a `.sql` file that holds it. */
  readonly sql: string;
}

export interface ChecksInput extends Omit<Checks, 'always'> {
  /** A SQL condition, or several, that must be true of every row. */
  readonly always?: string | readonly string[];
}

export type Paths = string | readonly string[];

export type TableInput =
  | Paths
  | (Omit<TableSpec, 'path' | 'version' | 'asOf'> & {
      /** Needed unless there is a `catalog`. */
      readonly path?: Paths;
      readonly version?: string | number | bigint;
      readonly asOf?: string | Date;
    });
