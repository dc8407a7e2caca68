import { basename } from 'node:path/posix';
import type { Progress, StageProgress } from '../model/receipt.ts';
import { getJson, putJson } from '../store/json.ts';
import type { Store } from '../store/store.ts';
import { type RunRef, runPath } from '../store/work-area.ts';
import { turnPath } from '../task/turn.ts';
import { sum } from '../units.ts';
import type { Head, TurnItem } from './head.ts';

/** Progress as a turn began, and which of its items count towards each stage. */
interface ProgressFile {
  readonly turn?: string;
  readonly stages: readonly (StageProgress & { readonly items: readonly number[] })[];
}

export async function writeProgress(head: Head, items: readonly TurnItem[], store: Store): Promise<void> {
  const stages = head.stages.map(({ id, kind, title }, position) => {
    const { shares = 0, batches = [] } = head.entries[id] ?? {};
    const total = (count: 'tasks' | 'done' | 'reused'): number => sum(batches, ({ counts }) => counts?.[count] ?? 0);
    const counts = { tasks: Math.max(shares, total('tasks')), done: total('done'), reused: total('reused') };
    const own = items.flatMap(({ stage }, item) => (stage === id ? item : []));
    return { number: position + 1, kind, title, ...counts, items: own };
  });
  await putJson(store, runPath(head.run, 'progress.json'), { turn: head.turn?.id, stages } satisfies ProgressFile);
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
