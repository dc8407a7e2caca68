import { setTimeout as sleep } from 'node:timers/promises';
import type { Progress } from '../engine/model/receipt.ts';
import { readProgress } from '../engine/schedule/index.ts';
import { createStore } from '../engine/store/index.ts';
import type { RunRef } from '../engine/store/work-area.ts';

/** Looking takes at most a twentieth of the time, however many tasks there are. */
const REST_FACTOR = 20;

/** Reports a run's progress whenever it changes. The function returned stops that, after one last look. */
export function followProgress(
  run: RunRef,
  intervalMs: number,
  onProgress: (progress: Progress) => void,
): () => Promise<void> {
  const store = createStore();
  const stopped = new AbortController();
  let reported: string | undefined;
  const look = async (): Promise<void> => {
    // Progress is a courtesy: the run itself reports a work area that cannot be read.
    const progress = await readProgress(run, store).catch(() => undefined);
    if (!progress || JSON.stringify(progress) === reported) return;
    reported = JSON.stringify(progress);
    onProgress(progress);
  };
  const keepLooking = async (): Promise<void> => {
    let rest = intervalMs;
    while (!stopped.signal.aborted) {
      await sleep(rest, undefined, { signal: stopped.signal }).catch(() => {});
      const startedAt = performance.now();
      await look();
      rest = Math.max(intervalMs, REST_FACTOR * (performance.now() - startedAt));
    }
    await look();
  };
  const following = keepLooking();
  // An error in `onProgress` surfaces when following stops.
  following.catch(() => {});
  return () => {
    stopped.abort();
    return following;
  };
}
