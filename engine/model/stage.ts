import type { CodeWork } from './code-work.ts';
import type { Column } from './column.ts';
import type { SqlFunctions } from './step.ts';
import type { Inference, TableRead } from './table.ts';

/**
 * One query that many tasks run, each over its share of the inputs. Their rows together are the stage's result.
 *
 * `SELECT product, count(DISTINCT place) FROM sales LEFT JOIN users USING (user) GROUP BY 1` is four stages:
 *
 *     1  sales, by split               select product, user         bucket by hash(user)
 *     2  users, by split               select user, place           bucket by hash(user)
 *     3  1 and 2, by partition         join, drop repeated pairs    bucket by hash(product)
 *     4  3, by partition               count
 *
 * A stage says only what any division into tasks must respect. How many tasks there are is decided when its inputs
 * are ready, from their real sizes.
 */
export interface Stage {
  /** The same whenever the stage computes the same thing, so that plans can share it. */
  readonly id: string;
  /** What it does, in a few words: "left join transactions with users on user_id". */
  readonly title: string;
  /** Why it was planned so, a sentence per choice. */
  readonly reasons: readonly string[];
  readonly inputs: readonly StageInput[];
  readonly work: Work;
  /** What the work returns, by position, not counting `BUCKET`. Only a plan's result may repeat a name. */
  readonly columns: readonly Column[];
  /** By column, what a later step must know of types that were only inferred. */
  readonly inference?: readonly Inference[];
  /** If set, the work returns one more column, `BUCKET`, an integer from 0 to `buckets - 1` that routes each row. */
  readonly buckets?: number;
  /** Rows keep their order within each bucket: of its output if it has buckets, and otherwise of its input. */
  readonly keepsOrder?: boolean;
  /** How much each task is to get of its partitioned input, compressed, where that matters more than speed. */
  readonly shareBytes?: number;
  /** Its rows are just those of its one input. */
  readonly isCopy?: boolean;
  /** Stages to wait for although it does not read them, because their size may change this one. */
  readonly after?: readonly string[];
  /** Bytes of output before compression, erring high. */
  readonly estimatedBytes: number;
  /** The best guess at its output, with bytes before compression. */
  readonly likely?: StageSize;
  /** Columns whose values are to come with its size, since they let later stages skip files. */
  readonly keyColumns?: readonly string[];
  /** What could be planned otherwise if its tasks run out of memory. */
  readonly choices?: readonly Choice[];
}

/**
 * Revoked, a broadcast join is shuffled, a table's order is not relied on, and a shuffle gets more buckets. The id is the
 * same in every plan of a run.
 */
export interface Choice {
  readonly id: string;
  readonly kind: 'broadcast' | 'order' | 'buckets';
}

export const BUCKET = '__bucket';

/** The bucket of a row with these keys. Hashed twice, or a reducer's own hash tables would be left half empty. */
export function bucketOfKeys(keys: readonly string[], buckets: number): string {
  return `hash(hash(${keys.join(', ')})) % ${buckets}`;
}

export type Work = SqlWork | CodeWork;

/** Whether it calls the job's own code, which needs a process of its own. */
export function runsCode(work: Work): boolean {
  return work.kind === 'code' || work.functions !== undefined;
}

export interface SqlWork {
  readonly kind: 'sql';
  /** One SELECT, which reads each input as a view of its name. */
  readonly sql: string;
  /** Statements to run first, which create only temporary objects. */
  readonly prelude?: readonly string[];
  /** The job's own functions that it calls. */
  readonly functions?: SqlFunctions;
  /** The names of counters, which the query adds to as sequences, and whose totals its tasks report. */
  readonly tallies?: readonly string[];
  /** Columns of the query whose rows are reported likewise, as DuckDB's profile counts them. */
  readonly watched?: readonly string[];
  /** Row order matters: inputs are read in order, and rows are written in the order that the query gives. */
  readonly ordered?: boolean;
  /** No join multiplies rows in the planner's order. DuckDB, which knows less of the inputs, may find one that does. */
  readonly joinsAsWritten?: boolean;
  /** It uses the clock or chance, so no other run may reuse its tasks. */
  readonly volatile?: boolean;
}

export interface StageInput {
  readonly name: string;
  readonly from: TableRead | { readonly stage: string };
  readonly spread: Spread;
  /** Set if it is spread by `range`. */
  readonly key?: RangeKey;
}

export interface RangeKey {
  /** The table's column. Its values compare with those of the stage's other keys. */
  readonly column: string;
  /** As the spread of that name: some files may get tasks of their own, each with the other inputs' whole range. */
  readonly divisible: boolean;
  /** A join drops its rows that have no key, so no task need get them. */
  readonly dropsNulls?: boolean;
}

/**
 * Which of an input's rows one task gets. A stage's inputs are spread in one of the first three ways, or it is
 * one task. A stage always has a task, even when its inputs are empty. Tasks are in the order of their splits or buckets.
 *
 * - `split`: any share. Of several such inputs a task gets a share of one, and the others are empty.
 * - `range`: of a table that is sorted by a key, every row in one range of it, or every row where it is NULL. It is the
 *   same range for each such input.
 * - `partition`: every row of some neighbouring buckets, the same buckets for each such input.
 * - `divisible`: as `partition`, but a hot bucket may be shared out among tasks, each with the other inputs' whole
 *   bucket. One input is divided at a time.
 * - `whole`: every row.
 */
export type Spread = 'split' | 'range' | 'partition' | 'divisible' | 'whole';

export function isOneTask(stage: Stage): boolean {
  return stage.inputs.every(({ spread }) => spread === 'whole');
}

export interface StageSize {
  readonly rows: number;
  /** Compressed, as shuffled. */
  readonly bytes: number;
  /** Rows in the fullest bucket, if the stage has buckets. */
  readonly largestBucketRows?: number;
  /** Of its `keyColumns`, if it has no more than `MOST_KEY_ROWS`. */
  readonly values?: Readonly<Record<string, KeyValues>>;
}

export const MOST_KEY_ROWS = 100_000;

/** As text, and without NULL. */
export type KeyValues = { readonly all: readonly string[] } | { readonly least: string; readonly greatest: string };
