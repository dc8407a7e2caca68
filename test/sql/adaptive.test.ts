import { cpSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { explain, run } from 'fanjoin';
import { beforeEach, expect, test, vi } from 'vitest';
import { folderWith } from '../support/files.ts';
import { answerOf, expectSameAnswer, openReference } from './reference.ts';

// Real jobs over a few rows, under limits so small that they get the plans of a thousand times as many.
beforeEach(() => {
  vi.stubEnv('FANJOIN_PLAN_SHRINK', '2000');
  return () => vi.unstubAllEnvs();
});

const SALES = 24_000;
const folder = folderWith();
const reference = await openReference(`
  CREATE TABLE sales AS SELECT i AS id, 'b' || hash(i, 1) % 6000 AS buyer, (hash(i, 2) % 1000)::INTEGER AS part,
    (hash(i, 3) % 50)::INTEGER AS amount FROM range(${SALES}) t(i);
  CREATE TABLE buyers AS SELECT 'b' || i AS buyer, i % 80 AS age, 'name of ' || i AS name FROM range(6000) t(i);
  CREATE TABLE parts AS SELECT i::INTEGER AS part, 'c' || i % 50 AS color FROM range(1000) t(i)`);
const tables = {};
for (const name of await reference.tableNames()) {
  tables[name] = join(folder, name);
  mkdirSync(tables[name]);
  await reference.connection.run(`COPY ${name} TO '${join(tables[name], '1.parquet')}' (ROW_GROUP_SIZE 4096)`);
}

async function checkedRun(sql, settings = {}) {
  const job = { sql, tables, splitSize: '100KB', ...settings };
  const result = await run(job, { cache: false });
  expectSameAnswer(await answerOf(result), await reference.answer(sql));
  const reasons = (await explain(job)).stages.flatMap(({ stage }) => stage.reasons).join('\n');
  return { stages: result.receipt.stages, reasons };
}

test.each([
  "FROM parts JOIN (SELECT part, buyer, sum(amount) FROM sales GROUP BY ALL) USING (part) WHERE color = 'c7'",
  'SELECT name, (SELECT max(amount) FROM sales s WHERE s.buyer = b.buyer) AS most FROM buyers b WHERE age = 7',
  'SELECT name FROM buyers ANTI JOIN sales USING (buyer) WHERE age = 7',
  'SELECT name, id FROM buyers LEFT JOIN sales USING (buyer) WHERE age = 7',
  `FROM (SELECT *, rank() OVER (PARTITION BY part ORDER BY id) FROM (FROM sales UNION ALL FROM sales WHERE id < 99))
   SEMI JOIN (FROM parts WHERE color = 'c7') USING (part)`,
])("a small side's keys drop the other's rows before they move: %s", async (sql) => {
  const { stages, reasons } = await checkedRun(sql);
  expect(reasons).toMatch(/sales is filtered on (part|buyer) by the keys of/);
  for (const { rowsOut, title } of stages) expect(rowsOut, title).toBeLessThan(SALES / 20);
});

test.each([
  ['SELECT buyer, age, sum(amount) FROM sales JOIN buyers USING (buyer) GROUP BY ALL', 3],
  ['SELECT id, rank() OVER (PARTITION BY buyer ORDER BY id) FROM sales JOIN buyers USING (buyer)', 3],
  ['SELECT id, a.age, b.name FROM sales LEFT JOIN buyers a USING (buyer) LEFT JOIN buyers b USING (buyer)', 4],
  ['SELECT name, n FROM (SELECT buyer, count(*) AS n FROM sales GROUP BY 1) JOIN buyers USING (buyer)', 3],
])('rows that are spread by the key are not shuffled again: %s', async (sql, count) => {
  const { stages, reasons } = await checkedRun(sql, { strategy: 'shuffle', partitions: 3 });
  expect(reasons).toContain('Rows are already spread by buyer');
  expect(stages.filter(({ title }) => !title.includes('count the groups'))).toHaveLength(count);
});

test.each([
  ['hash(id) % 100000', false],
  ['id // 4', true],
])('a combiner is kept only if it removes much: %s', async (key, isKept) => {
  const { stages } = await checkedRun(`SELECT ${key} AS key, sum(amount) FROM sales GROUP BY 1`);
  expect(stages[0].title).toContain('count the groups');
  expect(stages[0].tasks).toBe(1);
  expect(stages.some(({ title }) => title.includes('combine'))).toBe(isKept);
});

test.each([
  ['partition folders', 'amount', 'age = 7', '(PARTITION_BY (amount), FORMAT parquet)'],
  [
    'row groups, by a few keys',
    'id',
    "name IN ('name of 9', 'name of 60')",
    '(PER_THREAD_OUTPUT, FORMAT parquet, ROW_GROUP_SIZE 2048)',
  ],
  ['row groups, by a range of keys', 'id', 'age < 40', '(PER_THREAD_OUTPUT, FORMAT parquet, ROW_GROUP_SIZE 2048)'],
])("a small side's keys skip %s", async (_, column, condition, options) => {
  const sales = join(folderWith(), 'sales');
  await reference.connection.run(`COPY sales TO '${sales}' ${options}`);
  const keys = `SELECT DISTINCT age * ${column === 'id' ? '4 + length(name) % 4 + hash(name)::HUGEINT % 9' : 1} AS key FROM buyers WHERE ${condition}`;
  const sql = `SELECT count(*), sum(part) FROM sales JOIN (SELECT key::BIGINT AS key FROM (${keys})) ON ${column} = key`;
  const { stages, reasons } = await checkedRun(sql, { tables: { ...tables, sales } });
  expect(reasons).toContain(`The parts of sales that have no wanted ${column} are skipped`);
  expect(stages.find(({ reads }) => reads.includes('sales')).rowsIn).toBeLessThan(SALES / 10);
});

test('what follows a tiny result is done by one task', async () => {
  const { stages } = await checkedRun(
    'SELECT n, count(*) FROM (SELECT amount, count(*) AS n FROM sales WHERE amount < 5 GROUP BY 1) GROUP BY 1 ORDER BY 1',
  );
  expect(stages).toHaveLength(2);
});

test("an upload to the filtered table redoes only the new file's mapper", async () => {
  const sql =
    "SELECT count(*) FROM parts JOIN (SELECT DISTINCT part, buyer FROM sales) USING (part) WHERE color = 'c7'";
  const sales = join(folderWith(), 'sales');
  cpSync(tables.sales, sales, { recursive: true });
  const [job, work] = [{ sql, tables: { ...tables, sales }, splitSize: '100KB' }, folderWith()];
  await run(job, { work });
  await reference.connection.run(`COPY (FROM sales LIMIT 200) TO '${join(sales, '2.parquet')}'`);
  const mappers = (await run(job, { work })).receipt.stages.find(({ reads }) => reads.includes('sales'));
  expect(mappers.tasks).toBeGreaterThan(2);
  expect(mappers.tasks - mappers.reused).toBe(1);
});

test('rows with no repeats to drop go straight to the shuffle', async () => {
  const { stages } = await checkedRun('SELECT amount, count(DISTINCT id) FROM sales GROUP BY 1');
  expect(stages[0].title).toContain('count the groups');
  expect(stages.some(({ title }) => title.includes('drop repeats'))).toBe(false);
});

const TOTALS = '(SELECT part, sum(amount) AS total FROM sales GROUP BY part)';

test.each([
  [`FROM ${TOTALS} WHERE total = (SELECT max(total) FROM ${TOTALS})`, 1],
  [`SELECT count(*) FROM ${TOTALS} a JOIN ${TOTALS} b USING (total)`, 1],
  [`SELECT count(*) FROM ${TOTALS} a JOIN ${TOTALS.replace('sum(amount)', 'sum(amount + 1)')} b USING (total)`, 2],
])('subqueries that say the same are computed once: %s', async (sql, scans) => {
  const { stages } = await checkedRun(sql);
  expect(
    stages.filter(({ reads, title }) => reads.includes('sales') && !title.includes('count the groups')),
  ).toHaveLength(scans);
});

test('subqueries that use chance are each computed', async () => {
  const draw = '(SELECT sum(amount * random()) FROM sales)';
  const result = await run({ sql: `SELECT ${draw} = ${draw} AS same`, tables, splitSize: '100KB' }, { cache: false });
  expect(await result.rows()).toEqual([{ same: false }]);
});

test("a column with a name like the planner's own keeps its values", async () => {
  const odd = join(folderWith(), 'odd.parquet');
  await reference.connection.run(
    `CREATE VIEW odd AS SELECT id AS "a#2", part AS "a#1" FROM sales; COPY odd TO '${odd}'`,
  );
  await checkedRun('SELECT "a#2" % 3, max("a#1"), max("a#2") FROM odd GROUP BY 1', { tables: { odd } });
  await reference.connection.run('DROP VIEW odd');
});

test.each([
  "SELECT s['line#1'] FROM (SELECT {'line#2': id, 'line#1': part} AS s FROM sales)",
  "SELECT to_json({'line#7': id})::VARCHAR AS line FROM sales",
  'SELECT max(from_json(\'{"a\\u00237": \' || id || \'}\', \'{"a\\u00237": "INTEGER"}\')) AS most FROM sales',
])('so does a member of a struct: %s', (sql) => checkedRun(sql));

test.each([
  ['a.amount = 1 AND b.amount IN (2, 3)', true],
  ['a.amount < 2 AND b.amount > 47', true],
  ['a.amount = 1 AND b.part = 2', false],
])('a shared CTE is computed only for the rows that some use wants: %s', async (condition, isNarrowed) => {
  const { stages } = await checkedRun(
    `WITH t AS (SELECT amount, part, count(*) AS n FROM sales GROUP BY ALL)
     SELECT sum(a.n * b.n) FROM t a JOIN t b USING (n) WHERE ${condition}`,
  );
  const mappers = stages.findLast(({ reads }) => reads.includes('sales'));
  expect(mappers.rowsOut < SALES / 10).toBe(isNarrowed);
});

test('a mapper that gets a large broadcast, and reads few columns, gets a larger split', async () => {
  const wide = join(folderWith(), 'wide.parquet');
  await reference.connection.run(
    `COPY (SELECT *, md5(id::VARCHAR) AS note FROM sales) TO '${wide}' (ROW_GROUP_SIZE 2048)`,
  );
  const mappersOf = async (limit) => {
    const sql = `SELECT sum(amount) FROM sales JOIN (SELECT DISTINCT part FROM parts WHERE part < ${limit}) USING (part)`;
    const { stages } = await checkedRun(sql, { tables: { ...tables, sales: wide }, splitSize: '64KB' });
    return stages.find(({ reads }) => reads.includes('sales')).tasks;
  };
  expect(await mappersOf(900)).toBeLessThan((await mappersOf(20)) / 2);
});
