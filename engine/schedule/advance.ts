import { randomBytes } from 'node:crypto';
import { SMALL_SESSION } from '../duckdb/session.ts';
import { FanjoinError } from '../errors.ts';
import type { ReadContext } from '../formats/format.ts';
import type { Task } from '../model/task.ts';
import { TINY_BYTES } from '../plan/index.ts';
import type { Store } from '../store/store.ts';
import { runPath } from '../store/work-area.ts';
import { checkSettled, spoilersOf, writeRejects } from '../tables/index.ts';
import { remember } from '../task/cache.ts';
import { executeTask } from '../task/execute.ts';
import { writeAssignments } from '../task/turn.ts';
import { sum } from '../units.ts';
import { checkJoins } from './audits.ts';
import { fold, foldTurn, forgetLost } from './fold.ts';
import { writeProgress } from './progress.ts';
import type { Turn } from './request.ts';
import type { RunState } from './state.ts';
import { MAX_TURN_TASKS, type Survey, survey } from './survey.ts';
import { taskLimits } from './task-limits.ts';

/** Far more than the deepest plan needs, and few enough for an execution's history. */
const MAX_TURNS = 400;
/** After this many, every task of a turn runs whatever the others find, so that the evidence is complete. */
const MAX_HALTS = 2;
/** Small input can still mean long work, which belongs in a worker. */
const TINY_JOB_MS = 2000;

/** Folds in the last turn and lays out the next. */
export async function advance(state: RunState, source: ReadContext): Promise<Turn> {
  await foldTurn(state, source.store);
  const deadline = isTiny(state) ? Date.now() + TINY_JOB_MS : 0;
  for (;;) {
    const { missing, readings, outputs } = await survey(state, source);
    if (missing.length > 0 && Date.now() < deadline) {
      for (const task of missing.flatMap(({ tasks }) => tasks)) await runHere(task, deadline, state, source.store);
      continue;
    }
    if (missing.length === 0) {
      await settleTables(state, readings, source.store);
      await checkJoins(state, outputs, source);
    }
    return nextTurn(state, missing, source.store);
  }
}

function isTiny({ turns, settings, tables }: RunState): boolean {
  return turns === 0 && !settings.fanOut && sum(Object.values(tables), (table) => table.textBytes) <= TINY_BYTES;
}

async function runHere(task: Task, deadline: number, state: RunState, store: Store): Promise<void> {
  const outcome = await executeTask(task, { ...SMALL_SESSION, deadline }, state.run.work);
  if (outcome.status === 'crashed' && outcome.lacking === 'time') return;
  fold(state, task.id, outcome);
  forgetLost(state, [outcome]);
  await remember(task, outcome, state.run.work, store);
}

/** With every row read, refuses what is still ambiguous, and sets the bad rows aside. */
async function settleTables(state: RunState, readings: Survey['readings'], store: Store): Promise<void> {
  for (const [position, table] of Object.values(state.tables).entries()) {
    const own = readings[table.name] ?? [];
    checkSettled(table, own);
    const rejects = runPath(state.run, 'rejects', `${position + 1}-${table.name.replace(/\W/g, '_')}.jsonl`);
    const badRows = await writeRejects(table, own, rejects, store);
    const madeText = spoilersOf(table, own);
    state.remarks[table.name] = {
      ...(badRows > 0 && { badRows, rejects }),
      ...(Object.keys(madeText).length > 0 && { madeText }),
    };
  }
}

async function nextTurn(state: RunState, missing: Survey['missing'], store: Store): Promise<Turn> {
  const { run, request, platform } = state;
  if (++state.turns > MAX_TURNS) {
    state.turns = 1;
    throw new FanjoinError('run', `The run was not done after ${MAX_TURNS} turns. Run it again to go on from here.`);
  }
  const byId = new Map(missing.flatMap(({ tasks }) => tasks).map((task) => [task.id, task]));
  const tasks = [...byId.values()].slice(0, MAX_TURN_TASKS);
  const concurrency = request.job.concurrency ?? platform.concurrency;
  const id = `${state.turns}-${randomBytes(4).toString('hex')}`;
  if (tasks.length > 0) {
    const limitsOf = taskLimits(state, tasks, concurrency);
    const haltsTurn = state.halts < MAX_HALTS;
    const assignments = tasks.map((task) => ({ id: task.id, spec: task.spec, limits: limitsOf(task), haltsTurn }));
    await writeAssignments(run, id, assignments, store);
    state.turn = { id, tasks: tasks.map((task) => task.id) };
  }
  await writeProgress(state, store);
  const next = tasks.length === 0 ? 'done' : missing.some(({ record }) => record.kind === 'map') ? 'map' : 'reduce';
  return { run, next, id, number: state.turns, items: [...tasks.keys()], count: tasks.length, concurrency };
}
