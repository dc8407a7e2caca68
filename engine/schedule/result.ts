import type { Column } from '../duckdb/sql-text.ts';
import { publish } from '../publish/index.ts';
import { allPieces, type Piece } from '../shuffle/piece.ts';
import type { SourceContext } from '../source/index.ts';
import { putJson } from '../store/json.ts';
import type { DoneOutcome } from '../task/outcome.ts';
import { dataPath, runPath } from '../work-area.ts';
import type { RunState } from './state.ts';

/** `result.json`: where the caller finds the rows of a job that has no output. */
export interface StoredResult {
  readonly columns: readonly Column[];
  readonly pieces: readonly Piece[];
}

/** The outcomes of the result's tasks that are done, in order. */
export function resultOutcomes({ plan, stages, outcomes }: RunState): DoneOutcome[] {
  const tasks = stages.find(({ id }) => id === plan?.result.stage)?.tasks ?? [];
  return tasks.map((id) => outcomes[id]).filter((outcome) => outcome?.status === 'done');
}

/** Publishes the parts, or leaves word of where the rows are. */
export async function deliverResult(state: RunState, source: SourceContext): Promise<void> {
  const { run, destination } = state;
  const outcomes = resultOutcomes(state);
  const columns = state.plan?.result.columns ?? outcomes[0]?.columns ?? [];
  if (destination) {
    const parts = outcomes
      .flatMap(({ parts = [] }) => parts)
      .map(({ name, ...part }) => ({ ...part, path: dataPath(run.work, name) }));
    state.superseded = (await publish(destination, parts, columns, source)) === 'superseded';
  }
  const result: StoredResult = { columns, pieces: allPieces(outcomes.flatMap(({ shuffle }) => shuffle ?? [])) };
  await putJson(source.store, runPath(run, 'result.json'), result);
}
