import { FanjoinError } from '../errors.ts';
import type { Resource } from '../model/outcome.ts';
import type { Stage } from '../model/stage.ts';
import type { Task } from '../model/task.ts';
import { isOneTask } from './job-plan.ts';
import type { Share } from './share.ts';
import { MAX_STAGE_TASKS } from './sizing.ts';
import type { RunState } from './state.ts';

/** Turns that one task may end in a crash. The state machine has retried it within each. */
const MAX_CRASHES = 3;
/** A task is halved at most this many times over. */
const MAX_DIVISIONS = 5;
const FINER_BUCKETS = 16;

const REMEDIES: Record<RunState['platform']['kind'], Record<Resource, string>> = {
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

export interface RepairedTask extends Task {
  /** It is part of a task that crashed. */
  readonly divided: boolean;
}

/** A stage's tasks, with each one that ran out of something, or keeps crashing, replaced by its halves. */
export function dividedTasks(
  shares: readonly Share[],
  toTask: (share: Share, place: string) => Task,
  state: RunState,
): RepairedTask[] {
  const expand = (share: Share, place: readonly number[]): RepairedTask[] => {
    const task = { ...toTask(share, place.join('.')), divided: place.length > 1 };
    const crash = state.crashes[task.id];
    const divides = crash && (crash.lacking || crash.count > 1) && place.length <= MAX_DIVISIONS;
    return (divides && share.divide()?.flatMap((half, index) => expand(half, [...place, index]))) || [task];
  };
  return shares.flatMap((share, index) => expand(share, [index]));
}

/** Until dividing has been seen to help in a stage, only one part is tried, so that a hopeless stage fails cheaply. */
export function probeFirst(missing: RepairedTask[], tasks: readonly RepairedTask[], { outcomes }: RunState): Task[] {
  if (tasks.some(({ id, divided }) => divided && outcomes[id])) return missing;
  const probe = missing.find(({ divided }) => divided);
  return missing.filter((task) => !task.divided || task === probe);
}

/** Makes the run fan out, for a new plan, if one of these tasks declined to tidy a large file alone. */
export function spreadTidying(tasks: readonly Task[], state: RunState): boolean {
  const isDeclined = tasks.some(({ id }) => state.outcomes[id]?.reports.some(({ declined }) => declined));
  if (isDeclined) state.settings = { ...state.settings, fanOut: true };
  return isDeclined;
}

/**
 * Changes the run's settings, for a new plan, if one of these tasks ran out of something and could not be divided. A
 * job that was to fit one task fans out, a broadcast becomes a shuffle, and a bucket that was too large is made finer.
 */
export function makeRoom(stage: Stage, tasks: readonly Task[], state: RunState): boolean {
  if (!tasks.some(({ id }) => state.crashes[id]?.lacking && !state.outcomes[id])) return false;
  const { settings, request } = state;
  if (isOneTask(stage) && !settings.fanOut) {
    state.settings = { ...settings, fanOut: true, machineBytes: undefined };
    return true;
  }
  if (!isOneTask(stage) && settings.strategy === 'auto' && stage.inputs.some(({ spread }) => spread === 'whole')) {
    state.settings = { ...settings, fanOut: true, strategy: 'shuffle' };
    return true;
  }
  const isPartitioned = stage.inputs.some(({ spread }) => spread === 'partition' || spread === 'divisible');
  if (!isPartitioned || settings.partitions !== request.job.partitions) return false;
  const finest = Math.max(...state.stages.map(({ buckets = 1 }) => buckets));
  state.settings = { ...settings, partitions: Math.min(finest * FINER_BUCKETS, MAX_STAGE_TASKS) };
  return true;
}

/** Fails the run if one of these tasks, which cannot be divided further, has had all its chances. */
export function refuseHopeless(stage: Stage, tasks: readonly Task[], state: RunState): void {
  for (const { id } of tasks) {
    const crash = state.crashes[id];
    if (!crash || crash.count < MAX_CRASHES || state.outcomes[id]) continue;
    // A redrive gets all its chances again.
    delete state.crashes[id];
    const what = `A task of the stage "${stage.title}"`;
    const message = crash.lacking
      ? `${what} ran out of ${crash.lacking} and cannot be divided further. ${REMEDIES[state.platform.kind][crash.lacking]}`
      : `${what} crashed every time it was tried.`;
    throw new FanjoinError('run', `${message}\n${crash.message}`);
  }
}
