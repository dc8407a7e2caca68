import { AsyncLocalStorage } from 'node:async_hooks';

const signals = new AsyncLocalStorage<AbortSignal>();

/** Does work that has no process of its own to kill. Once the signal aborts, every query that it makes fails. */
export function stoppable<T>(signal: AbortSignal | undefined, work: () => T): T {
  return signal ? signals.run(signal, work) : work();
}

/** The signal of the work under way, if it can be stopped. */
export function stopSignal(): AbortSignal | undefined {
  return signals.getStore();
}
