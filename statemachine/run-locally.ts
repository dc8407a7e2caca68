import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { availableParallelism, homedir, totalmem } from 'node:os';
import { dirname, join } from 'node:path';
import { FanjoinError, messageOf, toFailure } from '../engine/errors.ts';
import type { Job } from '../engine/model/job.ts';
import type { Progress } from '../engine/model/receipt.ts';
import { RunFailure, RunResult } from '../engine/receipt/run-result.ts';
import { pruneWork } from '../engine/schedule/clean-work.ts';
import { abandonRun, type Platform, type RunRequest } from '../engine/schedule/index.ts';
import { isS3, resolvePath } from '../engine/store/paths.ts';
import { cachePath, columnsPath, dataPath, type RunRef, runPath } from '../engine/store/work-area.ts';
import { STOPPED } from '../functions/ending.ts';
import type { Environment } from '../functions/handlers.ts';
import { followProgress } from './follow-progress.ts';
import { executeLocally, type RunnerOptions } from './local-runner.ts';

const PROGRESS_INTERVAL_MS = 100;

export interface RunOptions {
  /** Where shuffle objects and finished tasks are kept: a folder or `s3://`. By default `~/.cache/fanjoin`. */
  readonly work?: string;
  /** Reuse the tasks that earlier runs finished. On by default. */
  readonly cache?: boolean;
  /** Count each join's unmatched rows and duplicate keys, for the receipt. */
  readonly audit?: boolean;
  /** Stops the workers and fails the run. Nothing is half published. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

/** What triggers and tests set as well. */
export interface LocalRunOptions extends RunOptions, RunnerOptions, Omit<RunRequest, 'job' | 'cache' | 'audit'> {
  readonly platform?: Partial<Platform>;
}

export function localEnvironment({ work, platform }: LocalRunOptions): Environment {
  const cores = availableParallelism();
  const memoryBytes = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  return {
    work: resolvePath(process.cwd(), work ?? join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'fanjoin')),
    platform: { kind: 'local', cores, memoryBytes, concurrency: cores, ...platform },
  };
}

/** A name that sorts by time and suits a Step Functions execution. */
export function newRunId(): string {
  return `${new Date().toISOString().replace(/[-:]|\..*/g, '')}-${randomBytes(4).toString('hex')}`;
}

/** Runs a checked job on this machine. Throws a `RunFailure` if it fails. */
export async function runLocally(job: Job, options: LocalRunOptions): Promise<RunResult> {
  const { signal, onProgress } = options;
  const environment = localEnvironment(options);
  const run = { id: newRunId(), work: environment.work };
  const request = requestOf(job, options);
  if (!isS3(run.work)) makePrivateFolders(run);

  const stopFollowing = onProgress && followProgress(run, PROGRESS_INTERVAL_MS, onProgress);
  try {
    await executeLocally(run.id, { request }, environment, options);
  } catch (error) {
    const failure = signal?.aborted ? STOPPED : toFailure(error);
    // If the work area itself is at fault, the first error says so best.
    const receipt = await abandonRun(run, request, environment.platform, failure).catch(() => Promise.reject(error));
    throw new RunFailure(failure, receipt);
  } finally {
    await stopFollowing?.();
    await pruneWork(run.work);
  }
  const result = await RunResult.open(run);
  if (!result) throw new FanjoinError('run', `The receipt of run ${run.id} is no longer in ${run.work}.`);
  return result;
}

function requestOf(job: Job, options: LocalRunOptions): RunRequest {
  const { cache = true, audit = false, triggered, markers, startedByChange, backfill, receiptPath } = options;
  return { job, cache, audit, triggered, markers, startedByChange, backfill, receiptPath };
}

/** Work data holds the user's rows. */
function makePrivateFolders(run: RunRef): void {
  const { work } = run;
  const folders = [dataPath(work, ''), dirname(cachePath(work, '')), dirname(columnsPath(work, '')), runPath(run)];
  try {
    for (const folder of folders) mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new FanjoinError(
      'job',
      `Cannot use ${work} as the work folder. Choose another with --work.\n${messageOf(error)}`,
    );
  }
}
