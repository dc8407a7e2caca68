import type { Column } from '../duckdb/sql-text.ts';

/** What the planner may know of a table. */
export interface TableSummary {
  readonly name: string;
  /** Those that `*` selects, `key=value` folders included. `filename` can be read too. */
  readonly columns: readonly TableColumn[];
  /** Estimated size as uncompressed text. */
  readonly textBytes: number;
  readonly estimatedRows: number;
}

export interface TableColumn extends Column {
  /** The type comes from the values, not from the job or the file's own schema. */
  readonly inferred: boolean;
}

/** What a stage wants of a table. */
export interface TableRead {
  readonly table: string;
  /** The view's columns, in order: at least one. */
  readonly columns: readonly string[];
  /** Conditions that every wanted row meets. They only let data be skipped: the stage's query applies them itself. */
  readonly filters: readonly Filter[];
  /** The query may scan the view more than once, or stop before its end. */
  readonly irregular?: boolean;
}

export interface Filter {
  /** A deterministic condition on the table's columns, by their unqualified names. */
  readonly sql: string;
  readonly columns: readonly string[];
  /** Set when it compares its one column with constants (as SQL), and holds if any one comparison does. */
  readonly comparison?: { readonly operator: '=' | '<' | '<=' | '>' | '>='; readonly values: readonly string[] };
}
