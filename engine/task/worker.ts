import { BUILD, UPGRADED } from '../build.ts';
import type { Crash, Ending, Outcome } from '../model/outcome.ts';
import { makeCopies } from '../sinks/index.ts';
import { createStore } from '../store/index.ts';
import { getJson, putJson } from '../store/json.ts';
import type { Store } from '../store/store.ts';
import { remember } from './cache.ts';
import { executeTask, type Queue } from './execute.ts';
import { type Call, outcomePath, readAssignment, type TaskRef, tasksIn, turnPath } from './turn.ts';

/** A call starts no further task once this share of its time has gone, so that each has nearly all of it. */
const STARTING_SHARE = 1 / 8;

/**
 * Runs a call's tasks, which must end by the deadline. Each fetches its inputs while the one before it computes. Those
 * that the call leaves are in the next turn.
 */
export async function runCall(call: Call, deadline = Infinity): Promise<void> {
  const store = createStore();
  const lastStart = Date.now() + (deadline - Date.now()) * STARTING_SHARE;
  const refs = tasksIn(call);
  let previous = Promise.resolve(true);
  try {
    for (const ref of refs) {
      // A call that is tried again goes on from the task that it died in.
      if (refs.length > 1 && (await store.head(outcomePath(ref)))) continue;
      const { computing, ended } = startAfter(previous, (queue) => runTask(ref, deadline, store, queue));
      previous = ended.then((hasRun) => hasRun && Date.now() <= lastStart);
      if (!(await Promise.race([computing, previous]))) return;
    }
  } finally {
    await previous;
  }
}

/** A task may compute if the one before it has ended with true. It fails if that one does. */
function startAfter(
  previous: Promise<boolean>,
  run: (queue: Queue) => Promise<boolean>,
): { computing: Promise<true>; ended: Promise<boolean> } {
  let onQuery = (): void => {};
  const computing = new Promise<true>((resolve) => {
    onQuery = () => resolve(true);
  });
  return { computing, ended: run({ mayCompute: previous.catch(() => false), onQuery }).finally(() => previous) };
}

/** Runs one task and records its outcome. False if it is left, or an earlier task's failure has halted the turn. */
async function runTask(ref: TaskRef, deadline: number, store: Store, queue: Queue): Promise<boolean> {
  const haltPath = turnPath(ref.run, ref.turn, 'halt');
  const [assignment, haltedAt] = await Promise.all([readAssignment(ref, store), getJson<number>(store, haltPath)]);
  if (haltedAt !== undefined && haltedAt < ref.item) return false;
  if ('copies' in assignment) {
    // Publish makes any that are missing, and reports what is wrong.
    await makeCopies(assignment.copies, store).catch(() => {});
    return true;
  }
  const outcome =
    assignment.spec.build === BUILD
      ? await executeTask(assignment, { ...assignment.limits, deadline }, ref.run.work, queue)
      : unstarted({ status: 'failed', failure: UPGRADED });
  if (!(await queue.mayCompute)) return false;
  if (await record(ref, outcome, store)) await remember(assignment, outcome, ref.run.work, store);
  if (assignment.haltsTurn && (outcome.status === 'failed' || outcome.status === 'void')) {
    await putJson(store, haltPath, ref.item);
    return false;
  }
  return true;
}

/**
 * Records that a call died or timed out, for the first of its tasks that has no outcome. If the next one's fetching was to
 * blame, that shows in the next turn, in which each task has a call of its own.
 */
export async function recordCrash(call: Call, crash: Omit<Crash, 'status'>): Promise<void> {
  const store = createStore();
  for (const ref of tasksIn(call)) if (await record(ref, unstarted({ status: 'crashed', ...crash }), store)) return;
}

/** The first outcome stands, so a duplicate or late attempt changes nothing. */
function record(ref: TaskRef, outcome: Outcome, store: Store): Promise<boolean> {
  return putJson(store, outcomePath(ref), outcome, { ifVersion: null });
}

function unstarted(ending: Ending): Outcome {
  return {
    ...ending,
    reports: [],
    startedAt: Date.now(),
    milliseconds: 0,
    usage: { get: 0, put: 0, list: 0, bytesRead: 0 },
  };
}
