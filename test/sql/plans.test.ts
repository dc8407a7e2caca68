import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from 'fanjoin';
import { describe, expect, test } from 'vitest';
import { openSession } from '../../engine/duckdb/session.ts';
import { auditedJoins, planQuery } from '../../engine/plan/index.ts';
import { GB } from '../../engine/units.ts';
import { folderWith } from '../support/files.ts';
import { answerOf, expectSameAnswer, openReference } from './reference.ts';

const session = await openSession();

/** A table known only by its summary. Columns are BIGINT, each with its number of distinct values if that is known. */
function table(name, rows, distinct) {
  const columns = Object.entries(distinct).map(([name, distinct]) => ({
    name,
    type: 'BIGINT',
    inferred: false,
    distinct,
  }));
  return [
    name,
    { kind: 'table', table: { name, columns, estimatedRows: rows, textBytes: rows * 10 * columns.length } },
  ];
}

function query(sql, { growth = 1, ...settings } = {}, sizes = {}) {
  const relations = Object.fromEntries([
    table('sales', 100e6 * growth, { id: undefined, buyer: undefined, seller: undefined, product: 1000, day: 365 }),
    table('buyers', 40e6, { buyer: undefined, country: undefined, age: 80 }),
    table('sellers', 1e6, { seller: undefined, country: undefined }),
    table('countries', 200, { country: undefined, area: undefined }),
  ]);
  const defaults = { strategy: 'auto', fanOut: false, taskBytes: GB, clock: '2030-01-01T00:00:00.000Z' };
  return { sql, params: {}, relations, sizes, settings: { ...defaults, ...settings } };
}
const plan = (...args) => planQuery(query(...args), session);
const reads = ({ stages }, name) => stages.flatMap(({ inputs }) => inputs).filter(({ from }) => from.table === name);
const ids = ({ stages }) => stages.map(({ id }) => id);

test('only the needed columns and rows are read and shuffled', async () => {
  const planned = await plan(
    'SELECT age FROM (FROM sales JOIN buyers USING (buyer)) WHERE day BETWEEN 1 AND 7 AND 5 > buyer',
    { strategy: 'shuffle' },
  );
  const comparisons = (name) =>
    reads(planned, name)[0].from.predicates.map(
      ({ columns, comparison }) => `${columns} ${comparison.operator} ${comparison.values}`,
    );
  expect(reads(planned, 'sales')[0].from.columns).toEqual(['buyer', 'day']);
  expect(comparisons('sales')).toEqual(['day >= (1)', 'day <= (7)', 'buyer < (5)']);
  expect(comparisons('buyers')).toEqual(['buyer < (5)']);
  expect(
    planned.stages
      .filter(({ buckets }) => buckets)
      .map(({ columns }) => columns.length)
      .sort(),
  ).toEqual([1, 2]);
});

test('small tables fuse into the mappers, with no shuffle', async () => {
  const { stages } = await plan(
    'SELECT id, area FROM countries JOIN sellers USING (country) JOIN sales USING (seller)',
  );
  expect(stages.map(({ inputs }) => inputs.map(({ spread }) => spread))).toEqual([
    ['split', 'whole'],
    ['split', 'whole'],
  ]);
  expect(stages.some(({ buckets }) => buckets)).toBe(false);
});

test('joins follow the keys, and put off one that multiplies rows', async () => {
  const { stages } = await plan(
    `SELECT count(*) FROM countries c, sellers s, buyers b, sales
     WHERE b.country = s.country AND s.country = c.country AND sales.seller = s.seller AND sales.buyer = b.buyer`,
    { strategy: 'shuffle' },
  );
  const titles = stages.map(({ title }) => title).join('\n');
  expect(titles).not.toContain('cross join');
  expect(titles).toMatch(/with buyers on .*buyer/);
});

test('a side that turns out small is broadcast, and its stage is kept', async () => {
  const sql = 'SELECT id FROM sales JOIN buyers USING (buyer) WHERE age <> 99';
  const before = await plan(sql);
  const [small, big] = before.stages;
  expect([before.awaits, big.after]).toEqual([[small.id], [small.id]]);
  expect(ids(await plan(sql, {}, { [small.id]: { rows: 39e6, bytes: 200e6 } }))).toEqual(ids(before));
  const after = await plan(sql, {}, { [small.id]: { rows: 10, bytes: 500 } });
  expect(ids(after)[0]).toBe(small.id);
  expect(after.stages[1].inputs.map(({ spread }) => spread)).toEqual(['split', 'whole']);
});

