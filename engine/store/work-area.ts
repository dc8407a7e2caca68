import { isS3, joinPath } from './paths.ts';

/** Where one run keeps its state. Small enough for every state's payload. */
export interface RunRef {
  /** Letters, digits, `-` and `_`: the execution's name. */
  readonly id: string;
  /** The work area, a folder or an S3 prefix, which runs share. A prefix may say where its data is: see `workFolders`. */
  readonly work: string;
}

/** Nothing in a work area is removed for its age before this. */
export const WORK_LIFETIME_DAYS = 7;

const DATA_ELSEWHERE = '?data=';

/** A work area in S3 whose tasks' data is in another bucket. */
export function workWithDataIn(root: string, data: string): string {
  return `${root}${DATA_ELSEWHERE}${data}`;
}

/** `s3://work?data=s3://fast` has its `data/` in the second place. Any other work area is one folder. */
export function workFolders(work: string): { readonly root: string; readonly dataRoot: string } {
  const [root = work, dataRoot = root] = isS3(work) ? work.split(DATA_ELSEWHERE) : [];
  return { root, dataRoot };
}

/** A task's output, under a name of the attempt that wrote it. */
export function dataPath(work: string, name: string): string {
  return joinPath(workFolders(work).dataRoot, 'data', name);
}

/** The latest outcome of a task, for other runs to adopt. */
export function cachePath(work: string, taskId: string): string {
  return joinPath(workFolders(work).root, 'cache', `${taskId}.json`);
}

/** The ledger's `head.json` and `shards/`, `progress.json`, `result.json`, the receipt, `rejects/` and `turns/`. */
export function runPath({ work, id }: RunRef, ...names: readonly string[]): string {
  return joinPath(workFolders(work).root, 'runs', id, ...names);
}

export function receiptPath(run: RunRef): string {
  return runPath(run, 'receipt.json');
}

/** A table's columns as a triggered run last saw them, for when it is emptied. It should not expire. */
export function columnsPath(work: string, tableId: string): string {
  return joinPath(workFolders(work).root, 'columns', `${tableId}.json`);
}
