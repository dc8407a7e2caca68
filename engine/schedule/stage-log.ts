import pMap from 'p-map';
import type { DoneOutcome, Outcome } from '../model/outcome.ts';
import type { Reading } from '../model/scan-report.ts';
import { getJson } from '../store/json.ts';
import { outcomePath } from '../task/turn.ts';
import { type StageLog, spend, type TurnItem } from './head.ts';
import type { Ledger } from './ledger.ts';

/** How many small objects the scheduler reads at once. */
export const SMALL_READS_AT_ONCE = 48;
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

export async function logOutcome(ledger: Ledger, { stage, task }: TurnItem, outcome: Outcome): Promise<void> {
  const { outcomes, crashes } = await ledger.open(stage);
  spend(ledger.head, outcome.usage, outcome.milliseconds);
  if (outcome.status === 'crashed') {
    const { status, message, lacking = crashes[task]?.lacking } = outcome;
    crashes[task] = { status, message, lacking, count: (crashes[task]?.count ?? 0) + 1 };
  } else if (outcome.status !== 'lost') outcomes[task] = outcome;
  else if (!ledger.head.lost.includes(outcome.object)) ledger.head.lost.push(outcome.object);
}

/** Gives the tasks that have failed all their chances again, for a redrive. */
export async function forgetFailures(ledger: Ledger): Promise<void> {
  for (const { id } of ledger.head.stages.filter(({ id }) => !ledger.entry(id).seal)) {
    const { outcomes, crashes } = await ledger.open(id);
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
