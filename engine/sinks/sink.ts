import type { Session } from '../duckdb/session.ts';
import type { Column } from '../model/column.ts';
import type { Job, OutputSpec } from '../model/job.ts';
import type { PartLayout } from '../model/task.ts';
import type { Store } from '../store/index.ts';
import type { Copy } from './copies.ts';
import type { Part } from './parts.ts';

/** A kind of output. Any call may be repeated after a crash, and may race with those of other runs. */
export interface Sink<Base = unknown> {
  accepts(output: OutputSpec): boolean;
  /** Refuses keys that make no sense for this kind. */
  layout(output: OutputSpec): PartLayout;
  /** SQL over the result's columns that is equal for rows that belong in the same files, so that those are gathered. */
  partitionKeys?(output: OutputSpec, columns: readonly Column[]): string[];
  /** One path of each kind that it writes, for asking who would read them. */
  samples(output: OutputSpec): string[];
  /** Reads the version that the run starts from, and refuses an output that must not be written. */
  begin(output: OutputSpec, context: BeginContext): Promise<{ readonly latestStamp: number; readonly base?: Base }>;
  /** Where how to write depends on what is there, this takes the place of `partitionKeys`, and adds to the layout. */
  fit?(destination: Destination<Base>, columns: readonly Column[] | undefined): Promise<Fit>;
  /** Refuses a change that cannot be committed, and gives the copies that it still needs. Readers see no change yet. */
  place?(write: Write<Base>, context: SinkContext): Promise<Copy[]>;
  /**
   * Makes the copies that are not there yet, and then the change, in one step. After a `conflict` it is called again,
   * to try on the newer version.
   */
  commit(write: Write<Base>, context: SinkContext): Promise<Commit>;
  /** Clears away what was placed and not committed. */
  withdraw?(write: Write<Base>, context: SinkContext): Promise<void>;
}

export interface Fit extends Pick<PartLayout, 'table' | 'partitionBy'> {
  readonly keys: readonly string[];
}

/** `superseded`: a later run has replaced all that this one would. */
export type Commit = 'committed' | 'conflict' | 'superseded';

export interface SinkContext {
  readonly store: Store;
  readonly session: Session;
}

export interface BeginContext extends SinkContext {
  readonly tables: Job['tables'];
  /** The tables whose every change starts this job. */
  readonly triggers: readonly string[];
  /** Throws if a table of the job would read one of these files. */
  refuseInputs(paths: readonly string[]): void;
}

/** Where one run's result goes, and that run's place among all that write there. Plain data. */
export interface Destination<Base = unknown> {
  readonly output: OutputSpec;
  readonly base?: Base;
  /** When the run began, or just after the output's own stamp if the clock is behind that. */
  readonly stamp: number;
  /** Tells apart runs that have the same stamp. */
  readonly nonce: string;
  /** Of the job's params, or undefined if it has none. */
  readonly paramsHash?: string;
  /** The id of the first run of its backfill, if it is part of one. */
  readonly backfill?: string;
}

/** A run's result for one output. What it removes follows from the output's `mode`. */
export interface Write<Base = unknown> extends Destination<Base> {
  /** In row order. None is empty. */
  readonly parts: readonly Part[];
  readonly columns: readonly Column[];
  /** Of an upsert: the files that hold one of its keys, whose other rows are among the parts. */
  readonly rewrite?: { readonly paths: readonly string[]; readonly keyRanges: KeyRanges };
}

/** For each column of an upsert's key, its least and greatest value in the result, as text. */
export type KeyRanges = readonly (readonly [min: string | null, max: string | null])[];
