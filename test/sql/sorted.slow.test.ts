import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { explain, run } from 'fanjoin';
import { beforeEach, expect, test, vi } from 'vitest';
import { folderWith } from '../support/files.ts';
import { range } from '../support/rows.ts';
import { seeded } from './random.ts';
import { answerOf, expectSameAnswer, openReference } from './reference.ts';

// Tables of a few thousand rows get the plans of those of hundreds of millions.
beforeEach(() => {
  vi.stubEnv('FANJOIN_PLAN_SHRINK', '50000');
  return () => vi.unstubAllEnvs();
});

const SEEDS = Number(process.env.FANJOIN_SORTED_SEEDS ?? 28);
const ORDERS = 3000;
const reference = await openReference();

/** Makes a table of the reference's, and its rows in this order as so many files. */
async function store(name, rows, { files = 12, order = 'id' } = {}) {
  const folder = join(folderWith(), name);
  mkdirSync(folder);
  await reference.connection.run(`CREATE OR REPLACE TABLE ${name} AS FROM (${rows}) ORDER BY ${order}`);
  for (let file = 0; file < files; file++) {
    const own = `FROM ${name} WHERE rowid * ${files} // (SELECT count(*) FROM ${name}) = ${file}`;
    await reference.connection.run(`COPY (${own}) TO '${join(folder, `${file}.parquet`)}' (ROW_GROUP_SIZE 2048)`);
  }
  return folder;
}

async function upload(name, folder, rows) {
  await reference.connection.run(`COPY (${rows}) TO '${join(folder, 'new.parquet')}'; INSERT INTO ${name} ${rows}`);
}

const orders = (key = 'i') => `SELECT ${key} AS id, (hash(i) % 7)::INTEGER AS shop FROM range(${ORDERS}) t(i)`;
const items = (key = 'i') =>
  `SELECT ${key} AS id, n AS item, (hash(n) % 90)::INTEGER AS price
   FROM (SELECT n, 100 + (hash(n, 1) % ${ORDERS})::BIGINT AS i FROM range(${4 * ORDERS}) t(n))`;
const shop = async (layout) => ({
  orders: await store('orders', orders(), layout),
  items: await store('items', items(), layout),
});

async function checkedRun(sql, tables, options = { cache: false }, splitSize = '24KB') {
  const result = await run({ sql, tables, splitSize }, options);
  expectSameAnswer(await answerOf(result), await reference.answer(sql), { label: sql });
  return result.receipt.stages;
}

const isShuffle = ({ partitionBytes }) => partitionBytes !== undefined;
const REVENUE = 'SELECT shop, sum(price) FROM items JOIN orders USING (id) GROUP BY shop';
const IN_PLACE = [
  'SELECT item, shop FROM items JOIN orders USING (id)',
  'SELECT o.id, i.id, item FROM orders o LEFT JOIN items i ON o.id = i.id AND price > shop',
  'SELECT o.id, i.id, item FROM orders o FULL JOIN items i ON o.id = i.id',
  'SELECT item, shop FROM items i JOIN orders o ON o.id IS NOT DISTINCT FROM i.id',
  'FROM orders o WHERE NOT EXISTS (FROM items i WHERE i.id = o.id AND price > 30)',
  'SELECT id, median(price) FROM items GROUP BY id',
  'SELECT item, rank() OVER (PARTITION BY id ORDER BY item) FROM items',
  'SELECT shop, total FROM orders JOIN (SELECT id, sum(price) AS total FROM items GROUP BY id) USING (id)',
];
/** Their groups are of a key that a join or a grouping set has padded with NULL, which is then in every range. */
const PADDED = [
  'SELECT i.id, median(shop) FROM orders o LEFT JOIN items i ON o.id = i.id AND price > 60 GROUP BY i.id',
  'SELECT o.id, median(price) FROM orders o FULL JOIN items i ON o.id = i.id AND price > 60 GROUP BY o.id',
  `SELECT b, median(n) FROM (
     SELECT o.id AS a, i.id AS b, median(price) AS n FROM orders o JOIN items i ON o.id = i.id
     GROUP BY GROUPING SETS ((a), (a, b))) GROUP BY b`,
];

test('sorted files are joined and grouped with no shuffle', async () => {
  const tables = await shop();
  for (const sql of IN_PLACE) {
    const stages = await checkedRun(sql, tables);
    expect(stages, sql).toHaveLength(1);
    expect(stages[0].tasks, sql).toBeGreaterThan(2);
  }
  for (const sql of PADDED) await checkedRun(sql, tables);
  const { stages } = await explain({ sql: REVENUE, tables, splitSize: '24KB' });
  expect(stages[0].stage.reasons).toContain(
    'items is sorted by id, so each task reads one range of that, with no shuffle.',
  );
});

