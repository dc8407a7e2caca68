import { appendFileSync } from 'node:fs';
import { run } from 'fanjoin';
import { expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { linesOf, range } from '../support/rows.ts';
import { duck, manifestOf } from './support.ts';

const ROWS = 4000;

function shop() {
  const file = (at) => linesOf('day,n', ROWS / 4, (row) => `${row % 5},${at * (ROWS / 4) + row}`);
  const folder = folderWith(Object.fromEntries(range(4, (at) => [`sales/${at}.csv`, file(at)])));
  const path = `${folder}/out`;
  const runSql = async (sql, keys) => {
    const job = { sql, tables: { sales: `${folder}/sales` }, output: { path, partitionBy: ['day'] }, ...keys };
    const { receipt } = await run({ splitSize: '4KB', ...job }, { work: `${folder}/work` });
    return { stages: receipt.stages, parts: (await manifestOf(path)).files.map((part) => part.path) };
  };
  return { folder, path, runSql };
}

test('many tasks give one part for each small partition, and a rerun replaces only the one that changed', async () => {
  const { folder, path, runSql } = shop();
  const sql = 'SELECT day, n % 100 AS shop, sum(n) AS total FROM sales GROUP BY ALL';
  const first = await runSql(sql, { partitions: 4 });
  appendFileSync(`${folder}/sales/3.csv`, '2,7\n');
  const second = await runSql(sql, { partitions: 4 });

  expect(first.stages.at(-2).tasks).toBe(4);
  expect(second.stages[0].reused).toBeGreaterThan(0);
  expect(second.parts.map((part) => first.parts.includes(part))).toEqual([true, true, false, true, true]);
  expect(await duck(`SELECT sum(total)::INTEGER FROM '${path}/*/*.parquet'`)).toEqual([[(ROWS * (ROWS - 1)) / 2 + 7]]);
});

test('rows that are brought together keep the order that ORDER BY gave them', async () => {
  const { path, runSql } = shop();
  const { stages, parts } = await runSql('FROM sales ORDER BY n DESC', { partitions: 4, splitSize: '8KB' });

  expect(stages.at(-2).tasks).toBe(4);
  expect(parts).toHaveLength(5);
  for (const [day, part] of parts.entries()) {
    const numbers = await duck(`SELECT n::INTEGER FROM '${path}/${part}'`);
    expect(numbers.flat()).toEqual(range(ROWS / 5, (row) => ROWS - 5 + day - 5 * row));
  }
});
