import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { LOOPBACK_ONLY } from '../../../scripts/loopback.ts';

const ENVIRONMENTS = 2;

/** The variables that Lambda would set for a function, and nothing of the test's own but its temporary folder. */
export function lambdaVariables(config, endpoint) {
  return {
    ...LOOPBACK_ONLY,
    ...config.Environment.Variables,
    AWS_ENDPOINT_URL: endpoint,
    AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(config.MemorySize),
    _HANDLER: config.Handler,
    TMPDIR: process.env.TMPDIR,
  };
}

/**
 * Takes a queue's messages to its function in batches, as an event source mapping does. It gives a function that sends
 * one, and says once it is handled whether it failed.
 */
export function eventSource(target, { BatchSize }) {
  const waiting = [];
  let polling = Promise.resolve();
  const poll = async () => {
    const batch = waiting.splice(0, BatchSize);
    if (batch.length === 0) return;
    const Records = batch.map(({ body }, position) => ({ messageId: String(position), body }));
    const { result, error } = await target.invoke({ Records });
    const failed = result?.batchItemFailures.map(({ itemIdentifier }) => Number(itemIdentifier));
    for (const [position, { done }] of batch.entries()) done({ error: error ?? failed.includes(position) });
  };
  return (body) =>
    new Promise((done) => {
      waiting.push({ body, done });
      polling = polling.then(poll);
    });
}

/** Runs a deployed function's code in a few warm processes. */
export function lambdaFunction(config, folder, endpoint) {
  let log = '';
  const all = Array.from({ length: ENVIRONMENTS }, () => {
    const child = fork(fileURLToPath(new URL('environment.mjs', import.meta.url)), {
      cwd: folder,
      env: lambdaVariables(config, endpoint),
      execArgv: ['--no-experimental-require-module', '--no-experimental-detect-module'],
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log += text));
    return child;
  });
  const idle = [...all];
  const waiting = [];
  return {
    config,
    folder,
    endpoint,
    log: () => log,
    /** Gives `{ result }` or `{ error }`. */
    async invoke(event, timeoutSeconds = config.Timeout) {
      const child = idle.pop() ?? (await new Promise((resolve) => waiting.push(resolve)));
      child.send({ event, endsAt: Date.now() + timeoutSeconds * 1000 }, () => {});
      const [reply] = await once(child, 'message');
      if (waiting.length > 0) waiting.shift()(child);
      else idle.push(child);
      return reply;
    },
    stop() {
      for (const child of all) child.kill('SIGKILL');
    },
  };
}
