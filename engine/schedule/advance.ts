import { randomBytes } from 'node:crypto';
import { SMALL_SESSION } from '../duckdb/session.ts';
import { FanjoinError } from '../errors.ts';
import { checkSettled, type SourceContext, writeRejects } from '../source/index.ts';
import type { Store } from '../store/store.ts';
import { remember } from '../task/cache.ts';
import { executeTask, type TaskLimits } from '../task/execute.ts';
import type { Task } from '../task/spec.ts';
import { writeAssignments } from '../task/turn.ts';
import { MB, sum } from '../units.ts';
import { runPath } from '../work-area.ts';
import { checkJoins } from './audits.ts';
import { fold, foldTurn, forgetLost } from './fold.ts';
import { MACHINE_SHARE } from './job-plan.ts';
import { writeProgress } from './progress.ts';
import type { Turn } from './request.ts';
import { databaseMemory, TASK_MEMORY } from './sizing.ts';
import type { RunState } from './state.ts';
import { MAX_TURN_TASKS, type Survey, survey } from './survey.ts';

/** Far more than the deepest plan needs, and few enough for an execution's history. */
const MAX_TURNS = 400;
/** After this many, every task of a turn runs whatever the others find, so that the evidence is complete. */
const MAX_HALTS = 2;
/** A job this small is done in less time than a worker takes to start. */
const TINY_JOB_BYTES = 16 * MB;
/** Small input can still mean long work, which belongs in a worker. */
const TINY_JOB_MS = 2000;

/** Folds in the last turn and lays out the next. */
export async function advance(state: RunState, source: SourceContext): Promise<Turn> {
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
  return turns === 0 && !settings.fanOut && sum(Object.values(tables), (table) => table.textBytes) <= TINY_JOB_BYTES;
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
    checkSettled(table, readings[table.name] ?? []);
    const rejects = runPath(state.run, 'rejects', `${position + 1}-${table.name.replace(/\W/g, '_')}.jsonl`);
    const badRows = await writeRejects(table, readings[table.name] ?? [], rejects, store);
    if (badRows > 0) state.rejects[table.name] = { badRows, rejects };
  }
}

async function nextTurn(state: RunState, missing: Survey['missing'], store: Store): Promise<Turn> {
  const { run, request, platform } = state;
  if (++state.turns > MAX_TURNS) {
    state.turns = 1;
    throw new FanjoinError('run', `The run was not done after ${MAX_TURNS} turns. Run it again to go on from here.`);
  }
  const entries = missing.flatMap(({ record, tasks }) => tasks.map((task) => [task.id, { task, record }] as const));
  const items = [...new Map(entries).values()].slice(0, MAX_TURN_TASKS);
  const concurrency = request.job.concurrency ?? platform.concurrency;
  const id = `${state.turns}-${randomBytes(4).toString('hex')}`;
  const limits = taskLimits(state, Math.min(concurrency, items.length));
  const haltsTurn = state.halts < MAX_HALTS;
  if (items.length > 0) {
    await writeAssignments(
      run,
      id,
      items.map(({ task: { id, spec } }) => ({ id, spec, limits, haltsTurn })),
      store,
    );
    state.turn = { id, tasks: items.map(({ task }) => task.id) };
  }
  await writeProgress(state, store);
  const next = items.length === 0 ? 'done' : items.some(({ record }) => record.kind === 'map') ? 'map' : 'reduce';
  return { run, next, id, number: state.turns, items: items.map((_, item) => item), count: items.length, concurrency };
}

/** A Lambda task has its function to itself. Local ones share the machine, and one that runs alone gets all of it. */
function taskLimits({ platform, request }: RunState, atOnce: number): TaskLimits {
  if (platform.kind === 'lambda') return { threads: platform.cores, memoryBytes: databaseMemory(platform.memoryBytes) };
  const available = (platform.memoryBytes * MACHINE_SHARE) / atOnce;
  const memory = request.job.memory ?? (atOnce === 1 ? available : Math.min(TASK_MEMORY, available));
  return { threads: Math.max(1, Math.floor(platform.cores / atOnce)), memoryBytes: databaseMemory(memory) };
}
