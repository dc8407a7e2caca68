import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { WaitFor } from '../engine/trigger/standing-job.ts';
import { GB } from '../engine/units.ts';
import type { Deployment } from '../functions/deployment.ts';
import type { Schedule } from '../functions/schedule.ts';
import { mistakeIn } from './check-schedule.ts';
import type { NamedJob } from './props.ts';

export interface CompileRequest extends Pick<Deployment, 'work' | 'jobsFolder'> {
  /** Where relative paths start. */
  readonly home: string;
  readonly jobs: Readonly<Record<string, JobSource>>;
}

export interface JobSource {
  readonly file?: string;
  readonly keys: object;
  readonly waitFor?: WaitFor;
  readonly windowSeconds?: number;
  readonly schedule?: Schedule;
}

/** Stands for a param in a path that is to be granted. */
export const ANY_TEXT = '\0';

export interface Compiled extends Pick<Deployment, 'jobs'> {
  /** Bundled code, by its name in the functions' package. */
  readonly files: Readonly<Record<string, string>>;
  /** The files and folders that the jobs read, write and are started by. */
  readonly read: readonly string[];
  readonly written: readonly string[];
  readonly watched: readonly string[];
  readonly watchedInGlue: readonly string[];
}

export type CompileReply = Compiled | { readonly error: string };

const DEFAULT_WINDOW_SECONDS = 30;
const LONGEST_WINDOW_SECONDS = 3600;

export function jobSource(name: string, given: string | NamedJob): JobSource {
  // It begins the names of executions, which allow 80 such characters.
  if (!/^[\w-]{1,60}$/.test(name)) {
    throw new Error(`A job's name is up to 60 letters, digits, "-" and "_", not "${name}".`);
  }
  const job: NamedJob = typeof given === 'string' ? { file: given } : given;
  const { file, schedule, trigger = schedule === undefined, waitFor, window, ...keys } = job;
  const mistake = schedule === undefined ? undefined : mistakeIn(schedule);
  if (mistake) throw new Error(`Job "${name}": ${mistake}`);
  const seconds = window?.toSeconds({ integral: false }) ?? DEFAULT_WINDOW_SECONDS;
  if (!Number.isInteger(seconds) || seconds < 1 || seconds > LONGEST_WINDOW_SECONDS) {
    throw new Error(`Job "${name}": window is whole seconds, from 1 second to 1 hour, not ${window?.toHumanString()}.`);
  }
  return { file, keys, waitFor, schedule, windowSeconds: trigger ? seconds : undefined };
}

/** Reads and checks the named jobs, SQL included. */
export function compileJobs(request: CompileRequest): CompileReply {
  if (Object.keys(request.jobs).length === 0)
    return { jobs: {}, files: {}, read: [], written: [], watched: [], watchedInGlue: [] };
  const { output, error, status, signal } = spawnSync(
    process.execPath,
    [fileURLToPath(new URL('compile.js', import.meta.url))],
    { input: JSON.stringify(request), stdio: ['pipe', 2, 2, 'pipe'], encoding: 'utf8', maxBuffer: GB },
  );
  const reply = output?.[3];
  if (!reply) return { error: `The jobs could not be checked: ${error?.message ?? signal ?? `status ${status}`}.` };
  return JSON.parse(reply) as CompileReply;
}
