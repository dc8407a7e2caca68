/** A column of a table, a stage or a result. `type` is as DuckDB's DESCRIBE prints it. */
export interface Column {
  readonly name: string;
  readonly type: string;
}
