import { basename } from 'node:path/posix';
import type { Progress, StageProgress } from '../model/receipt.ts';
import { getJson, putJson } from '../store/json.ts';
import type { Store } from '../store/store.ts';
import { type RunRef, runPath } from '../store/work-area.ts';
import { turnPath } from '../task/turn.ts';
import type { RunState } from './state.ts';

/** Progress as a turn began, and which of its items count towards each stage. */
interface ProgressFile {
  readonly turn?: string;
  readonly stages: readonly (StageProgress & { readonly items: readonly number[] })[];
}

export async function writeProgress({ run, stages, outcomes, turn }: RunState, store: Store): Promise<void> {
  const itemOf = new Map(turn?.tasks.map((id, item) => [id, item]));
  const file: ProgressFile = {
    turn: turn?.id,
    stages: stages.map(({ kind, title, tasks }, position) => ({
      number: position + 1,
      kind,
      title,
      tasks: tasks.length,
      done: tasks.filter((id) => id in outcomes).length,
      reused: tasks.filter((id) => outcomes[id]?.reused).length,
      items: tasks.flatMap((id) => itemOf.get(id) ?? []),
    })),
  };
  await putJson(store, runPath(run, 'progress.json'), file);
}

/** How far a run has come, from its work area alone, so that any process can follow it. Undefined until it is planned. */
export async function readProgress(run: RunRef, store: Store): Promise<Progress | undefined> {
  const file = await getJson<ProgressFile>(store, runPath(run, 'progress.json'));
  if (!file) return undefined;
  const finished = new Set<number>();
  if (file.turn) {
    for await (const { path } of store.list(turnPath(run, file.turn, 'outcomes'))) finished.add(Number(basename(path)));
  }
  return {
    stages: file.stages.map(({ items, ...stage }) => ({
      ...stage,
      done: stage.done + items.filter((item) => finished.has(item)).length,
    })),
  };
}
