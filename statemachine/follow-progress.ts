import type { Progress } from '../engine/model/receipt.ts';
import { poll } from '../engine/polling.ts';
import { readProgress } from '../engine/schedule/index.ts';
import { createStore } from '../engine/store/index.ts';
import type { RunRef } from '../engine/store/work-area.ts';

/** Checking takes at most a twentieth of the time, however many tasks there are. */
const REST_FACTOR = 20;

/** Reports a run's progress whenever it changes. The function returned stops that, after one last check. */
export function followProgress(
  run: RunRef,
  intervalMs: number,
  onProgress: (progress: Progress) => void,
): () => Promise<void> {
  const store = createStore();
  const stopped = new AbortController();
  let reported: string | undefined;
  const check = async (): Promise<void> => {
    // Progress is a courtesy: the run itself reports a work area that cannot be read.
    const progress = await readProgress(run, store).catch(() => undefined);
    if (!progress || JSON.stringify(progress) === reported) return;
    reported = JSON.stringify(progress);
    onProgress(progress);
  };
  const following = poll(check, { intervalMs, restFactor: REST_FACTOR }, stopped.signal).then(check);
  // An error in `onProgress` surfaces when following stops.
  following.catch(() => {});
  return () => {
    stopped.abort();
    return following;
  };
}
