import type { Column } from './column.ts';
import type { Job } from './job.ts';
import { bucketOfKeys } from './stage.ts';

/** A stage's work when it calls the job's own functions: a mapper or reducer, then the way into the next shuffle. */
export interface CodeWork {
  readonly kind: 'code';
  /** The digest of the bundle. Where it lies is left out, so that a run can go on elsewhere. */
  readonly code: string;
  /** The digest of the steps that the bundle gave when the job was loaded, which it must give again. */
  readonly outline: string;
  readonly params: Job['params'];
  /** One SELECT of the task's own rows, as `c0`, `c1` and so on. */
  readonly sql: string;
  /** What the code calls them. With `hasPath` there is one more, `path`. */
  readonly columns: readonly Column[];
  readonly hasPath: boolean;
  /** The step whose mapper or reducer the rows go through. */
  readonly step?: number;
  /** The step whose combiner and partitioner they go through next. */
  readonly shuffle?: { readonly step: number; readonly buckets: number };
  readonly ordered: true;
  readonly volatile?: boolean;
}

/** The name of the input that holds a step's lookup. */
export function lookupInput(position: number): string {
  return `lookup${position}`;
}

/** The default partitioner. A reducer's inputs all have the same types, so equal keys hash alike. */
export function bucketSql(query: string, keys: readonly number[], buckets: number): string {
  const names = keys.map((key) => `c${key}`);
  const bucket = keys.length > 0 ? bucketOfKeys(names, buckets) : '0';
  return `SELECT *, ${bucket} FROM (${query})`;
}
