import type { Failure } from '../errors.ts';
import type { OutputSpec } from './job.ts';

/** What a run did. Users store receipts, so a field keeps its name and meaning. */
export interface Receipt {
  readonly formatVersion: 1;
  readonly run: string;
  /** `superseded`: a newer run published first, or an input of a triggered run changed. */
  readonly status: 'succeeded' | 'superseded' | 'failed';
  readonly error?: Failure;
  /** Of a run that is superseded because of its input: what changed, or what it waits for. */
  readonly reason?: string;
  readonly startedAt: string;
  readonly seconds: number;
  readonly rows: number;
  readonly output?: string;
  /** Every output, those of steps too, with what it was told to replace. Receipts of 0.1.0 lack it. */
  readonly outputs?: readonly ({ readonly output: string } & Pick<OutputSpec, 'mode' | 'where'>)[];
  /** The SQL of each step that has any, as it was written. Receipts of 0.1.0 lack it. */
  readonly queries?: readonly { readonly step: string; readonly sql: string }[];
  readonly tables: Readonly<Record<string, TableReceipt>>;
  readonly stages: readonly StageReceipt[];
  /** By the joined table's alias. Every join with `--audit`, and otherwise those in `expect`. */
  readonly joins?: Readonly<Record<string, JoinReceipt>>;
  readonly counters?: Readonly<Record<string, number>>;
  readonly requests: { readonly get: number; readonly put: number; readonly list: number };
  /** Dollars that this run's work would cost on AWS: a model, not a bill. */
  readonly estimatedCost: number;
}

export interface TableReceipt {
  readonly objects: number;
  readonly bytes: number;
  /** The version that was read, by path. */
  readonly versions: Readonly<Record<string, string>>;
  /** Titles, comments, footers and repeated headers. */
  readonly skippedLines?: number;
  /** Rows of bare delimiters, which were skipped. */
  readonly emptyRows?: number;
  readonly badRows?: number;
  /** The file that holds the bad rows and their reasons. */
  readonly rejects?: string;
  /** By column, a value that made it text although those before it were numbers, dates or the like. */
  readonly madeText?: Readonly<Record<string, { readonly value: string; readonly path: string }>>;
}

export interface StageReceipt {
  /** Counts from 1. */
  readonly number: number;
  readonly kind: 'map' | 'reduce';
  readonly title: string;
  /** Names of the tables and numbers of the stages that it reads. */
  readonly reads: readonly (string | number)[];
  readonly tasks: number;
  readonly reused: number;
  readonly bytesRead: number;
  readonly rowsIn: number;
  readonly rowsOut: number;
  readonly largestTaskRowsIn: number;
  readonly seconds: number;
  /** Bytes that it wrote to each bucket of its shuffle. */
  readonly partitionBytes?: readonly number[];
  /** The tasks that ran: milliseconds from the run's start, milliseconds taken and rows in. */
  readonly timeline: readonly (readonly [start: number, duration: number, rowsIn: number])[];
}

/** An `expect` that holds may give only the first five counts, and no examples. */
export interface JoinReceipt {
  readonly leftRows: number;
  readonly nullKeys: number;
  /** Left rows with no match, `nullKeys` included. */
  readonly unmatched: number;
  /** Keys that occur more than once in the joined table. */
  readonly duplicateKeys: number;
  readonly rowsOut: number;
  /** Keys that occur more than once on the left. */
  readonly leftDuplicateKeys?: number;
  /** Distinct keys, none of them NULL, that have no match. */
  readonly unmatchedKeys?: number;
  /** How many of those would match if both sides were changed so. Absent unless a key is text. */
  readonly nearMisses?: Readonly<Record<NearMiss, number>>;
  /** The most frequent keys of each kind. `hot` counts the rows that a key pairs up. */
  readonly examples: Readonly<Record<ExampleKind, readonly KeyExample[]>>;
}

export type NearMiss = 'trimmed' | 'ignoringCase' | 'ignoringLeadingZeros';

export type ExampleKind = 'unmatched' | 'duplicated' | 'leftDuplicated' | 'hot';

export interface KeyExample {
  /** Each part of the key as text. */
  readonly key: readonly string[];
  readonly rows: number;
}

export interface Progress {
  readonly stages: readonly StageProgress[];
}

export interface StageProgress extends Pick<StageReceipt, 'number' | 'kind' | 'title' | 'reused'> {
  /** 0 until its inputs are ready. */
  readonly tasks: number;
  /** Includes `reused`. */
  readonly done: number;
}
