import type { Column } from '../duckdb/sql-text.ts';
import type { ObjectInfo } from '../store/store.ts';
import type { Extent, Settings } from './scan.ts';
import type { Evidence, Example } from './values/evidence.ts';
import type { Rule } from './values/rule.ts';

/** What the planner may know of a table. */
export interface TableSummary {
  readonly name: string;
  /** Those that `*` selects, `key=value` folders included. `filename` can be read too. */
  readonly columns: readonly TableColumn[];
  /** Its columns are the keys that a sample had, so there may be more. */
  readonly hasRareKeys?: boolean;
  /** Estimated size as uncompressed text. */
  readonly textBytes: number;
  readonly estimatedRows: number;
}

/** A table's pinned objects, and all that has been guessed or learnt about reading them. */
export interface Table extends TableSummary {
  readonly objects: readonly ObjectInfo[];
  /** The folders that were listed. */
  readonly roots: readonly string[];
  readonly settings: Settings;
  readonly fields: readonly Field[];
  /** The files were seen not to split, although their names do not say so. */
  readonly indivisible: boolean;
  /** By path, the boundaries that mappers guessed wrongly. */
  readonly quoted: Readonly<Record<string, Extent['quoted']>>;
}

export interface Field extends Estimates {
  readonly name: string;
  /** What matches it in each file. */
  readonly key: string;
  /** Its values come from `key=value` folders. */
  readonly inPath?: boolean;
  readonly declared?: string;
  /** The type that holds each of those that the files give it. */
  readonly stored?: string;
  readonly evidence: Evidence;
  readonly rule: Rule;
}

/** From the sample, where there is one. */
export interface Estimates {
  /** Mean bytes of a value as text. */
  readonly width?: number;
  /** Distinct values in the whole table, roughly. */
  readonly distinct?: number;
}

export interface TableColumn extends Column, Estimates {
  /** The type comes from the values, not from the job or the file's own schema. */
  readonly inferred: boolean;
  /** The value that made it text, after others that were numbers, dates or the like. */
  readonly spoiler?: Example;
}

/** What a stage wants of a table. */
export interface TableRead {
  readonly table: string;
  /** The view's columns, in order: at least one. */
  readonly columns: readonly string[];
  /** Conditions that every wanted row meets. They only let data be skipped: the stage's query applies them itself. */
  readonly filters: readonly Filter[];
  /** Columns whose type is `inferred` come as VARCHAR, with the text that is in the file. */
  readonly asWritten?: boolean;
  /** Large local files are left whole, for several threads to read in place. A task declines any that needs tidying. */
  readonly uncut?: boolean;
}

export interface Filter {
  /** A deterministic condition on the table's columns, by their unqualified names. */
  readonly sql: string;
  readonly columns: readonly string[];
  /** Set when it compares its one column with constants (as SQL), and holds if any one comparison does. */
  readonly comparison?: { readonly operator: '=' | '<' | '<=' | '>' | '>='; readonly values: readonly string[] };
}
