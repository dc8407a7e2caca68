/** Aborts on Ctrl-C or SIGTERM, so that the command can stop its workers and clear up. A second one ends it at once. */
export function interruptSignal(): AbortSignal {
  const interrupted = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM'] as const) process.once(name, () => interrupted.abort());
  return interrupted.signal;
}