test('a side that turns out large is not broadcast, and its stage is kept', async () => {
  const sql = 'SELECT id FROM sales JOIN buyers USING (buyer) WHERE age = 99';
  const [small, big] = (await plan(sql)).stages;
  expect(big.inputs.map(({ spread }) => spread)).toEqual(['split', 'whole']);
  const after = await plan(sql, {}, { [small.id]: { rows: 39e6, bytes: 200e6 } });
  expect(ids(after)[0]).toBe(small.id);
  expect(after.stages.flatMap(({ inputs }) => inputs).map(({ spread }) => spread)).not.toContain('whole');
});

test('small tables reduce each other before they meet a large one, which is not shuffled', async () => {
  const { stages } = await plan(
    'SELECT id FROM sales JOIN buyers USING (buyer) JOIN countries USING (country) WHERE area = 1 AND age = 30',
  );
  expect(stages.map(({ title }) => title)).toEqual([
    'join buyers with countries on country',
    'join sales with buyers on buyer',
  ]);
  expect(stages.some(({ buckets }) => buckets)).toBe(false);
});

test("all of a table's dimensions are read in the first turn", async () => {
  const { stages } = await plan(
    'SELECT id, age FROM sales JOIN buyers USING (buyer) JOIN sellers USING (seller) WHERE age = 30',
  );
  expect(
    stages
      .slice(0, -1)
      .map(({ after, inputs }) => [after, inputs[0].from.table])
      .sort(),
  ).toEqual([
    [[], 'buyers'],
    [[], 'sellers'],
  ]);
});

test('each table tests its own part of an OR across tables', async () => {
  const planned = await plan(
    'SELECT id FROM sales JOIN buyers USING (buyer) WHERE (age = 1 AND day = 2) OR (age = 3 AND day = 4)',
  );
  for (const name of ['sales', 'buyers']) expect(reads(planned, name)[0].from.predicates).toHaveLength(1);
});

test.each([
  ['SELECT count(*) FROM sales JOIN buyers USING (buyer) JOIN sellers USING (seller)', true],
  ['SELECT count(*) FROM sales a JOIN sales b USING (product) JOIN sellers s ON s.seller = b.seller', false],
  ['SELECT count(*) FROM sales JOIN buyers ON age < product JOIN sellers USING (seller)', false],
])("the planner's order of joins is kept only if none multiplies rows: %s", async (sql, isKept) => {
  const { stages } = await plan(sql, { strategy: 'broadcast' });
  expect(stages.some(({ work }) => work.joinsAsWritten)).toBe(isKept);
});

test('DuckDB orders the joins of a stage whose tables all have statistics, if one is not inner', async () => {
  const base = query('SELECT count(*) FROM sales SEMI JOIN buyers USING (buyer) JOIN sellers USING (seller)', {
    strategy: 'broadcast',
  });
  for (const { table } of Object.values(base.relations)) table.hasStatistics = true;
  expect((await planQuery(base, session)).stages.some(({ work }) => work.joinsAsWritten)).toBe(false);
});

test('revoking a choice changes only the stages that stand on it', async () => {
  const sql = 'SELECT id, age FROM sales JOIN buyers USING (buyer) LEFT JOIN sellers USING (seller)';
  const before = await plan(sql);
  const choiceOf = (kind) => before.stages.at(-1).choices.find((choice) => choice.kind === kind).id;
  const shuffled = await plan(sql, { revoked: [choiceOf('broadcast')] });
  const bucketed = ({ stages }) => stages.filter(({ buckets }) => buckets);
  expect(ids(shuffled)).toEqual(expect.arrayContaining(bucketed(before).map(({ id }) => id)));
  expect(shuffled.stages.flatMap(({ choices }) => choices).map(({ kind }) => kind)).not.toContain('broadcast');
  const finer = await plan(sql, { revoked: [choiceOf('buckets')] });
  expect(bucketed(finer)[0].buckets).toBe(bucketed(before)[0].buckets * 16);
  expect(finer.stages.at(-1).choices.map(({ kind }) => kind)).toEqual(['broadcast']);
});

