import { join } from 'node:path';
import { explain, run } from 'fanjoin';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fanjoin } from '../support/command.ts';
import { folderWith } from '../support/files.ts';
import { sortedLines } from '../support/rows.ts';
import { duckdb } from './support.ts';

const example = (name) => run(`examples/${name}/job.ts`, { work: folderWith() });

test('the textbook join runs as two phases of mappers and reducers', async () => {
  const result = await example('left-join-mapreduce');
  expect(await sortedLines(result)).toEqual(['p1,2', 'p2,1', 'p3,1', 'p4,3', 'p5,0']);
  expect(result.receipt.stages.map(({ kind }) => kind)).toEqual(['map', 'map', 'reduce', 'reduce']);
});

test('the textbook join equals SQL on any tables, at any split size', async () => {
  const id = (most) => fc.nat(most).map(String);
  const cases = fc.record({
    users: fc.array(fc.tuple(id(8), id(3)), { minLength: 4, maxLength: 12 }),
    sales: fc.array(fc.tuple(id(99), id(3), id(11), id(9), id(99)), { minLength: 8, maxLength: 25 }),
    delimiter: fc.constantFrom('\t', ' '),
    splitSize: fc.integer({ min: 17, max: 200 }),
    partitions: fc.integer({ min: 1, max: 4 }),
  });
  const property = fc.asyncProperty(cases, async ({ users, sales, delimiter, splitSize, partitions }) => {
    const text = (rows) => rows.map((row) => `${row.join(delimiter)}\n`).join('');
    const values = (rows) => `(VALUES ${rows.map((row) => `(${row})`)})`;
    const cwd = folderWith({ 'u.txt': text(users), 't.txt': text(sales) });
    const flags = `--table users=u.txt --table transactions=t.txt --split-size ${splitSize}B --partitions ${partitions}`;
    const job = join(process.cwd(), 'examples/left-join-mapreduce/job.ts');
    const { stdout, stderr, status } = await fanjoin(['run', job, '--work', 'work', ...flags.split(' ')], { cwd });
    const expected = await duckdb(`
      SELECT product || ',' || count(DISTINCT place)
      FROM ${values(sales)} t(id, product, who) LEFT JOIN ${values(users)} u(who, place) USING (who) GROUP BY product`);
    expect(status, stderr).toBe(0);
    expect(stdout.trim().split('\n').sort()).toEqual([...expected.flat(), 'product_id,locations'].sort());
  });
  await fc.assert(property, { seed: 6, numRuns: Number(process.env.FANJOIN_EXAMPLE_RUNS ?? 3), endOnFailure: true });
});

test('the lookup keeps duplicate keys', async () => {
  const result = await example('map-side-join-lookup');
  expect(await sortedLines(result)).toEqual([
    '1001,i1,g7,A-5501,b17,2026-12-01 09:15:02',
    '1001,i2,g3,A-5501,b17,2026-12-01 09:15:02',
    '1002,i3,g7,A-5502,b42,2026-12-01 11:40:37',
    '1003,i4,g1,A-5503,b17,2026-12-02 08:03:55',
    '1003,i4,g1,A-5504,b23,2026-12-02 08:04:10',
    '1003,i5,g1,A-5503,b17,2026-12-02 08:03:55',
    '1003,i5,g1,A-5504,b23,2026-12-02 08:04:10',
  ]);
  expect(result.receipt.counters).toEqual({ 'items without an order': 1 });
});

test('every offer of some goods meets every visit to them', async () => {
  const expected = await duckdb(`
    SELECT concat_ws(',', goods_id, seller, visitor)
    FROM 'examples/goods-visits/data/goods.csv' JOIN 'examples/goods-visits/data/visits.csv' USING (goods_id)`);
  expect(expected).toHaveLength(8);
  expect(await sortedLines(await example('goods-visits'))).toEqual(expected.flat().sort());
});

test('sessions come from ordered events, and SQL sums them up', async () => {
  expect(await (await example('sessions')).rows()).toEqual([
    { landing: '/home', sessions: 3n, clicks: 6n, longest: 3000n },
    { landing: '/offers', sessions: 2n, clicks: 3n, longest: 150n },
  ]);
});

test('explain shows the stages of steps', async () => {
  const { stages } = await explain('examples/left-join-mapreduce/job.ts', { work: folderWith() });
  expect(stages.map(({ stage }) => stage.title)).toEqual([
    'step 1: map users',
    'step 2: map transactions',
    'step 3: reduce by user_id',
    'step 4: reduce by product_id',
  ]);
});
