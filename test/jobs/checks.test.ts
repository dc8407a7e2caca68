import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from 'fanjoin';
import { describe, expect, test } from 'vitest';
import { project } from '../steps/support.ts';
import { folderWith } from '../support/files.ts';

const folder = folderWith({ 'orders.csv': 'id,shop,amount\n1,a,10\n2,a,-5\n2,,7\n4,b,\n,c,1\n,c,2\n' });
const tables = { orders: join(folder, 'orders.csv') };
const SPREAD = { splitSize: '25B', partitions: 2 };
const failureOf = (job) =>
  run({ tables, sql: 'FROM orders', ...job }).then(
    () => expect.unreachable(),
    (error) => error,
  );

describe.each([{}, SPREAD])('with %j', (settings) => {
  test('every broken check is told, with example rows', async () => {
    const checks = {
      minRows: 7,
      unique: ['ID'],
      notNull: ['shop'],
      always: ['amount >= $least -- no refunds', 'true'],
    };
    const { exitStatus, message } = await failureOf({ ...settings, checks, params: { least: 0 } });

    expect(exitStatus).toBe(3);
    const told = message.split(/\n(?! )/).map((text) => text.split('\n  '));
    expect(told.map(([head, ...rows]) => [head, ...rows.sort()])).toEqual([
      ['checks.minRows is 7, but there are 6 rows.'],
      [
        'checks.unique is [id], but is repeated in 2 of 6 rows:',
        'id: 2, shop: "a", amount: -5',
        'id: 2, shop: NULL, amount: 7',
      ],
      ['checks.notNull has shop, but it is NULL in 1 of 6 rows:', 'id: 2, shop: NULL, amount: 7'],
      [
        'checks.always has "amount >= $least -- no refunds", but it is not true of 2 of 6 rows:',
        'id: 2, shop: "a", amount: -5',
        'id: 4, shop: "b", amount: NULL',
      ],
      ['Nothing was published.'],
    ]);
  });

  test('checks of rows add no stage, and change neither the rows nor their order', async () => {
    const sql = 'SELECT id, amount FROM orders WHERE id > 0 ORDER BY amount DESC LIMIT 2';
    const checks = { minRows: 2, notNull: ['id', 'amount'], always: 'amount > 5' };
    const [plain, checked] = [await run({ tables, sql, ...settings }), await run({ tables, sql, checks, ...settings })];

    expect(await checked.rows()).toEqual([
      { id: 1n, amount: 10n },
      { id: 2n, amount: 7n },
    ]);
    expect(checked.receipt.stages).toHaveLength(plain.receipt.stages.length);
  });
});

test('nothing is published until every step has passed, also when its tasks are reused', async () => {
  const out = folderWith();
  const job = (always) => ({
    tables,
    steps: {
      clean: { sql: 'FROM orders WHERE id > 0', output: join(out, 'clean/'), checks: { unique: ['id', 'amount'] } },
      shops: { sql: 'SELECT DISTINCT shop FROM clean', checks: { always } },
      total: { sql: 'SELECT sum(amount) AS total FROM clean', output: join(out, 'total.csv') },
    },
  });
  for (const _ of [1, 2]) await expect(run(job("shop = 'a'"))).rejects.toThrow('steps.shops.checks.always has');
  expect(['clean/_SUCCESS', 'total.csv'].filter((name) => existsSync(join(out, name)))).toEqual([]);

  await run(job('shop IS NULL OR shop IN (SELECT shop FROM clean)'));
  expect(readFileSync(join(out, 'total.csv'), 'utf8')).toBe('total\n12\n');
  expect(existsSync(join(out, 'clean/_SUCCESS'))).toBe(true);
});

test('a broken check is the reason given when a later step fails on its rows', async () => {
  const steps = {
    raw: { sql: "FROM (VALUES ('1'), ('x')) t(v)", checks: { always: 'try_cast(v AS INTEGER) IS NOT NULL' } },
    total: { sql: 'SELECT sum(v::INTEGER) FROM raw' },
  };
  await expect(run({ steps })).rejects.toMatchObject({
    exitStatus: 3,
    message: expect.stringMatching(/^steps.raw.checks.always .* 1 of 2 rows\.\nThen a later step failed.*'x'/s),
  });
});

test('a condition is judged only on the rows of the result', async () => {
  const sql = "FROM (VALUES ('1'), ('x')) a(v) SEMI JOIN (VALUES ('1')) b(v) USING (v)";
  expect(await (await run({ sql, checks: { always: 'v::INTEGER = 1' } })).rows()).toEqual([{ v: '1' }]);
});

test.each([
  [{ notNull: ['shops'] }, 'checks.notNull names "shops", which is not a column. Did you mean "shop"'],
  [{ always: 'amonut > 0' }, /^checks.always: .*amonut/],
  [{ always: 'amount >' }, /^checks.always: SQL/],
  [{ always: 'sum(amount) > 0' }, /^checks.always: .*aggregate/i],
])('%j is a mistake, not a check that passes', async (checks, message) => {
  expect(await failureOf({ checks })).toMatchObject({ exitStatus: 2, message: expect.stringMatching(message) });
});

test('a mapper may have checks', async () => {
  const job = project(
    `tables: { t: 't.csv' },
    steps: ({ t }) => map(t, { name: 'parse', emits: { k: 'VARCHAR' }, checks: { notNull: ['k'] } }, (row, emit) => emit({ k: row.k }))`,
    { 't.csv': 'k,n\na,1\n,2\n' },
  );
  await expect(job.run()).rejects.toThrow('steps.parse.checks.notNull has k, but it is NULL in 1 of 2 rows');
});
