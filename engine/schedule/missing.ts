import { causeOf } from '../duckdb/errors.ts';
import { type Failure, FanjoinError } from '../errors.ts';
import { hasGuessedType } from '../model/scan.ts';
import { type Task, tableInputs } from '../model/task.ts';
import type { RunState } from './state.ts';

/** A stage's tasks that are still to run. If one has failed, only those that could excuse it, or else it throws. */
export function missingOf<T extends Task>(tasks: readonly T[], { outcomes }: RunState): T[] {
  const missing = tasks.filter(({ id }) => !outcomes[id]);
  for (const [position, task] of tasks.entries()) {
    const outcome = outcomes[task.id];
    if (outcome?.status !== 'failed') continue;
    const witnesses = mayBeMistyped(task, outcome.failure) ? tasks : tasks.slice(0, position);
    const awaited = outcome.reports.length > 0 ? witnesses.filter(({ id }) => !outcomes[id]) : [];
    if (awaited.length > 0) return awaited;
    throw new FanjoinError(outcome.failure.kind, outcome.failure.message);
  }
  if (missing.length === 0 && tasks.some(({ id }) => outcomes[id]?.status === 'void')) {
    throw new FanjoinError('run', 'A mapper refused its split, yet gave no reason. This is a fault in fanjoin.');
  }
  return missing;
}

/** An earlier split may show that a task started inside quotes, but any split may show that a type was too narrow. */
function mayBeMistyped({ spec }: Task, { message }: Failure): boolean {
  return causeOf(message) === 'types' && tableInputs(spec).some(({ scan }) => hasGuessedType(scan));
}
