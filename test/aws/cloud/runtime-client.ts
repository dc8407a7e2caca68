import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { vi } from 'vitest';
import { folderWith } from '../../support/files.ts';
import { findProgram, hasProgram } from '../../support/needs.ts';
import { serve } from './gateway.ts';
import { lambdaVariables } from './lambda.ts';

export const hasRuntimeClient =
  hasProgram('aws-lambda-rie', 'micromamba install -c conda-forge aws-lambda-runtime-interface-emulator') &&
  hasProgram('aws-lambda-ric', 'npm install --global aws-lambda-ric@4, with Node 24');

const NOBODY = 65_534;

async function freeAddress() {
  const { port, stop } = await serve(() => {});
  stop();
  return `127.0.0.1:${port}`;
}

/** Runs a function under AWS's emulator and runtime client: its folder read-only, no HOME, and a dirty /tmp. */
export async function underRuntimeClient({ config, folder, endpoint }) {
  // A global package is in <prefix>/lib/node_modules, and was built for <prefix>/bin/node.
  const client = realpathSync(findProgram('aws-lambda-ric'));
  const node = join(dirname(client), '../../../bin/node');
  const scratch = folderWith();
  const leftover = `fanjoin-scratch-${2 ** 22 + 1}-killed`;
  mkdirSync(join(scratch, leftover));
  writeFileSync(join(scratch, leftover, 'rows'), 'left by a process that timed out');
  for (const path of [scratch, join(scratch, leftover)]) chmodSync(path, 0o777);
  for (const path of [tmpdir(), dirname(folder)]) chmodSync(path, 0o711);
  chmodSync(folder, 0o555);

  const address = await freeAddress();
  const addresses = ['--runtime-interface-emulator-address', address, '--runtime-api-address', await freeAddress()];
  const flags = ['--no-experimental-require-module', '--no-experimental-detect-module'];
  const emulator = spawn(findProgram('aws-lambda-rie'), [...addresses, node, ...flags, client, config.Handler], {
    cwd: folder,
    env: { ...lambdaVariables(config, endpoint), HOME: undefined, TMPDIR: scratch, LAMBDA_TASK_ROOT: folder },
    detached: true,
    // Nothing is read-only to root.
    ...(process.getuid() === 0 && { uid: NOBODY, gid: NOBODY }),
  });
  let log = '';
  for (const stream of [emulator.stdout, emulator.stderr]) stream.on('data', (text) => (log += text));
  await vi.waitFor(() => fetch(`http://${address}`), { timeout: 30_000 });

  const send = async (event) => {
    const url = `http://${address}/2015-03-31/functions/function/invocations`;
    const reply = await (await fetch(url, { method: 'POST', body: JSON.stringify(event) })).json();
    return reply?.errorType ? { error: reply } : { result: reply };
  };
  let last = Promise.resolve();
  return {
    log: () => log,
    leftovers: () => readdirSync(scratch).filter((name) => name === leftover),
    /** One at a time, as an environment takes them. */
    invoke: (event) => (last = last.then(() => send(event))),
    async stop() {
      process.kill(-emulator.pid, 'SIGKILL');
      await once(emulator, 'close');
      chmodSync(folder, 0o755);
    },
  };
}
