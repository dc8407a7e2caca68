import { randomBytes } from 'node:crypto';
import { FanjoinError } from '../errors.ts';
import { inPlacePaths } from '../formats/in-place.ts';
import { storageOf } from '../receipt/aws-model.ts';
import { taskSeconds } from '../receipt/cost-model.ts';
import type { Copy } from '../sinks/index.ts';
import type { RunRef } from '../store/work-area.ts';
import type { Table } from '../tables/index.ts';
import { type Assignment, writeAssignments } from '../task/turn.ts';
import { shareCopies } from './copying.ts';
import { dispatch } from './dispatch.ts';
import { kindOf } from './job-plan.ts';
import type { Ledger } from './ledger.ts';
import { writeProgress } from './progress.ts';
import type { Turn } from './request.ts';
import { readsOfTask } from './share.ts';
import { costSoFar, refuseOverBudget, spendOnTurn } from './spending.ts';
import type { MissingTask } from './survey.ts';
import { taskLimits } from './task-limits.ts';

/** Far more than the deepest plan needs, and few enough for an execution's history. */
export const MAX_TURNS = 400;
/** After this many, every task of a turn runs whatever the others find, so that the evidence is complete. */
const MAX_HALTS = 2;

export async function turnOfTasks(ledger: Ledger, tasks: readonly MissingTask[]): Promise<Turn> {
  const { head } = ledger;
  refuseOverBudget(head, 'has cost', costSoFar(head));
  const limitsOf = taskLimits(head, tasks, concurrencyOf(ledger));
  const haltsTurn = head.halts < MAX_HALTS;
  const readable = head.platform.kind === 'local' ? await readableFiles(ledger) : undefined;
  const assignments = tasks.map((task) => ({
    id: task.id,
    spec: task.spec,
    limits: { ...limitsOf(task), readable },
    haltsTurn,
  }));
  const items = tasks.map(({ stage, batch, id }) => ({ stage: stage.id, batch, task: id, kind: kindOf(stage) }));
  const storage = storageOf(head.run.work);
  const seconds = tasks.map(({ stage, spec }) => taskSeconds({ ...readsOfTask(spec), kind: kindOf(stage) }, storage));
  // Once a turn has been cut short, each task gets a call of its own, so that one that crashes holds up no other.
  const turn = await layOut(ledger, assignments, head.halts > 0 ? Infinity : Math.max(...seconds));
  head.turn = { id: turn.id, items: await ledger.put(items) };
  await writeProgress(head, items, ledger.store);
  return turn;
}

/** These tasks leave no outcomes: Publish makes whatever copies are still missing. */
export function turnOfCopies(ledger: Ledger, copies: readonly Copy[]): Promise<Turn> {
  const assignments = shareCopies(copies).map((share) => ({ copies: share }));
  return layOut(ledger, assignments, Infinity);
}

export function lastTurn(run: RunRef): Turn {
  return { run, id: '', next: 'done', tasks: 0, calls: 0, groups: [], groupsAtOnce: 0, lanes: 0 };
}

async function layOut(ledger: Ledger, assignments: readonly Assignment[], taskSeconds: number): Promise<Turn> {
  const { head } = ledger;
  const { run, inlineCalls, platform } = head;
  if (++head.turns > MAX_TURNS) {
    head.turns = 1;
    throw new FanjoinError('run', `The run was not done after ${MAX_TURNS} turns. Run it again to go on from here.`);
  }
  const id = `${head.turns}-${randomBytes(4).toString('hex')}`;
  await writeAssignments(run, id, assignments, ledger.store);
  const load = { tasks: assignments.length, taskSeconds, concurrency: concurrencyOf(ledger) };
  const laidOut = dispatch({ ...load, inlineCalls, platform: platform.kind });
  if (laidOut.next === 'inline') head.inlineCalls += laidOut.calls;
  spendOnTurn(head.spent, laidOut);
  return { run, id, ...laidOut };
}

async function readableFiles(ledger: Ledger): Promise<string[]> {
  const withFiles = async ({ name, settings }: Table) => ({ settings, files: (await ledger.snapshot(name)).files });
  return inPlacePaths(await Promise.all(Object.values(ledger.head.tables).map(withFiles)));
}

function concurrencyOf({ head }: Ledger): number {
  return head.request.job.concurrency ?? head.platform.concurrency;
}
