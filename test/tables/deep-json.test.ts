import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { run } from 'fanjoin';
import { expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';

const objects = (levels) => `${'{"a":'.repeat(levels)}1${'}'.repeat(levels)}`;
const arrays = (levels) => `{"a":${'['.repeat(levels - 1)}1${']'.repeat(levels - 1)}}`;
const read = (name, content) => run({ sql: 'FROM t', tables: { t: join(folderWith({ [name]: content }), name) } });

test.each([
  ['t.jsonl', `{"a":null}\n${objects(501)}\n`],
  ['t.jsonl', `${arrays(100_000)}\n`],
  ['t.json', `[{"a":null},${objects(100_000)}]`],
])('%s that nests too deep is refused with the limit', async (name, content) => {
  await expect(read(name, content)).rejects.toMatchObject({
    exitStatus: 2,
    message: expect.stringMatching(/500 levels/),
  });
});

test.each([objects, arrays])('JSON at the limit is read whole', async (make) => {
  const result = await read('t.jsonl', `${make(500)}\n`);
  expect(await text(result.text('jsonl'))).toBe(`${make(500)}\n`);
});

test('a job file that nests too deep is refused', async () => {
  const folder = folderWith({ 'job.json': `{"sql":${'['.repeat(50_000)}${']'.repeat(50_000)}}` });
  await expect(run(join(folder, 'job.json'))).rejects.toMatchObject({
    exitStatus: 2,
    message: expect.stringMatching(/nests/),
  });
});
