import { join } from 'node:path';
import { run } from 'fanjoin';
import { expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { answerOf, expectSameAnswer, openReference } from './reference.ts';

const folder = folderWith();
const reference = await openReference();
await reference.connection.run(`
  CREATE OR REPLACE TABLE visits AS SELECT i % 50 AS shop, if(i % 50 = 7, -1, hash(i) % (i % 50 * 150 + 1))::BIGINT AS person FROM range(1200000) t(i);
  CREATE OR REPLACE TABLE people AS SELECT i AS person, nullif('c' || i % 300, 'c3') AS city, 't' || if(i < 2000, 0, i) AS tag FROM range(6000) t(i);
  COPY visits TO '${join(folder, 'visits.csv')}'; COPY people TO '${join(folder, 'people.csv')}'`);
const tables = { visits: join(folder, 'visits.csv'), people: join(folder, 'people.csv') };

test.each([
  ['SELECT shop, count(DISTINCT city), count(*) FROM visits LEFT JOIN people USING (person) GROUP BY 1', true],
  [
    "SELECT count(DISTINCT city) FILTER (WHERE shop < 2) FROM visits JOIN people USING (person) WHERE city > 'c2'",
    true,
  ],
  [
    'SELECT shop % 3 AS part, count(DISTINCT city) FROM visits FULL JOIN people USING (person) GROUP BY ROLLUP (shop, part)',
  ],
  ["SELECT count(DISTINCT city) FROM visits JOIN people USING (person) WHERE city = 'none'"],
  // The value's table is on either side, and below other joins.
  ['SELECT shop, count(DISTINCT city) FROM people LEFT JOIN visits USING (person) GROUP BY 1', true],
  ['SELECT shop, count(DISTINCT city), min(city) FROM visits FULL JOIN people USING (person) GROUP BY 1', true],
  [
    `SELECT shop, count(DISTINCT a.city), count(b.tag) FROM visits LEFT JOIN people a USING (person)
     LEFT JOIN people b ON b.person = shop * 200 AND b.city <> a.city
     WHERE NOT EXISTS (FROM people c WHERE c.person = shop AND c.city = 'c5') GROUP BY 1`,
    true,
  ],
  // The sample shows one tag, and the dictionary 4,001.
  ['SELECT shop, count(DISTINCT tag) FROM visits JOIN people USING (person) GROUP BY 1', false],
])('%s', async (sql, hasBitmaps) => {
  const expected = await reference.answer(sql);
  for (const strategy of ['shuffle', 'broadcast']) {
    const result = await run({ sql, tables, strategy });
    expectSameAnswer(await answerOf(result), expected, { label: `${strategy}: ${sql}` });
    const titles = result.receipt.stages.map(({ title }) => title).join();
    if (hasBitmaps !== undefined) expect(titles).toMatch(/number the values/);
    if (hasBitmaps !== undefined) expect(titles.includes('drop repeats')).toBe(!hasBitmaps);
  }
});

test.each([
  ['visits JOIN bands ON shop BETWEEN low AND high JOIN tiers USING (tier)', { splitSize: '4MB' }],
  ['visits JOIN bands ON shop = low JOIN tiers USING (tier)', { strategy: 'broadcast' }],
])('the value comes from small tables that every task joins for itself: %s', async (from, settings) => {
  const sql = `SELECT count(DISTINCT name) AS names FROM ${from}`;
  const small = folderWith({
    'bands.csv': 'low,high,tier\n0,9,1\n10,29,2\n30,49,3\n70,80,4\n',
    'tiers.csv': 'tier,name\n1,bronze\n2,silver\n3,gold\n4,unreached\n',
  });
  const all = { visits: tables.visits, bands: join(small, 'bands.csv'), tiers: join(small, 'tiers.csv') };
  const result = await run({ sql, tables: all, ...settings });
  expect((await answerOf(result)).rows).toEqual([['3']]);
  expect(result.receipt.stages.map(({ title }) => title).join()).toMatch(/number the values/);
});
