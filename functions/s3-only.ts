import { FanjoinError } from '../engine/errors.ts';
import { type Job, outputsOf } from '../engine/job/job.ts';
import { isS3 } from '../engine/store/paths.ts';

/** On a stack a local path would mean the function's own files, which include its credentials. */
export function refuseLocalPaths(job: Job): void {
  const paths = Object.entries(job.tables).flatMap(([name, { path }]) => path.map((one) => [`tables.${name}`, one]));
  for (const [key, path] of [...paths, ...outputsOf(job).map(({ path }) => ['output', path])]) {
    if (path !== undefined && !isS3(path)) {
      throw new FanjoinError('job', `${key} is the local path ${path}. On a stack every path starts with s3://.`);
    }
  }
}
