/** What must hold of a step's rows for anything to be published. */
export interface Checks {
  readonly minRows?: number;
  /** Columns in which no two rows agree. As in SQL, a row with NULL in one of them is like no other. */
  readonly unique?: readonly string[];
  readonly notNull?: readonly string[];
  /** SQL conditions that are true of every row. */
  readonly always?: readonly string[];
}
