import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { run } from 'fanjoin';
import { expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { linesOf } from '../support/rows.ts';

const AWS = { payloadBytes: 256 * 1024, openFiles: 1024 };

test("a job of over 10,000 tasks stays within AWS's limits on payloads and open files", {
  timeout: 600_000,
}, async () => {
  const folder = folderWith({ 't.csv': linesOf('number', 1500, (row) => 100_000 + row) });
  const job = { sql: 'SELECT count(*), sum(number) FROM t', tables: { t: `${folder}/t.csv` }, splitSize: '1B' };
  const script = `ulimit -n ${AWS.openFiles}; exec "$0" test/schedule/large-run.mjs "$1"`;

  const { stdout } = await promisify(execFile)('bash', ['-c', script, process.execPath, JSON.stringify(job)]);

  const { rows, tasks, turns, largestPayload } = JSON.parse(stdout);
  expect(rows).toEqual([['1500', String(1500 * 100_000 + (1500 * 1499) / 2)]]);
  expect(tasks[0]).toBe(10_507);
  expect(turns[0]).toBe(10_000);
  expect(largestPayload).toBeLessThan(AWS.payloadBytes / 2);
});

test('more splits than a stage may have are refused before any runs', async () => {
  const folder = folderWith({ 't.csv': linesOf('number', 40_000, (row) => 100_000 + row) });
  const refusal = run({ sql: 'FROM t', tables: { t: `${folder}/t.csv` }, splitSize: '1B' });
  await expect(refusal).rejects.toMatchObject({
    exitStatus: 2,
    message: expect.stringContaining('at most 200,000 tasks: raise splitSize'),
  });
});
