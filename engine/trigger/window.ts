/**
 * When the window that holds this moment closes. All changes in one window share one run, which lists its inputs only
 * after that. So the run sees each of them, whatever the order or the number of their events.
 */
export function windowEnd(now: number, windowMs: number): number {
  return (Math.floor(now / windowMs) + 1) * windowMs;
}
