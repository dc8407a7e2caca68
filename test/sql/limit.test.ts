import { run } from 'fanjoin';
import { beforeEach, expect, test, vi } from 'vitest';
import { folderWith } from '../support/files.ts';
import { range } from '../support/rows.ts';
import { answerOf } from './reference.ts';

// The first attempt reads 2 KB, the second 32 KB, and the third all.
beforeEach(() => {
  vi.stubEnv('FANJOIN_PLAN_SHRINK', '4096');
  return () => vi.unstubAllEnvs();
});

const ROWS = 12_000;
const csv = (start, count) => `id,note\n${range(count, (row) => `${start + row},"two\nlines"\n`).join('')}`;
const layouts = {
  'one file': folderWith({ 'a.csv': csv(0, ROWS) }),
  'small files': folderWith(Object.fromEntries(range(200, (file) => [`${1000 + file}.csv`, csv(file * 60, 60)]))),
};
const rowsRead = ({ receipt }) => receipt.stages.flatMap(({ reads, rowsIn }) => (reads.includes('t') ? rowsIn : []));

test.each(Object.entries(layouts))('LIMIT gives the first rows of %s, and reads little more', async (_, t) => {
  for (const [rest, ids, most] of [
    ['LIMIT 3', [0, 1, 2], 300],
    ['WHERE id % 2 = 0 LIMIT 2 OFFSET 400', [800, 802], 3000],
    ['WHERE id IN (5, 11000, 11999) LIMIT 2', [5, 11_000], ROWS],
    ['WHERE id > 11997 LIMIT 5', [11_998, 11_999], ROWS],
  ]) {
    const result = await run({ sql: `SELECT id FROM t ${rest}`, tables: { t }, splitSize: '40KB' }, { cache: false });
    expect((await answerOf(result)).rows.flat().map(Number), rest).toEqual(ids);
    expect(Math.max(...rowsRead(result)), rest).toBeLessThanOrEqual(most);
  }
});

test('with default settings too', async () => {
  vi.unstubAllEnvs();
  const line = `${'x'.repeat(1000)}\n`;
  const t = folderWith({ 'a.csv': `id,note\n${range(20_000, (row) => `${row},${line}`).join('')}` });
  const result = await run({ sql: 'SELECT id FROM t LIMIT 3', tables: { t } }, { cache: false });
  expect((await answerOf(result)).rows.flat()).toEqual(['0', '1', '2']);
  expect(rowsRead(result)[0]).toBeLessThan(10_000);
});
