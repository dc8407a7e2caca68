import type { Column } from '../duckdb/sql-text.ts';
import type { Job } from '../job/job.ts';

/** A stage's work when it calls the job's own functions: a mapper or reducer, then the way into the next shuffle. */
export interface CodeWork {
  readonly kind: 'code';
  /** The digest of the bundle. Where it lies is left out, so that a run can go on elsewhere. */
  readonly code: string;
  /** The digest of the steps that the bundle gave when the job was loaded, which it must give again. */
  readonly outline: string;
  readonly params: Job['params'];
  /** One SELECT of the task's own rows. */
  readonly sql: string;
  /** What that returns, not counting a last column that holds the source path if `hasPath`. */
  readonly columns: readonly Column[];
  readonly hasPath: boolean;
  /** The step whose mapper or reducer the rows go through. */
  readonly step?: number;
  /** The step whose combiner and partitioner they go through next. */
  readonly shuffle?: { readonly step: number; readonly buckets: number };
  readonly ordered: true;
  readonly volatile?: boolean;
}
