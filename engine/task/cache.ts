import { type Outcome, objectsOf } from '../model/outcome.ts';
import type { Task } from '../model/task.ts';
import { getJson, putJson } from '../store/json.ts';
import type { Store } from '../store/store.ts';
import { cachePath, dataPath, WORK_LIFETIME_DAYS } from '../store/work-area.ts';

/** Data is adopted only while it has two days left, which outlasts any run. */
const ADOPTABLE_MS = (WORK_LIFETIME_DAYS - 2) * 24 * 60 * 60 * 1000;

/** Offers an outcome to later runs. A wrong guess is worth keeping too, since it spares them making it again. */
export async function remember({ id, spec }: Task, outcome: Outcome, work: string, store: Store): Promise<void> {
  const repeatable = spec.salt === undefined && (outcome.status === 'done' || outcome.status === 'void');
  if (repeatable) await putJson(store, cachePath(work, id), outcome);
}

/** An earlier run's outcome for this task, if its data is whole and will outlive this run. */
export async function recall({ id, spec }: Task, work: string, store: Store): Promise<Outcome | undefined> {
  if (spec.salt !== undefined) return undefined;
  const outcome = await getJson<Outcome>(store, cachePath(work, id)).catch(ignoreTornEntry);
  if (!outcome || Date.now() - outcome.startedAt > ADOPTABLE_MS) return undefined;
  for (const { name, bytes } of objectsOf(outcome)) {
    if ((await store.head(dataPath(work, name)))?.bytes !== bytes) return undefined;
  }
  return outcome;
}

function ignoreTornEntry(error: unknown): undefined {
  if (!(error instanceof SyntaxError)) throw error;
}
