import { causeOf } from '../duckdb/errors.ts';
import type { Failure } from '../errors.ts';
import type { Resource } from '../model/outcome.ts';
import { hasGuessedType } from '../model/scan.ts';
import { isOneTask, type Stage } from '../model/stage.ts';
import { type Task, tableInputs } from '../model/task.ts';
import { learn, type Table } from '../tables/index.ts';
import type { Head, StageLog } from './head.ts';
import { MAX_CRASHES, readingsIn } from './stage-log.ts';
import type { StageTask } from './stage-tasks.ts';

/** Some of a stage's tasks, and what is known of them. */
export interface Batch {
  readonly stage: Stage;
  readonly tasks: readonly StageTask[];
  readonly log: StageLog;
  /** Of the batches that read earlier ranges of the same file. */
  readonly earlier: readonly StageLog[];
}

/** What to do next about one stage. */
export type Decision =
  | { readonly kind: 'run'; readonly tasks: readonly Task[] }
  | { readonly kind: 'seal' }
  | { readonly kind: 'fail'; readonly failure: Failure }
  | Repair;

/** After a repair the job is planned again. Stages that it does not touch keep their seals. */
export type Repair =
  /** A guess about a table was wrong. */
  | { readonly kind: 'learn'; readonly table: Table }
  /** The job was to fit one task, and does not. */
  | { readonly kind: 'fan out' }
  /** A task declined to read a large file whole. */
  | { readonly kind: 'cut files' }
  /** A task that cannot be divided is too large, because of these choices of the planner's. */
  | { readonly kind: 'revoke'; readonly choices: readonly string[] };

const REMEDIES: Record<Head['platform']['kind'], Record<Resource, string>> = {
  local: {
    memory: 'Raise `memory` in the job, or `partitions`.',
    disk: 'Free some space, or point TMPDIR at a larger disk.',
    time: 'Raise `partitions`, or lower `splitSize`.',
  },
  lambda: {
    memory: 'Raise the memory of the Fanjoin construct, or `partitions` in the job.',
    disk: 'Raise the disk of the Fanjoin construct, or `partitions` in the job.',
    time: 'Raise the timeout of the Fanjoin construct, or its memory, which brings more CPU.',
  },
};

/** A pure function of what the ledger holds. It throws only if a table's data is bad. */
export function decide({ stage, tasks, log, earlier }: Batch, head: Head): Decision {
  const unfinished = tasks.filter(({ id }) => !log.outcomes[id]);
  const decision =
    lessonIn([...earlier, log], head) ??
    repairOf(stage, tasks, log, head) ??
    hopelessCrash(stage, unfinished, log, head) ??
    afterFailure(tasks, log);
  if (decision) return decision;
  if (unfinished.length > 0) return { kind: 'run', tasks: probeFirst(unfinished, tasks, log) };
  if (tasks.every(({ id }) => log.outcomes[id]?.status === 'done')) return { kind: 'seal' };
  return fail('A mapper refused its split, yet gave no reason. This is a fault in fanjoin.');
}

function lessonIn(logs: readonly StageLog[], { tables }: Head): Repair | undefined {
  for (const guessed of Object.values(tables)) {
    const readings = logs.flatMap((log) => readingsIn(log, guessed.name));
    const table = readings.length > 0 ? learn(guessed, readings) : guessed;
    if (table !== guessed) return { kind: 'learn', table };
  }
}

function repairOf(stage: Stage, tasks: readonly Task[], log: StageLog, { settings }: Head): Repair | undefined {
  const isDeclined = tasks.some(({ id }) => log.outcomes[id]?.reports.some(({ declined }) => declined));
  const isTooLarge = tasks.some(({ id }) => log.crashes[id]?.lacking && !log.outcomes[id]);
  if (!isDeclined && !isTooLarge) return undefined;
  if (isOneTask(stage) && !settings.fanOut) return { kind: 'fan out' };
  if (isDeclined) return { kind: 'cut files' };
  // Finer buckets would redo the stages before this one, so the other choices go first.
  const { choices = [] } = stage;
  const own = choices.filter(({ kind }) => kind !== 'buckets');
  const revoked = own.length > 0 ? own : choices;
  return revoked.length > 0 ? { kind: 'revoke', choices: revoked.map(({ id }) => id) } : undefined;
}

function hopelessCrash(stage: Stage, unfinished: readonly Task[], log: StageLog, head: Head): Decision | undefined {
  const crash = unfinished.map(({ id }) => log.crashes[id]).find((crash) => crash && crash.count >= MAX_CRASHES);
  if (!crash) return undefined;
  const why = crash.lacking
    ? `ran out of ${crash.lacking} and cannot be divided further. ${REMEDIES[head.platform.kind][crash.lacking]}`
    : 'crashed every time it was tried.';
  return fail(`A task of the stage "${stage.title}" ${why}\n${crash.message}`);
}

/** A failure counts once no other task could excuse it. Until then, only those that could are run. */
function afterFailure(tasks: readonly Task[], { outcomes }: StageLog): Decision | undefined {
  for (const [position, { id, spec }] of tasks.entries()) {
    const outcome = outcomes[id];
    if (outcome?.status !== 'failed') continue;
    // An earlier split may show that it started inside quotes, but any split may show that a type was too narrow.
    const mayBeMistyped =
      causeOf(outcome.failure.message) === 'types' && tableInputs(spec).some(({ scan }) => hasGuessedType(scan));
    const witnesses = mayBeMistyped ? tasks : tasks.slice(0, position);
    const awaited = outcome.reports.length > 0 ? witnesses.filter((task) => !outcomes[task.id]) : [];
    return awaited.length > 0 ? { kind: 'run', tasks: awaited } : { kind: 'fail', failure: outcome.failure };
  }
}

/** Until dividing has been seen to help in a stage, only one part is tried, so that a hopeless stage fails cheaply. */
function probeFirst(unfinished: StageTask[], tasks: readonly StageTask[], { outcomes }: StageLog): Task[] {
  if (tasks.some(({ id, divided }) => divided && outcomes[id])) return unfinished;
  const probe = unfinished.find(({ divided }) => divided);
  return unfinished.filter((task) => !task.divided || task === probe);
}

function fail(message: string): Decision {
  return { kind: 'fail', failure: { kind: 'run', message } };
}
