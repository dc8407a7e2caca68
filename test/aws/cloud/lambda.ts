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
    async invoke(event) {
      const child = idle.pop() ?? (await new Promise((resolve) => waiting.push(resolve)));
      child.send(event, () => {});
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
