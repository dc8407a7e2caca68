import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseEach } from '../../cli/each-values.ts';
import { fanjoin } from '../support/command.ts';
import { folderWith } from '../support/files.ts';

test.each([
  ['day=2024-02-28..2024-03-01', ['2024-02-28', '2024-02-29', '2024-03-01']],
  ['n=-1..1', ['-1', '0', '1']],
  ['hour=08..10', ['08', '09', '10']],
  ['x=a, b=c,a,7..8', ['a', 'b=c', '7', '8']],
])('%s', (text, values) => expect(parseEach(text).values).toEqual(values));

test.each([
  ['day', 'takes a name and values'],
  ['day=2026-02-28..2026-02-30', '2026-02-30, which is not a date'],
  ['day=2026-06-02..2026-06-01', 'ends before it starts'],
  ['day=2026-06..2026-07', 'a range of dates or of whole numbers'],
  ['n=1..999999999999', 'limit of 10,000 values'],
  ['x=a,,b', 'an empty value'],
])('%s is refused', (text, message) => expect(() => parseEach(text)).toThrow(message));

function shop(job) {
  const cwd = folderWith({
    'in/day=1/a.csv': 'shop,amount\na,1.50\n',
    'in/day=2/a.csv': 'shop,amount\na,-2.25\n',
    'in/day=3/a.csv': 'shop,amount\na,3\n',
    'shops.csv': 'shop,city\na,Oslo\n',
    'job.json': JSON.stringify({ tables: { sales: 'in/', shops: 'shops.csv' }, ...job }),
  });
  return { cwd, run: (...flags) => fanjoin(['run', 'job.json', '--work', 'work', ...flags], { cwd }) };
}

test('it goes on past a failed value, shares types and common steps, and lists the failure at the end', async () => {
  const steps = {
    cities: { sql: 'SELECT shop, upper(city) AS city FROM shops' },
    all: { sql: 'SELECT day, city, amount FROM sales JOIN cities USING (shop) WHERE day = $day' },
  };
  const { cwd, run } = shop({ steps, checks: { always: 'amount > 0' } });

  const { status, stdout, stderr } = await run('--each', 'day=1..3', '--report', 'runs.json');

  expect([status, stdout]).toEqual([3, 'day,city,amount\n1,OSLO,1.50\n3,OSLO,3.00\n']);
  expect(stderr).toMatch(/day=3: 1 row.*day=2: checks.always.*amount: -2.25.*1 of 3 values failed.*--each day=2\n$/s);
  const receipts = JSON.parse(readFileSync(join(cwd, 'runs.json'), 'utf8'));
  expect(receipts.map(({ params, status, stages }) => [params.day, status, stages[0].reused])).toEqual([
    ['1', 'succeeded', 0],
    ['2', 'failed', 1],
    ['3', 'succeeded', 1],
  ]);
});

const sql = 'FROM sales WHERE day = $day';

test.each([
  [{ sql, output: { path: 'out/', partitionBy: ['day'] } }, 'day=1..3', 'would overwrite one another'],
  [{ sql, output: 'out/$day/', params: { day: 1 } }, 'dya=1..3', '$dya, which the job does not use'],
])('%j with %s is refused before any run', async (job, each, message) => {
  const { cwd, run } = shop(job);
  expect(await run('--each', each)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  expect(existsSync(join(cwd, 'out'))).toBe(false);
});

test('it stops at the first value that has rows for the partition of another', async () => {
  const { cwd, run } = shop({
    sql,
    output: { path: 'out/', format: 'csv', partitionBy: ['shop'], mode: 'overwrite-partitions' },
  });

  const { status, stderr } = await run('--each', 'day=1..3');

  expect([status, stderr]).toEqual([
    2,
    expect.stringMatching(/day=1 and day=2 both have rows for shop=a.*1 did not run/s),
  ]);
  expect(stderr).not.toContain('To run those');
  const [part] = readdirSync(join(cwd, 'out/shop=a'));
  expect(readFileSync(join(cwd, 'out/shop=a', part), 'utf8')).toBe('amount,day\n1.50,1\n');
});

test('upserts stop at the first failure, so that a later day is never applied before it', async () => {
  const output = { path: 'out/', format: 'iceberg', mode: 'upsert', key: ['shop'] };
  const { cwd, run } = shop({ sql, output, checks: { always: 'amount > 0' } });

  const { status, stderr } = await run('--each', 'day=1..3');

  expect([status, stderr]).toEqual([3, expect.stringMatching(/1 did not run.*--each day=2,3\n$/s)]);
  const { stdout } = await fanjoin(['run', '--sql', 'SELECT day FROM t', '--table', 't=out/'], { cwd });
  expect(stdout).toBe('day\n1\n');
});

test.each([
  [{ sql: "SELECT DATE '2026-06-01' + day::INT = $day FROM sales" }, 'day=2026-06-31', 'the value of the param $day'],
  [{ sql }, 'dya=1', 'Those that are set are: dya.'],
  [{ sql, tables: { sales: 'in/day={day}/' } }, 'day=x', 'No file of sales was read'],
  [{ sql, output: { path: 'out/', partitionBy: ['day'], mode: 'overwrite' } }, 'day=1', 'out/ was replaced'],
])('%j with --param %s says "%s"', async (job, param, message) => {
  expect((await shop(job).run('--param', param)).stderr).toContain(message);
});

test.each(['parquet', 'iceberg'])("a value's where never empties the partition of another: %s", async (format) => {
  const { cwd, run } = shop({ sql, output: { path: 'out/', format, partitionBy: ['day'], where: 'day <= $day' } });

  const { status, stderr } = await run('--each', 'day=3..5');

  expect([status, stderr]).toEqual([
    2,
    expect.stringMatching(/overwrite one another: one has rows for day=3.*1 did not run/s),
  ]);
  const { stdout } = await fanjoin(
    ['run', '--sql', 'SELECT day FROM kept', '--table', 'kept=out/', '--format', 'csv'],
    { cwd },
  );
  expect(stdout).toBe('day\n3\n');
});
