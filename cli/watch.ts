import { openSession } from '../engine/duckdb/session.ts';
import { FanjoinError, messageOf } from '../engine/errors.ts';
import { checkQueries } from '../engine/plan/index.ts';
import { receiptPath } from '../engine/store/work-area.ts';
import {
  callsForRun,
  checkRerunnable,
  type StandingJob,
  standingJob,
  type WaitFor,
} from '../engine/trigger/standing-job.ts';
import { localEnvironment, runLocally } from '../statemachine/run-locally.ts';
import { dueRuns } from '../statemachine/watch.ts';
import type { RunFlags } from './commands.ts';
import { interruptSignal } from './interrupt.ts';
import { jobFromFlags } from './job-flags.ts';
import { progressBars } from './progress-bars.ts';
import { reportRun } from './report.ts';
import { say } from './terminal.ts';

export interface WatchFlags extends RunFlags {
  readonly waitFor?: readonly string[];
}

/** Runs a job now and after every change to its tables, until Ctrl-C. A failed run waits for the next change. */
export async function watch(file: string | undefined, flags: WatchFlags): Promise<void> {
  const job = await jobFromFlags(file, flags, { allowsStandardInput: false });
  const standing = standingJob(job, markersOf(flags.waitFor ?? [], Object.keys(job.tables)));
  checkRerunnable(standing);
  await refuseHopeless(standing, flags);
  const signal = interruptSignal();
  const { markers } = standing;
  let startedByChange = false;
  for await (const _ of dueRuns(standing, signal)) {
    const options = { ...flags, signal, triggered: true, markers, startedByChange, onProgress: progressBars() };
    await reportRun(() => runLocally(job, options), flags).catch((error: NodeJS.ErrnoException) => {
      if (error.code === 'EPIPE') throw error;
      say(messageOf(error), 'red');
    });
    startedByChange = true;
    if (!signal.aborted) say('Waiting for changes. Ctrl-C ends.', 'dim');
  }
}

/** No change of input mends wrong SQL, and a receipt inside a table would start one run after another. */
async function refuseHopeless(standing: StandingJob, flags: WatchFlags): Promise<void> {
  using session = await openSession();
  await checkQueries(standing.job, session);
  const path = receiptPath({ work: localEnvironment(flags).work, id: 'run' });
  if (callsForRun(standing, { path, kind: 'created' })) {
    throw new FanjoinError('job', `Each run would start the next by writing ${path}. Put --work outside the tables.`);
  }
}

/** Each value is `_SUCCESS`, for every table, or `table=_SUCCESS`. */
function markersOf(values: readonly string[], tables: readonly string[]): WaitFor {
  return Object.fromEntries(
    values.flatMap((value) => {
      const at = value.indexOf('=');
      return at < 0 ? tables.map((table) => [table, value]) : [[value.slice(0, at), value.slice(at + 1)]];
    }),
  );
}
