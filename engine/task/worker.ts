import { BUILD, UPGRADED } from '../build.ts';
import type { Crash, Ending, Outcome } from '../model/outcome.ts';
import { createStore } from '../store/index.ts';
import { getJson, putJson } from '../store/json.ts';
import type { Store } from '../store/store.ts';
import { remember } from './cache.ts';
import { executeTask } from './execute.ts';
import { outcomePath, readAssignment, type TaskRef, turnPath } from './turn.ts';

/** Runs one task of a turn and records its outcome. Undefined if an earlier task's trouble has halted the turn. */
export async function runTask(ref: TaskRef): Promise<Outcome | undefined> {
  const store = createStore();
  const haltPath = turnPath(ref.run, ref.turn, 'halt');
  const [assignment, haltedAt] = await Promise.all([readAssignment(ref, store), getJson<number>(store, haltPath)]);
  if (haltedAt !== undefined && haltedAt < ref.item) return undefined;
  const outcome =
    assignment.spec.build === BUILD
      ? await executeTask(assignment, assignment.limits, ref.run.work)
      : unstarted({ status: 'failed', failure: UPGRADED });
  if (await record(ref, outcome, store)) await remember(assignment, outcome, ref.run.work, store);
  if (assignment.haltsTurn && (outcome.status === 'failed' || outcome.status === 'void')) {
    await putJson(store, haltPath, ref.item);
  }
  return outcome;
}

/** Records that a task died or timed out, and so could not say so itself. */
export async function recordCrash(ref: TaskRef, crash: Omit<Crash, 'status'>): Promise<void> {
  await record(ref, unstarted({ status: 'crashed', ...crash }), createStore());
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
