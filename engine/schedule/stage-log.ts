import pMap from 'p-map';
import { type DoneOutcome, type Outcome, objectsOf } from '../model/outcome.ts';
import type { Reading } from '../model/scan-report.ts';
import { shuffleInputs, type Task, tableInputs } from '../model/task.ts';
import { getJson } from '../store/json.ts';
import { recall } from '../task/cache.ts';
import { outcomePath } from '../task/turn.ts';
import type { BatchEntry, StageLog, TurnItem } from './head.ts';
import type { Ledger } from './ledger.ts';
import { spendOnTask } from './spending.ts';

/** How many small objects the scheduler reads at once. */
export const SMALL_READS_AT_ONCE = 128;
/** Turns that one task may end in a crash. The state machine has retried it within each. */
export const MAX_CRASHES = 3;

/** Takes the last turn's outcomes into the ledger. A task that left none is simply still missing. */
export async function collectTurn(ledger: Ledger): Promise<void> {
  const { run, turn } = ledger.head;
  if (!turn) return;
  const items = await ledger.get(turn.items);
  const read = (_: TurnItem, item: number): Promise<Outcome | undefined> =>
    getJson<Outcome>(ledger.store, outcomePath({ run, turn: turn.id, item }));
  const outcomes = await pMap(items, read, { concurrency: SMALL_READS_AT_ONCE });
  for (const [position, item] of items.entries()) {
    const outcome = outcomes[position];
    if (outcome) await logOutcome(ledger, item, outcome);
  }
  if (outcomes.includes(undefined)) ledger.head.halts++;
  ledger.head.turn = undefined;
}

export async function logOutcome(
  ledger: Ledger,
  { stage, batch, task, kind }: TurnItem,
  outcome: Outcome,
): Promise<void> {
  const { outcomes, crashes } = await ledger.open(stage, batch);
  spendOnTask(ledger.head, kind, outcome);
  if (outcome.status === 'crashed') {
    const { status, message, lacking = crashes[task]?.lacking } = outcome;
    crashes[task] = { status, message, lacking, count: (crashes[task]?.count ?? 0) + 1 };
    if (lacking) ledger.entry(stage).hasRunOut = true;
  } else if (outcome.status !== 'lost') outcomes[task] = outcome;
  else if (!ledger.head.lost.includes(outcome.object)) ledger.head.lost.push(outcome.object);
}

/** Logs a batch's tasks, forgetting outcomes whose data has gone and adopting those of earlier runs. */
export async function logTasks(ledger: Ledger, log: StageLog, tasks: readonly Task[]): Promise<BatchEntry['counts']> {
  const { request, run, lost, entries, stages } = ledger.head;
  const { outcomes } = log;
  log.tasks = tasks.map(({ id, spec }) => ({ id, scans: tableInputs(spec).map(({ scan }) => scan) }));
  for (const [id, outcome] of Object.entries(outcomes)) {
    if (objectsOf(outcome).some(({ name }) => lost.includes(name))) delete outcomes[id];
  }
  // Each attempt names its data anew, so no earlier run can have read what this one wrote.
  const hasAdopted = stages.some(({ id }) => entries[id]?.batches.some(({ counts }) => counts?.reused));
  const isNew = ({ spec }: Task): boolean => !hasAdopted && shuffleInputs(spec).some(({ pieces }) => pieces.length > 0);
  const adopt = async (task: Task): Promise<void> => {
    const outcome = await recall(task, run.work, ledger.store);
    if (outcome) outcomes[task.id] = { ...outcome, reused: true };
  };
  const unknown = request.cache ? tasks.filter((task) => !outcomes[task.id] && !isNew(task)) : [];
  await pMap(unknown, adopt, { concurrency: SMALL_READS_AT_ONCE });
  const done = doneIn(log);
  return { tasks: tasks.length, done: done.length, reused: done.filter(({ reused }) => reused).length };
}

/** The logs that lead up to a batch. A range of a file is proved from the file's start, which may lie in one of them. */
export async function logsBefore(ledger: Ledger, stage: string, batch: number): Promise<StageLog[]> {
  const startsInsideFile = ({ tasks }: StageLog): boolean => !!tasks[0]?.scans.some(({ extents }) => extents[0]?.start);
  if (batch === 0 || !startsInsideFile(await ledger.log(stage, batch))) return [];
  return [...(await logsBefore(ledger, stage, batch - 1)), await ledger.log(stage, batch - 1)];
}

/** Gives the tasks that have failed all their chances again, for a redrive. */
export async function forgetFailures(ledger: Ledger): Promise<void> {
  for (const { id } of ledger.head.stages) {
    const batch = ledger.entry(id).batches.findIndex(({ seal }) => !seal);
    if (batch < 0) continue;
    const { outcomes, crashes } = await ledger.open(id, batch);
    for (const [task, { status }] of Object.entries(outcomes)) if (status === 'failed') delete outcomes[task];
    for (const [task, crash] of Object.entries(crashes)) if (crash.count >= MAX_CRASHES) delete crashes[task];
  }
}

/** The outcomes of a stage's tasks that are done, in order. */
export function doneIn({ tasks, outcomes }: StageLog): (DoneOutcome & { readonly reused?: true })[] {
  return tasks.map(({ id }) => outcomes[id]).filter((outcome) => outcome?.status === 'done');
}

/** What a stage's tasks have found in one table. */
export function readingsIn({ tasks, outcomes }: StageLog, table: string): Reading[] {
  return tasks.flatMap(({ id, scans }) =>
    scans.flatMap((scan, position) => {
      const report = outcomes[id]?.reports[position];
      return report && scan.settings.table === table ? { scan, report } : [];
    }),
  );
}
