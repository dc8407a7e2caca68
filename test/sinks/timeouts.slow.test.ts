import { existsSync, readFileSync } from 'node:fs';
import { run } from 'fanjoin';
import { expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';

/** Runs a job in which one handler times out this often before it gets through. */
function runWithTimeouts(handler, timeouts, name) {
  const folder = folderWith({ 't.csv': 'n\n1\n2\n' });
  const output = `${folder}/out.csv`;
  let calls = 0;
  const invoke = (call, proceed) => {
    if (call.handler !== handler) return proceed();
    calls++;
    return calls > timeouts ? proceed() : Promise.reject(Object.assign(new Error('injected'), { name }));
  };
  const job = { sql: 'SELECT sum(n) AS total FROM t', tables: { t: `${folder}/t.csv` }, output };
  return { output, result: run(job, { work: `${folder}/work`, invoke }), calls: () => calls };
}

test.each(['Sandbox.Timedout', 'States.Timeout'])('Publish is tried again after each of 30 %s', async (name) => {
  const { output, result, calls } = runWithTimeouts('publish', 30, name);

  expect((await result).receipt.status).toBe('succeeded');
  expect(calls()).toBe(31);
  expect(readFileSync(output, 'utf8')).toBe('total\n3\n');
});

test.each([
  ['publish', 31],
  ['plan', 2],
])('%s that always times out is given up after %i tries', async (handler, tries) => {
  const { output, result, calls } = runWithTimeouts(handler, Infinity, 'Sandbox.Timedout');

  await expect(result).rejects.toMatchObject({ exitStatus: 1 });
  expect(calls()).toBe(tries);
  expect(existsSync(output)).toBe(false);
});