describe('the default plan', () => {
  const laptop = { machineBytes: 16 * GB };
  const COUNT = 'SELECT product, count(country) FROM sales LEFT JOIN sellers USING (seller) GROUP BY 1';
  const JOIN = 'SELECT id, age FROM sales JOIN buyers USING (buyer)';
  test.each([
    [COUNT, laptop, true, 'its mappers leave little'],
    [JOIN, laptop, false, 'it fits this machine'],
    [JOIN, { machineBytes: GB }, true, 'one task would need about'],
    [JOIN, {}, true, 'its work area is in S3'],
    [JOIN, { ...laptop, fanOut: true }, true, 'the job sets strategy'],
    ['SELECT count(*) FROM countries', {}, false, 'the input is tiny'],
  ])('%s with %o fans out: %s, because %s', async (sql, settings, fansOut, why) => {
    const { stages } = await plan(sql, settings);
    expect(stages.length > 1).toBe(fansOut);
    expect(stages.at(-1).reasons.join()).toContain(`${fansOut ? 'It fans out ' : ''}because ${why}`);
  });

  test.each([COUNT, JOIN])('keeps its stages when a table grows and time passes: %s', async (sql) => {
    expect(ids(await plan(sql, { growth: 1.01, clock: '2031-01-01T00:00:00.000Z' }))).toEqual(ids(await plan(sql)));
  });
});

test.each(['now()', 'current_date', 'random()', 'uuid()'])('%s makes the work volatile', async (value) => {
  expect((await plan(`SELECT id, ${value} FROM sales`)).stages.map(({ work }) => work.volatile)).toEqual([true]);
});

test("an earlier step's result is read as a table, once its size is known", async () => {
  const stage = { id: 'earlier', columns: [{ name: 'buyer', type: 'BIGINT' }], estimatedBytes: 1e12 };
  const base = query('SELECT id FROM sales SEMI JOIN chosen USING (buyer)');
  const relations = { ...base.relations, chosen: { kind: 'stage', stage } };
  const before = await planQuery({ ...base, relations }, session);
  expect(before.awaits).toContain('earlier');
  expect(before.stages.every(({ after }) => after.includes('earlier'))).toBe(true);
  const after = await planQuery({ ...base, relations, sizes: { earlier: { rows: 5, bytes: 90 } } }, session);
  expect(after.stages.some(({ buckets }) => buckets)).toBe(false);
});

test('the top rows of a Parquet file that is read in row groups', async () => {
  const reference = await openReference(
    "CREATE TABLE t AS SELECT i, hash(i) AS h, 'n' || i AS s FROM range(20000) AS r(i)",
  );
  const path = join(folderWith(), 't.parquet');
  await reference.connection.run(`COPY t TO '${path}' (ROW_GROUP_SIZE 2048)`);
  const sql = 'FROM t WHERE i > 5000 ORDER BY h LIMIT 3';
  const actual = await answerOf(await run({ sql, tables: { t: path }, splitSize: '64KB' }));
  expectSameAnswer(actual, await reference.answer(sql), { ordered: true });
});

test("each of a query's joins can be audited by more queries", async () => {
  const reference = await openReference(readFileSync(new URL('tables.sql', import.meta.url), 'utf8'));
  const relations = {};
  for (const name of await reference.tableNames()) {
    relations[name] = {
      kind: 'table',
      table: { name, columns: await reference.describe(name), estimatedRows: 9, textBytes: 99 },
    };
  }
  const on = "s.user_id = u.user_id AND u.state <> 'GA' AND s.sold > u.joined";
  const sql = `WITH s AS (FROM sales WHERE quantity > $least) SELECT count(*) FROM s LEFT JOIN users u ON ${on}, s AS again`;
  const base = { ...query(sql), relations, params: { least: 0 } };
  const [join, ...others] = await auditedJoins(base, session);
  expect([join, others]).toMatchObject([{ alias: 'u', kind: 'left', keys: [{ left: 'user_id', type: 'BIGINT' }] }, []]);
  const s = '(FROM sales WHERE quantity > 0) s';
  for (const [actual, expected] of [
    [join.leftKeys, `SELECT user_id AS k0 FROM ${s}`],
    [join.rightKeys, "SELECT user_id::BIGINT AS k0 FROM users WHERE state <> 'GA'"],
    [join.unmatchedKeys, `SELECT user_id AS k0 FROM ${s} ANTI JOIN users u ON ${on}`],
    [join.rows, `SELECT true AS joined FROM ${s} LEFT JOIN users u ON ${on}`],
  ]) {
    expectSameAnswer(await reference.answer(actual), await reference.answer(expected));
    const { stages } = await planQuery({ ...base, sql: actual, settings: { ...base.settings, fanOut: true } }, session);
    expect(stages.flatMap(({ reasons }) => reasons).join()).not.toContain('one task');
  }
});
