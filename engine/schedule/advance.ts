import { randomBytes } from 'node:crypto';
import { SMALL_SESSION } from '../duckdb/session.ts';
import { FanjoinError } from '../errors.ts';
import type { ReadContext } from '../formats/format.ts';
import type { Reading } from '../model/scan-report.ts';
import { TINY_BYTES } from '../plan/index.ts';
import { runPath } from '../store/work-area.ts';
import { checkSettled, learn, spoilersOf, writeRejects } from '../tables/index.ts';
import { remember } from '../task/cache.ts';
import { executeTask } from '../task/execute.ts';
import { writeAssignments } from '../task/turn.ts';
import { sum } from '../units.ts';
import { checkJoins } from './audits.ts';
import type { Head } from './head.ts';
import { kindOf } from './job-plan.ts';
import type { Ledger } from './ledger.ts';
import { writeProgress } from './progress.ts';
import type { Turn } from './request.ts';
import { collectTurn, logOutcome, readingsIn } from './stage-log.ts';
import { MAX_TURN_TASKS, type MissingTask, survey } from './survey.ts';
import { taskLimits } from './task-limits.ts';

/** Far more than the deepest plan needs, and few enough for an execution's history. */
const MAX_TURNS = 400;
/** After this many, every task of a turn runs whatever the others find, so that the evidence is complete. */
const MAX_HALTS = 2;
/** Small input can still mean long work, which belongs in a worker. */
const TINY_JOB_MS = 2000;

/** Collects the last turn and lays out the next. */
export async function advance(ledger: Ledger, source: ReadContext): Promise<Turn> {
  await collectTurn(ledger);
  const deadline = isTiny(ledger.head) ? Date.now() + TINY_JOB_MS : 0;
  for (;;) {
    const missing = await survey(ledger, source);
    if (missing.length > 0 && Date.now() < deadline) {
      for (const task of missing) await runHere(task, deadline, ledger);
      continue;
    }
    if (missing.length === 0) {
      await settleTables(ledger);
      await checkJoins(ledger, source);
    }
    return nextTurn(ledger, missing.slice(0, MAX_TURN_TASKS));
  }
}

function isTiny({ turns, settings, tables }: Head): boolean {
  return turns === 0 && !settings.fanOut && sum(Object.values(tables), (table) => table.textBytes) <= TINY_BYTES;
}

async function runHere(task: MissingTask, deadline: number, ledger: Ledger): Promise<void> {
  const { work } = ledger.head.run;
  const outcome = await executeTask(task, { ...SMALL_SESSION, deadline }, work);
  if (outcome.status === 'crashed' && outcome.lacking === 'time') return;
  await logOutcome(ledger, { stage: task.stage.id, task: task.id }, outcome);
  await remember(task, outcome, work, ledger.store);
}

/** With every row read, refuses what is still ambiguous, and sets the bad rows aside. */
async function settleTables(ledger: Ledger): Promise<void> {
  const { run, tables, stages, remarks } = ledger.head;
  for (const [position, table] of Object.values(tables).entries()) {
    let readings: Reading[] = [];
    for (const { id } of stages.filter((stage) => stage.tables.includes(table.name))) {
      readings = readings.concat(readingsIn(await ledger.log(id), table.name));
    }
    // Stages that read different columns may have more bad rows together than any has alone.
    checkSettled(learn(table, readings), readings);
    const rejects = runPath(run, 'rejects', `${position + 1}-${table.name.replace(/\W/g, '_')}.jsonl`);
    const badRows = await writeRejects(table, readings, rejects, ledger.store);
    const madeText = spoilersOf(table, readings);
    remarks[table.name] = {
      ...(badRows > 0 && { badRows, rejects }),
      ...(Object.keys(madeText).length > 0 && { madeText }),
    };
  }
}

async function nextTurn(ledger: Ledger, tasks: readonly MissingTask[]): Promise<Turn> {
  const { head } = ledger;
  const { run, request, platform } = head;
  if (++head.turns > MAX_TURNS) {
    head.turns = 1;
    throw new FanjoinError('run', `The run was not done after ${MAX_TURNS} turns. Run it again to go on from here.`);
  }
  const concurrency = request.job.concurrency ?? platform.concurrency;
  const id = `${head.turns}-${randomBytes(4).toString('hex')}`;
  const items = tasks.map((task) => ({ stage: task.stage.id, task: task.id }));
  if (tasks.length > 0) {
    const limitsOf = taskLimits(head, tasks, concurrency);
    const haltsTurn = head.halts < MAX_HALTS;
    const assignments = tasks.map((task) => ({ id: task.id, spec: task.spec, limits: limitsOf(task), haltsTurn }));
    await writeAssignments(run, id, assignments, ledger.store);
    head.turn = { id, items: await ledger.put(items) };
  }
  await writeProgress(head, items, ledger.store);
  const next = tasks.length === 0 ? 'done' : tasks.some(({ stage }) => kindOf(stage) === 'map') ? 'map' : 'reduce';
  return { run, next, id, number: head.turns, items: [...tasks.keys()], count: tasks.length, concurrency };
}
