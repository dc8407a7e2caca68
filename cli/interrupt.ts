import { removeScratch } from '../engine/duckdb/scratch.ts';

const LINGER_MS = 200;

let received: NodeJS.Signals | undefined;

/** Aborts on Ctrl-C or SIGTERM, so that the command can stop its workers and clear up. A second one ends it at once. */
export function interruptSignal(): AbortSignal {
  const interrupted = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    // The listener stays for now, because the lock library raises a signal again if it finds no other.
    process.on(name, function interrupt() {
      received = name;
      interrupted.abort();
      setImmediate(() => process.off(name, interrupt));
    });
  }
  return interrupted.signal;
}

/** Ends an interrupted command that abandoned work would keep alive. An ordinary exit would wait for DuckDB. */
export function leaveIfInterrupted(): void {
  if (received === undefined) return;
  setTimeout(() => {
    removeScratch();
    process.kill(process.pid, received);
  }, LINGER_MS).unref();
}
