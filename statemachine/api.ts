import { explainJob } from '../engine/cost/explain.ts';
import type { Forecast } from '../engine/cost/forecast.ts';
import { checkJob } from '../engine/job/check.ts';
import type { Job } from '../engine/job/job.ts';
import { readJobFile } from '../engine/job/job-file.ts';
import type { JobInput } from '../engine/job/job-input.ts';
import type { RunResult } from '../engine/receipt/run-result.ts';
import { createStore, resolvePath } from '../engine/store/index.ts';
import { localEnvironment, type RunOptions, runLocally } from './run-locally.ts';

/**
 * Runs a job, or the job file at a path, on this machine. It rejects with a `FanjoinError`, which is a `RunFailure`
 * with a receipt once the run has begun.
 *
 * @example
 * const result = await run({ sql: 'SELECT count(*) AS n FROM sales', tables: { sales: 's3://shop/sales/' } });
 * console.log(await result.rows(), result.receipt.seconds);
 */
export async function run(job: JobInput | string, options: RunOptions = {}): Promise<RunResult> {
  return runLocally(await loadJob(job), options);
}

/** The stages that `run` would execute, why, and what they would cost on AWS. It runs nothing. */
export async function explain(
  job: JobInput | string,
  options: Pick<RunOptions, 'work' | 'audit'> = {},
): Promise<Forecast> {
  return explainJob(await loadJob(job), { audit: options.audit ?? false, ...localEnvironment(options) });
}

async function loadJob(job: JobInput | string): Promise<Job> {
  if (typeof job !== 'string') return checkJob(job, process.cwd());
  const { input, folder } = await readJobFile(resolvePath(process.cwd(), job), createStore());
  return checkJob(input, folder);
}
