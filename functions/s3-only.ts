import { FanjoinError } from '../engine/errors.ts';
import { type Job, outputsOf } from '../engine/model/job.ts';
import { isS3 } from '../engine/store/paths.ts';

/** On a stack a local path would mean the function's own files, which include its credentials. */
export function refuseLocalPaths(job: Job): void {
  for (const [name, table] of Object.entries(job.tables)) {
    for (const path of table.path) refuseLocal(`tables.${name}`, path);
  }
  // An output in a catalog may have no path.
  for (const { path } of outputsOf(job)) if (path !== '') refuseLocal('output', path);
}

export function refuseLocal(key: string, path: string): void {
  if (isS3(path)) return;
  throw new FanjoinError('job', `${key} is the local path ${path}. On a stack every path starts with s3://.`);
}