const KEYS = [
  ['i::INTEGER', '(i::BIGINT)'],
  ['i - 1500', 'i - 1500'],
  ['9007199254740000 + i', '9007199254740000 + i'],
  ['(i / 4)::DECIMAL(9, 2)', '(i / 4)::DECIMAL(9, 2)'],
  ["DATE '2020-01-01' + i::INTEGER", "DATE '2020-01-01' + i::INTEGER"],
  ["TIMESTAMP '2020-01-01' + to_microseconds(i * 1001)", "TIMESTAMP '2020-01-01' + to_microseconds(i * 1001)"],
  ["printf('o''é%05d', i)", "printf('o''é%05d', i)"],
];

test.each(range(SEEDS, Number))('whatever the keys and the files, the answer is the same: seed %i', async (seed) => {
  const random = seeded(seed);
  const keys = KEYS[seed % KEYS.length].map((key) => (random.chance(50) ? `if(i % 200 = 0, NULL, ${key})` : key));
  const layout = () => ({
    files: random.pick([1, 5, 14]),
    order: random.pick(['id', 'id', 'id DESC', 'id NULLS FIRST', 'rank() OVER (ORDER BY id) + hash(id) % 300']),
  });
  const tables = {
    orders: await store('orders', orders(keys[0]), layout()),
    items: await store('items', items(keys[1]), layout()),
  };
  const stray = random.pick([undefined, 'orders', 'items']);
  if (stray) await upload(stray, tables[stray], `FROM ${stray} WHERE hash(id, 5) % 40 = 0`);
  const queries = range(2, () => random.pick([...IN_PLACE.slice(0, 6), ...PADDED, REVENUE]));
  for (const sql of queries) await checkedRun(sql, tables, { cache: false }, random.pick(['4KB', '24KB']));
});

test('NULL keys that a join drops, and a file with narrower keys, still leave it with no shuffle', async () => {
  const key = 'if(i % 100 = 0, NULL, i)';
  const tables = {
    orders: await store('orders', orders(key), { order: 'coalesce(id, shop * 400)' }),
    items: await store('items', items(key), { order: 'coalesce(id, item // 4)' }),
  };
  await upload('orders', tables.orders, `SELECT (${ORDERS} + range)::INTEGER AS id, 1 AS shop FROM range(50)`);
  expect(await checkedRun(IN_PLACE[0], tables, { cache: false }, '8KB')).toHaveLength(1);
});

test('files that only seem sorted are shuffled after all', async () => {
  // The sample of twelve files has none of those that are added.
  const tables = await shop({ files: 40 });
  for (const name of ['1', '2', '20', '21']) {
    const rows = `FROM items WHERE hash(item, ${name}) % 4 = 0`;
    await reference.connection.run(
      `COPY (${rows}) TO '${join(tables.items, `${name}a.parquet`)}'; INSERT INTO items ${rows}`,
    );
  }
  const sql = 'SELECT id, median(price) FROM items GROUP BY id';
  expect((await checkedRun(sql, tables)).some(isShuffle)).toBe(true);
  const { stages } = await explain({ sql, tables, splitSize: '24KB' });
  expect(stages[0].stage.reasons.join()).toContain('items is not read in ranges of id');
});

test.each([
  ['the latest keys', `SELECT ${ORDERS + 100} + range AS id, range AS item, 1 AS price FROM range(50)`],
  ['keys from all over', 'FROM items WHERE item % 100 = 0'],
])('after an upload with %s, the other ranges are reused', async (_, rows) => {
  const [tables, work] = [await shop({ files: 30 }), folderWith()];
  const [before] = await checkedRun(REVENUE, tables, { work });
  await upload('items', tables.items, rows);
  const [after] = await checkedRun(REVENUE, tables, { work });
  expect(before.reads).toEqual(['items', 'orders']);
  expect(before.tasks).toBeGreaterThan(4);
  expect(after.reused).toBeGreaterThanOrEqual(before.tasks - 1);
});

test('no task is started for a split of a sorted file that has no wanted row', async () => {
  const tables = { items: await store('items', items(), { files: 1 }) };
  const [mappers] = await checkedRun('SELECT sum(price) FROM items WHERE id < 200', tables, { cache: false }, '4KB');
  expect(mappers.tasks).toBe(1);
});
