import { setTimeout as sleep } from 'node:timers/promises';

/** Looking takes at most a quarter of the time, however much there is to look at. */
const REST_FACTOR = 3;

/** Calls `look` again and again in the background, until the signal aborts. */
export function keepLooking(look: () => Promise<void>, intervalMs: number, signal: AbortSignal): void {
  const loop = async (): Promise<void> => {
    for (let rest = intervalMs; ; ) {
      await sleep(rest, undefined, { signal });
      const startedAt = performance.now();
      await look();
      rest = Math.max(intervalMs, REST_FACTOR * (performance.now() - startedAt));
    }
  };
  loop().catch((error) => {
    if (!signal.aborted) throw error;
  });
}
