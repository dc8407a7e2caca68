import { dirname } from 'node:path';
import { checkJob } from '../engine/job/check.ts';
import { callingFile, definingModule, hasCode } from '../engine/job/code/defining-module.ts';
import type { JobDefinition } from '../engine/job/code/types.ts';
import type { JobDraft } from '../engine/job/job-file.ts';
import type { JobInput } from '../engine/job/job-input.ts';
import { loadJobFile } from '../engine/job/load.ts';
import { withSqlFiles } from '../engine/job/sql-files.ts';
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
  const { input, folder } = await draftOf(job, run);
  return runLocally(checkJob(input, folder), options);
}

/** The stages that `run` would execute, why, and what they would cost on AWS. It runs nothing. */
export async function explain(
  job: JobInput | JobDefinition | string,
  options: Pick<RunOptions, 'work' | 'audit'> = {},
): Promise<Forecast> {
  const { input, folder } = await draftOf(job, explain);
  return explainJob(checkJob(input, folder), { audit: options.audit ?? false, ...localEnvironment(options) });
}

async function draftOf(given: JobInput | JobDefinition | string, entry: CallableFunction): Promise<JobDraft> {
  if (typeof given === 'string') return loadJobFile(resolvePath(process.cwd(), given));
  const job = given as JobDefinition;
  const module = definingModule(job);
  const caller = callingFile(entry);
  const draft = hasCode(job)
    ? (await import('../engine/job/code/job-module.ts')).reloadCode(job, caller)
    : { input: job, folder: module ? dirname(module.path) : process.cwd() };
  return { ...draft, input: await withSqlFiles(draft, createStore()) };
}
