import { dirname } from 'node:path';
import { checkJob } from '../engine/job/check.ts';
import { saveBundle } from '../engine/job/code/bundle-folder.ts';
import { callingFile, definingModule } from '../engine/job/code/defining-module.ts';
import type { JobDefinition } from '../engine/job/code/types.ts';
import type { JobInput } from '../engine/job/job-input.ts';
import { loadJobFile } from '../engine/job/load.ts';
import { withSqlFiles } from '../engine/job/sql-files.ts';
import type { Job } from '../engine/model/job.ts';
import type { RunResult } from '../engine/receipt/run-result.ts';
import { explainJob } from '../engine/schedule/explain.ts';
import type { Forecast } from '../engine/schedule/forecast.ts';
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
export async function run(job: JobInput | JobDefinition | string, options: RunOptions = {}): Promise<RunResult> {
  return runLocally(await loadJob(job, run), options);
}

/** The stages that `run` would execute, why, and what they would cost on AWS. It runs nothing. */
export async function explain(
  job: JobInput | JobDefinition | string,
  options: Pick<RunOptions, 'work' | 'audit'> = {},
): Promise<Forecast> {
  return explainJob(await loadJob(job, explain), { audit: options.audit ?? false, ...localEnvironment(options) });
}

async function loadJob(given: JobInput | JobDefinition | string, entry: CallableFunction): Promise<Job> {
  if (typeof given === 'string') {
    const { input, folder } = await loadJobFile(resolvePath(process.cwd(), given));
    return checkJob(input, folder);
  }
  const job = given as JobDefinition;
  const module = definingModule(job);
  if (typeof job?.steps !== 'function') {
    const folder = module ? dirname(module.path) : process.cwd();
    return checkJob(await withSqlFiles({ input: job, folder }, createStore()), folder);
  }
  const caller = callingFile(entry);
  const { input, folder, bundle } = (await import('../engine/job/code/job-module.ts')).reloadSteps(job, caller);
  if (bundle) saveBundle(bundle);
  return checkJob(input, folder);
}
