import { FanjoinError, known } from '../errors.ts';
import type { ReadContext } from '../formats/format.ts';
import type { Column } from '../model/column.ts';
import type { DoneOutcome } from '../model/outcome.ts';
import { allPieces } from '../model/piece.ts';
import type { StoredResult } from '../receipt/run-result.ts';
import { commitOutput } from '../sinks/index.ts';
import { putJson } from '../store/json.ts';
import { MissingObject } from '../store/store.ts';
import { dataPath, runPath } from '../store/work-area.ts';
import type { Delivery } from './job-plan.ts';
import type { RunState } from './state.ts';

/** The outcomes of the result's tasks that are done, in order. */
export function resultOutcomes(state: RunState): DoneOutcome[] {
  return outcomesOf(state, state.plan?.result.stage);
}

/** The job's counters, from one outcome per task, so that neither a retry nor reuse changes them. */
export function countersOf(state: RunState): Record<string, number> | undefined {
  const totals = new Map<string, number>();
  for (const { counters = {} } of state.stages.flatMap(({ id }) => outcomesOf(state, id))) {
    for (const [name, count] of Object.entries(counters)) totals.set(name, (totals.get(name) ?? 0) + count);
  }
  return totals.size > 0 ? Object.fromEntries([...totals].sort(([a], [b]) => (a < b ? -1 : 1))) : undefined;
}

/** Publishes each output's parts, and leaves word of where the result's rows are. */
export async function deliverResult(state: RunState, source: ReadContext): Promise<void> {
  const { run, destinations } = state;
  const plan = known(state.plan);
  for (const [position, delivery] of plan.outputs.entries()) {
    const parts = outcomesOf(state, delivery.stage)
      .flatMap(({ parts = [] }) => parts)
      .map(({ name, ...part }) => ({ ...part, path: dataPath(run.work, name) }));
    const change = { add: parts, columns: columnsOf(state, delivery) };
    const commit = await commitOutput(known(destinations[position]), change, source).catch((error: unknown) =>
      Promise.reject(explainLoss(error, run.work)),
    );
    state.superseded ||= commit === 'superseded';
  }
  const pieces = allPieces(resultOutcomes(state).flatMap(({ shuffle }) => shuffle ?? []));
  const result: StoredResult = { columns: columnsOf(state, plan.result), pieces };
  await putJson(source.store, runPath(run, 'result.json'), result);
}

function outcomesOf({ stages, outcomes }: RunState, stage: string | undefined): DoneOutcome[] {
  const tasks = stages.find(({ id }) => id === stage)?.tasks ?? [];
  return tasks.map((id) => outcomes[id]).filter((outcome) => outcome?.status === 'done');
}

function columnsOf(state: RunState, { stage, columns }: Delivery): readonly Column[] {
  return columns ?? outcomesOf(state, stage)[0]?.columns ?? [];
}

function explainLoss(error: unknown, work: string): unknown {
  if (!(error instanceof MissingObject) || !error.path.startsWith(dataPath(work, ''))) return error;
  return new FanjoinError('run', `A part of the result has gone from the work area, ${work}. Run the job again.`);
}
