import { run } from 'fanjoin';
import { expect, test } from 'vitest';
import { answerOf, expectSameAnswer, openReference } from './reference.ts';

const ROWS = 1_200_000;
const reference = await openReference(`
  CREATE TABLE facts AS
  SELECT i AS id, if(i % 5 < 3, 7, i % 5000) AS hot, if(i % 5 < 2, NULL, i % 5000) AS sparse, i % 2 AS half
  FROM range(${ROWS}) AS t(i);
  CREATE TABLE keys AS SELECT i AS key, 'g' || i % 10 AS label FROM range(3, 6000) AS t(i)`);
const tables = await reference.toFiles();

test.each([
  'SELECT key, count(*), sum(id) FROM keys JOIN facts ON hot = key GROUP BY key',
  'SELECT hot, count(label), sum(id) FROM facts LEFT JOIN keys ON hot = key GROUP BY hot',
  'SELECT hot, key, count(*), sum(id) FROM keys FULL JOIN facts ON hot = key GROUP BY ALL',
  'SELECT label, count(*) FROM keys WHERE key IN (SELECT hot FROM facts) GROUP BY 1',
  'SELECT sparse, count(*), sum(id) FROM facts LEFT JOIN keys ON sparse = key GROUP BY sparse',
  'SELECT label, count(*), sum(id) FROM facts FULL JOIN keys ON sparse = key GROUP BY label',
  'SELECT count(DISTINCT id) FROM facts',
  'SELECT half, count(DISTINCT id), count(*) FROM facts GROUP BY half',
  'SELECT hot, count(DISTINCT id) FROM facts GROUP BY hot',
  'SELECT hot FROM facts ORDER BY hot DESC',
])('no task reads more than half of the rows: %s', async (sql) => {
  const result = await run({ sql, tables, strategy: 'shuffle', partitions: 8, splitSize: '2MB' }, { cache: false });
  const [actual, expected] = [await answerOf(result), await reference.answer(sql)];
  if (sql.includes('ORDER BY')) expect(actual.rows.join() === expected.rows.join()).toBe(true);
  else expectSameAnswer(actual, expected);
  for (const stage of result.receipt.stages) expect(stage.largestTaskRowsIn, stage.title).toBeLessThan(ROWS / 2);
});
