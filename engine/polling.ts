import { setTimeout as sleep } from 'node:timers/promises';

export interface Pace {
  readonly intervalMs: number;
  /** The rest after a check is at least this many times as long as the check, however much there is to check. */
  readonly restFactor: number;
}

/** Calls `check` again and again, and resolves once the signal has aborted. */
export async function poll(check: () => Promise<void>, pace: Pace, signal: AbortSignal): Promise<void> {
  let restMs = pace.intervalMs;
  while (await sleep(restMs, true, { signal }).catch(() => false)) {
    const startedAt = performance.now();
    await check();
    restMs = Math.max(pace.intervalMs, pace.restFactor * (performance.now() - startedAt));
  }
}
