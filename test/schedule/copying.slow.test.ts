import { readdirSync } from 'node:fs';
import { run } from 'fanjoin';
import { expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { linesOf, sortedLines } from '../support/rows.ts';

const LAMBDA = { kind: 'lambda', cores: 1, memoryBytes: 3008 << 20, concurrency: 2 };

test('on Lambda, tasks share out the copying of a result with very many parts', async () => {
  const folder = folderWith({ 't.csv': linesOf('id,v', 1100, (id) => `${id},x`) });
  const output = { path: `${folderWith()}/out/`, format: 'csv', partitionBy: ['id'] };
  let placedBeforePublish;
  const invoke = (call, proceed) => {
    if (call.handler === 'publish') placedBeforePublish = readdirSync(output.path);
    return proceed();
  };

  await run({ sql: 'FROM t', tables: { t: folder }, output }, { platform: LAMBDA, invoke });

  expect(placedBeforePublish.filter((name) => name.startsWith('id='))).toHaveLength(1100);
  expect(placedBeforePublish).not.toContain('_SUCCESS');
  expect(readdirSync(output.path)).toEqual(expect.arrayContaining(['_SUCCESS', '_manifest.json']));
  const read = await run({ sql: 'SELECT count(*), sum(id) FROM t', tables: { t: output.path } });
  expect(await sortedLines(read)).toEqual([`1100,${(1099 * 1100) / 2}`]);
});
