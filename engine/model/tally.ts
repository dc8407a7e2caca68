// A tally is a count that a task's query keeps on the side, in a sequence of that name, and that its outcome reports.

export function startSql(tally: string): string {
  return `CREATE OR REPLACE TEMP SEQUENCE ${tally}`;
}

/** A condition that is true, and adds one to a tally each time that it is computed. Threads queue for it. */
export function countSql(tally: string): string {
  // DuckDB keeps a query to one thread if it sees a sequence, so as to number rows in order. It does not see into a lambda.
  return `invoke(lambda _: nextval('${tally}'), random()) > 0`;
}

export function totalSql(tally: string): string {
  return `SELECT nextval('${tally}') - 1 AS total`;
}

/** What a join counts: its `rows`, by the profile, and its unmatched rows with `nullKeys` and with `others`. */
export function joinTallies(name: string): Record<'rows' | 'nullKeys' | 'others', string> {
  return { rows: `${name}_rows`, nullKeys: `${name}_null_keys`, others: `${name}_others` };
}

export interface JoinTally {
  readonly name: string;
  /** The join is an inner one. */
  readonly dropsUnmatched: boolean;
  /** A condition above it uses more than its left side. If that can hold of no row, DuckDB may skip the join. */
  readonly isFiltered: boolean;
}
