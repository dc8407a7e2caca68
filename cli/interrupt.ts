/** Aborts on Ctrl-C or SIGTERM, so that the command can stop its workers and clear up. A second one ends it at once. */
export function interruptSignal(): AbortSignal {
  const interrupted = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    // The listener stays for now, because the lock library raises a signal again if it finds no other.
    process.on(name, function interrupt() {
      interrupted.abort();
      setImmediate(() => process.off(name, interrupt));
    });
  }
  return interrupted.signal;
}
