import type { Column } from './column.ts';
import type { Example } from './evidence.ts';

/** What the planner may know of a table. */
export interface TableSummary {
  readonly name: string;
  /** Those that `*` selects, `key=value` folders included. `filename` can be read too. */
  readonly columns: readonly TableColumn[];
  /** Its columns are the keys that a sample had, so there may be more. */
  readonly hasRareKeys?: boolean;
  /** Its files say how many rows they have, and which values. */
  readonly hasStatistics?: boolean;
  /** Estimated size as uncompressed text. */
  readonly textBytes: number;
  readonly estimatedRows: number;
}

/** From the sample, where there is one. */
export interface Estimates {
  /** Mean bytes of a value as text. */
  readonly width?: number;
  /** Distinct values in the whole table, roughly. */
  readonly distinct?: number;
  /** The least and greatest value, roughly. Dates and timestamps are in seconds. */
  readonly range?: readonly [number, number];
  /** Each file or row group has only a narrow range of its values. */
  readonly clustered?: boolean;
  /** Its share of the files' bytes, if it can be read without the other columns. */
  readonly storedShare?: number;
}

export interface TableColumn extends Column, Estimates, Inference {
  /** The type comes from the values, not from the job or the file's own schema. */
  readonly inferred: boolean;
  /** The value that made it text, after others that were numbers, dates or the like. */
  readonly spoiler?: Example;
  /** Of inferred numbers, if it is not a full stop. */
  readonly point?: ',';
}

/** What stays true of an inferred column as its values pass through a job's steps. */
export interface Inference {
  readonly lookalikes?: readonly Lookalike[];
  /** Of numbers, the most digits seen before the point. */
  readonly digits?: number;
  /** In a step's result, the table's column of inferred numbers that it passes on. */
  readonly inferredFrom?: { readonly table: string; readonly name: string };
}

/** Text by inference whose values are really numbers, times or dates, so that its order would be wrong. */
export interface Lookalike {
  /** The way to it, if it is inside a struct. */
  readonly members: readonly string[];
  /** What to tell a job that orders it. */
  readonly refusal: string;
}

/** What a stage wants of a table. */
export interface TableRead {
  readonly table: string;
  /** The view's columns, in order: at least one. */
  readonly columns: readonly string[];
  /** Conditions that every wanted row meets. They only let data be skipped: the stage's query applies them itself. */
  readonly predicates: readonly Predicate[];
  /** Columns whose type is `inferred` come as VARCHAR, with the text that is in the file. */
  readonly asWritten?: boolean;
  /** Just these columns do. One that the query also uses as a number is still checked as one. */
  readonly writtenKeys?: readonly { readonly name: string; readonly isAlsoNumber: boolean }[];
  /** Only the first split is read, or the splits that hold about this many bytes from the start, in the order of the files. */
  readonly prefix?: 'split' | number;
  /** Splits are this many times their size, of which the stage reads no more than one. */
  readonly widening?: number;
  /** Large local files are left whole, for several threads to read in place. A task declines any that needs normalizing. */
  readonly uncut?: boolean;
}

export interface Predicate {
  /** A deterministic condition on the table's columns, by their unqualified names. */
  readonly sql: string;
  readonly columns: readonly string[];
  /** Set when it compares its one column with constants (as SQL), and holds if any one comparison does. */
  readonly comparison?: { readonly operator: '=' | '<' | '<=' | '>' | '>='; readonly values: readonly string[] };
}
