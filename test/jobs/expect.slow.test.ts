import { join } from 'node:path';
import { run } from 'fanjoin';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { sortedLines } from '../support/rows.ts';

const SPREAD = { strategy: 'shuffle', splitSize: '40B', partitions: 2 };
const HOLDS = { u: { relationship: 'many-to-one', maxUnmatched: '100%' } };
const csv = (header, rows) => `${[header, ...rows.map((row) => row.join(','))].join('\n')}\n`;

function tablesOf(sales, users) {
  const folder = folderWith({ 'sales.csv': csv('day,user', sales), 'users.csv': csv('user,age', users) });
  return {
    sales: { path: join(folder, 'sales.csv'), types: { day: 'INTEGER', user: 'INTEGER' } },
    users: { path: join(folder, 'users.csv'), types: { user: 'INTEGER', age: 'INTEGER' } },
  };
}

/** Each with the left rows that it is about. Most give DuckDB a reason to leave rows of the join unread. */
const QUERIES = [
  ['SELECT count(*) FROM sales s @ users u USING (user)', () => true],
  [
    'SELECT day, sum(age) FROM sales s @ users u USING (user) WHERE day = 1 GROUP BY 1 ORDER BY 1 LIMIT 1',
    (day) => day === 1,
  ],
  ['FROM sales s @ users u USING (user) WHERE age = 1 AND day = age', () => true],
  ['FROM sales s @ users u USING (user) WHERE age > 5 AND age < 3', () => true],
  ['FROM sales s @ users u USING (user) WHERE age IS NULL AND day > 0', (day) => day > 0],
  ['SELECT day FROM sales s @ users u USING (user) ORDER BY day LIMIT 1', () => true],
  ['SELECT day FROM sales s @ users u USING (user) LEFT JOIN users v ON v.user = day WHERE v.age = 9', () => true],
  ['SELECT day FROM sales s @ users u USING (user) JOIN users v ON v.user = day AND v.age = 1', () => true],
  ['SELECT count(DISTINCT age), count(DISTINCT day) FROM sales s @ users u USING (user)', () => true],
];

test("expect's counts agree with counting by loops, and it changes no result", async () => {
  const sales = fc.array(fc.tuple(fc.nat(2), fc.option(fc.nat(4))), { minLength: 5, maxLength: 14 });
  const users = fc.uniqueArray(fc.tuple(fc.nat(4), fc.nat(2)), { selector: ([user]) => user, maxLength: 4 });
  const samples = fc.sample(fc.tuple(sales, users), { seed: 7, numRuns: 2 * QUERIES.length });
  for (const [index, [left, right]] of samples.entries()) {
    const [template, isWanted] = QUERIES[index >> 1];
    const kind = index % 2 ? 'JOIN' : 'LEFT JOIN';
    const job = { sql: template.replace('@', kind), tables: tablesOf(left, right) };
    const wanted = left.filter(([day]) => isWanted(day));
    const unmatched = wanted.filter(([, user]) => !right.some(([other]) => other === user));

    const result = await run({ ...job, expect: HOLDS });

    expect(result.receipt.joins.u, job.sql).toMatchObject({
      leftRows: wanted.length,
      unmatched: unmatched.length,
      nullKeys: wanted.filter(([, user]) => user === null).length,
      rowsOut: wanted.length - (kind === 'JOIN' ? unmatched.length : 0),
    });
    expect(await sortedLines(result), job.sql).toEqual(await sortedLines(await run(job)));
  }
});

describe.each([{}, SPREAD])('with %j', (settings) => {
  const sales = Array.from({ length: 20 }, (_, n) => [n % 2, n === 0 ? null : n % 5]);
  const users = [0, 1, 2, 3].map((user) => [user, 30]);
  const sql = 'SELECT age, count(*) AS n FROM sales JOIN users u USING (user) GROUP BY 1';

  test("an expect that holds reads the left side only in the job's own stages", async () => {
    const job = { sql, tables: tablesOf(sales, users), ...settings };
    const [plain, checked] = [await run(job), await run({ ...job, expect: HOLDS })];

    expect(await checked.rows()).toEqual([{ age: 30, n: 15n }]);
    expect(checked.receipt.joins.u).toMatchObject({ leftRows: 20, unmatched: 5, nullKeys: 1, rowsOut: 15 });
    expect(checked.receipt.stages.filter(({ reads }) => reads.includes('sales'))).toHaveLength(1);
    expect(checked.receipt.stages.length).toBeLessThanOrEqual(plain.receipt.stages.length + 2);
  });
});

test('a duplicate that is allowed does not count its left rows twice', async () => {
  const tables = tablesOf(
    [
      [0, 1],
      [0, 2],
    ],
    [
      [1, 30],
      [1, 31],
      [1, 32],
    ],
  );
  const refusal = run({
    sql: 'FROM sales LEFT JOIN users u USING (user)',
    tables,
    expect: { u: { maxUnmatched: '30%' } },
  });
  await expect(refusal).rejects.toThrow('1 of 2 left rows (50%)');
});
