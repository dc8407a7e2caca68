import { joinPath } from './paths.ts';

/** Where one run keeps its state. Small enough for every state's payload. */
export interface RunRef {
  /** Letters, digits, `-` and `_`: the execution's name. */
  readonly id: string;
  /** The work area, a folder or an S3 prefix, which runs share. */
  readonly work: string;
}

/** Nothing in a work area is removed for its age before this. */
export const WORK_LIFETIME_DAYS = 7;

/** A task's output, under a name of the attempt that wrote it. */
export function dataPath(work: string, name: string): string {
  return joinPath(work, 'data', name);
}

/** The latest outcome of a task, for other runs to adopt. */
export function cachePath(work: string, taskId: string): string {
  return joinPath(work, 'cache', `${taskId}.json`);
}

/** The ledger's `head.json` and `shards/`, `progress.json`, `result.json`, the receipt, `rejects/` and `turns/`. */
export function runPath({ work, id }: RunRef, ...names: readonly string[]): string {
  return joinPath(work, 'runs', id, ...names);
}

export function receiptPath(run: RunRef): string {
  return runPath(run, 'receipt.json');
}

/** A table's columns as a triggered run last saw them, for when it is emptied. It should not expire. */
export function columnsPath(work: string, tableId: string): string {
  return joinPath(work, 'columns', `${tableId}.json`);
}
