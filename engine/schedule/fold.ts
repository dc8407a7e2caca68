import pMap from 'p-map';
import { type Outcome, objectsOf } from '../model/outcome.ts';
import { getJson } from '../store/json.ts';
import type { Store } from '../store/store.ts';
import { outcomePath } from '../task/turn.ts';
import { type RunState, spend } from './state.ts';

/** How many small objects the scheduler reads at once. */
export const SMALL_READS_AT_ONCE = 48;

/** Takes the last turn's outcomes into the checkpoint. A task that left none is simply still missing. */
export async function foldTurn(state: RunState, store: Store): Promise<void> {
  const { run, turn } = state;
  if (!turn) return;
  const outcomes = await pMap(
    turn.tasks,
    (_, item) => getJson<Outcome>(store, outcomePath({ run, turn: turn.id, item })),
    {
      concurrency: SMALL_READS_AT_ONCE,
    },
  );
  for (const [item, id] of turn.tasks.entries()) {
    const outcome = outcomes[item];
    if (outcome) fold(state, id, outcome);
  }
  forgetLost(state, outcomes);
  if (outcomes.includes(undefined)) state.halts++;
  state.turn = undefined;
}

export function fold(state: RunState, id: string, outcome: Outcome): void {
  spend(state, outcome.usage, outcome.milliseconds);
  if (outcome.status === 'crashed') {
    const earlier = state.crashes[id];
    const { status, message, lacking = earlier?.lacking } = outcome;
    state.crashes[id] = { status, message, lacking, count: (earlier?.count ?? 0) + 1 };
  } else if (outcome.status !== 'lost') {
    state.outcomes[id] = outcome;
  }
}

/** Makes the tasks whose data has gone count as missing again. */
export function forgetLost(state: RunState, outcomes: readonly (Outcome | undefined)[]): void {
  const lost = new Set(outcomes.flatMap((outcome) => (outcome?.status === 'lost' ? outcome.object : [])));
  if (lost.size === 0) return;
  for (const [id, outcome] of Object.entries(state.outcomes)) {
    if (objectsOf(outcome).some(({ name }) => lost.has(name))) delete state.outcomes[id];
  }
}
