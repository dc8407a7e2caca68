import { existsSync } from 'node:fs';
import { run } from 'fanjoin';
import { expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { sortedLines } from '../support/rows.ts';

test('a workbook from many tasks reads back as a table', async () => {
  const folder = folderWith({ 't.csv': 'code,amount,day\n007,1.25,2026-06-14\n=1+1,,2026-06-15\nx,3.75,\n' });
  const output = `${folder}/out.xlsx`;
  await run({ sql: 'FROM t', tables: { t: `${folder}/t.csv` }, splitSize: 16, output });

  const read = await run({ sql: 'FROM t', tables: { t: output } });

  expect(await sortedLines(read)).toEqual(['007,1.25,2026-06-14', '=1+1,,2026-06-15', 'x,3.75,']);
});

test.each([
  ['FROM range(1048576)', {}, 'more than the 1,048,575 rows'],
  ['SELECT n FROM t, range(524288)', { splitSize: 2 }, 'more than the 1,048,575 rows'],
  [`SELECT repeat('😀', 16384) AS note`, {}, 'The column note has a value of more than the 32,767'],
  ['SELECT 1', { output: { path: 'out/', format: 'xlsx' } }, 'xlsx is one file'],
  ['SELECT 1', { output: { path: 'out.xlsx.gz' } }, 'compressed already'],
  ['SELECT 1', { output: { path: 'out.csv', format: 'xlsx' } }, 'its name says csv'],
])('%s with %j is refused', async (sql, { output = { path: 'out.xlsx' }, ...keys }, message) => {
  const folder = folderWith({ 't.csv': 'n\n1\n2\n' });
  const path = `${folder}/${output.path}`;

  const running = run({ sql, tables: { t: `${folder}/t.csv` }, output: { ...output, path }, ...keys });

  await expect(running).rejects.toMatchObject({ exitStatus: 2, message: expect.stringContaining(message) });
  expect(existsSync(path)).toBe(false);
});
