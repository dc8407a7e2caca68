/** One line of JSON in the function's log. Give it names and figures, never a message that may quote rows. */
export function log(fields: Readonly<Record<string, unknown>>): void {
  // The runtime wraps what goes through `console`, which would hide metrics from CloudWatch.
  process.stdout.write(`${JSON.stringify(fields)}\n`);
}

/** A log line that CloudWatch also turns into metrics, by its embedded metric format. */
export function logMetrics(
  stateMachine: string,
  metrics: Readonly<Record<string, readonly [value: number, unit: 'Count' | 'Seconds' | 'Bytes' | 'None']>>,
  fields: Readonly<Record<string, unknown>>,
): void {
  const entries = Object.entries(metrics);
  const Metrics = entries.map(([Name, [, Unit]]) => ({ Name, Unit }));
  log({
    ...fields,
    StateMachine: stateMachine,
    ...Object.fromEntries(entries.map(([name, [value]]) => [name, value])),
    _aws: {
      Timestamp: Date.now(),
      CloudWatchMetrics: [{ Namespace: 'fanjoin', Dimensions: [['StateMachine']], Metrics }],
    },
  });
}
