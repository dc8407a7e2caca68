import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { inspect } from '../../cli/inspect.ts';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';
import { linesOf, range } from '../support/rows.ts';

const column = (...values) => linesOf('k,v', values.length, (row) => `${row},"${values[row]}"`);
const json = (...values) => values.map((v, k) => `${JSON.stringify({ k, v })}\n`).join('');
/** More than a sample takes. */
const MANY = 1200;
const numbers = range(MANY, (row) => row * 7);
const MAX = 'SELECT max(v) FROM t';

async function answer(content, sql, keys = {}, settings = {}) {
  const tables = { t: { path: join(folderWith({ data: content }), 'data'), ...keys } };
  const { result } = await runInProcess({ sql, tables, ...settings });
  return (await buffer(result.text('csv'))).toString().split('\n').slice(1, -1);
}

const stops = (value) => ({
  exitStatus: 2,
  message: expect.stringMatching(
    new RegExp(`column v\\S*: "${value.replace(/\W/g, '\\$&')}" .*tables\\.t\\.types`, 's'),
  ),
});

describe('numbers that are text by inference', () => {
  const PRICES = column('$95.00', '$1,200.00', '$400.00');

  test.each([
    'FROM t ORDER BY v',
    'FROM t ORDER BY 2 DESC LIMIT 1',
    'SELECT v, k FROM t ORDER BY ALL',
    'SELECT v AS price FROM t ORDER BY price',
    "FROM t WHERE v > '$100'",
    "FROM t WHERE v BETWEEN '$1' AND '$2'",
    'FROM t a JOIN t b ON a.v <= b.v',
    'FROM t a ASOF JOIN t b USING (v)',
    'FROM t WHERE v >= ALL (SELECT v FROM t)',
    'WITH c(id, price) AS (FROM t) SELECT min(price) FROM (SELECT * EXCLUDE (id) FROM c)',
    'SELECT rank() OVER (ORDER BY v) FROM t',
    'SELECT max(v) OVER (PARTITION BY k) FROM t',
    'SELECT arg_max(k, v) FROM t',
    'SELECT list(k ORDER BY v) FROM t',
    'SELECT list_sort(list(v)) FROM t',
    "SELECT greatest(coalesce(v, '$0'), '$1') FROM t",
    'SELECT median(CASE WHEN k > 0 THEN trim(v) END) FROM t',
    "SELECT v FROM t UNION ALL SELECT '$5' ORDER BY 1",
    "SELECT max(COLUMNS('v')) FROM t",
    'SELECT (SELECT max(x) FROM (SELECT a.v AS x)) FROM t a',
    'WITH RECURSIVE r(p, n) AS (SELECT v, 0 FROM t UNION ALL SELECT p, n + 1 FROM r WHERE n < 1) SELECT max(p) FROM r',
    'PIVOT t ON k USING max(v)',
    'SELECT v FROM t GROUP BY v HAVING max(v) IS NOT NULL',
  ])('stop %s', async (sql) => {
    await expect(answer(PRICES, sql)).rejects.toMatchObject(stops('$95.00'));
  });

  test.each([
    ['SELECT v FROM t ORDER BY k DESC LIMIT 1', '$400.00'],
    ["SELECT count(DISTINCT v) FROM t WHERE v <> '$95.00'", '2'],
    ['SELECT arg_max(v, k) FROM t', '$400.00'],
    ["SELECT max(regexp_replace(v, '[$,]', '', 'g')::DOUBLE) FROM t", '1200.0'],
    ['SELECT max(v::VARCHAR) FROM t', '$95.00'],
    ['SELECT k AS v FROM t ORDER BY v DESC LIMIT 1', '2'],
    ['SELECT count(*) AS v FROM t HAVING v > 2', '3'],
    ['SELECT len(list_filter([1, 2], lambda v: v > 1)) FROM t LIMIT 1', '1'],
  ])('do not stop %s', async (sql, line) => {
    expect(await answer(PRICES, sql)).toEqual([line]);
  });

  test.each([
    ['a typo in the first row', column('12O', ...numbers), '12O'],
    ['a typo in the last row', column(...numbers, '12O'), '12O'],
    ['numbers that start after the sample', column(...Array(MANY).fill('pending'), ...numbers), 'pending'],
    ['money that starts after the sample', `k,v\n${'0,\n'.repeat(MANY)}1,$9\n2,$10\n`, '$9'],
    ['stars that outnumber the numbers', column('***', '***', '***', '9.5', '10.5'), '***'],
    ['percentages', column('9%', '10.5%'), '9%'],
    ['full-width digits', column('９', '１０'), '９'],
    ['euros', column('9,50 €', '1.200,00 €'), '9,50 €'],
    ['times past midnight', column('9:40:00', '25:10:00'), '25:10:00'],
    ['a date that does not exist', column('1/31/2024', '2/30/2024', '12/1/2023'), '2/30/2024'],
    ['a quoted number in JSON', json(9, '10', 100), '10'],
    ['a late one', json(...numbers, '10'), '10'],
    ['American dates in JSON', json('12/31/2025', '1/15/2026'), '12/31/2025'],
  ])('%s stop the run, which names the value', async (_, content, value) => {
    await expect(answer(content, MAX)).rejects.toMatchObject(stops(value));
    await expect(answer(content, MAX, {}, { splitSize: '6KB' })).rejects.toMatchObject(stops(value));
  });

  test('in a struct or list stop the run, and their neighbours do not', async () => {
    const content = json({ name: 'b', prices: ['$9', '$10'] }, { name: 'a', prices: [] });
    await expect(answer(content, 'SELECT max(p) FROM t, unnest(v.prices) u(p)')).rejects.toMatchObject(stops('$9'));
    await expect(answer(content, "FROM t ORDER BY v['prices'][1]")).rejects.toMatchObject(stops('$9'));
    expect(await answer(content, 'SELECT max(v.name) FROM t')).toEqual(['b']);
  });

  test.each([
    ['words, with a number among them', column('7', 'red', 'green'), 'red'],
    ['a late number among few words', column(...range(MANY, (row) => ['a', 'b'][row % 2]), '7'), 'b'],
    ['codes', column('12', '007', '9'), '9'],
    ['postcodes, with a leading zero late', column(...range(MANY, (row) => 90000 - row), '02134'), '90000'],
    ['addresses', column('10.0.0.9', '10.100.100.100'), '10.100.100.100'],
    ['versions', column('1.2.3', '1.10.0', '2.0'), '2.0'],
    ['months', column('2024-09', '2024-10'), '2024-10'],
  ])('%s are still ordered as text', async (_, content, greatest) => {
    expect(await answer(content, MAX)).toEqual([greatest]);
  });

  test.each([
    [PRICES, { types: { v: 'VARCHAR' } }, '$95.00'],
    [PRICES, { types: { v: 'DECIMAL(18,2)' } }, '1200.00'],
    [column('***', '9.5', '10.5'), { nulls: ['', '***'] }, '10.5'],
    [column('12O', '9', '10'), { types: { v: 'BIGINT' }, maxBadRows: 1 }, '10'],
    [column('9:40:00', '25:10:00'), { types: { v: 'INTERVAL' } }, '25:10:00'],
  ])('each key that the message names settles it: %#', async (content, keys, greatest) => {
    expect(await answer(content, MAX, keys)).toEqual([greatest]);
  });
});

describe('times of day', () => {
  test.each([
    ['CSV', column('6:05', '09:40:00.5', '4:00 PM', '12:30 am')],
    ['JSON', json('6:05', '09:40:00.5', '4:00 PM', '12:30 am')],
  ])('are TIME in %s', async (_, content) => {
    expect(await answer(content, "SELECT v FROM t WHERE v < '23:00' ORDER BY v")).toEqual([
      '00:30:00',
      '06:05:00',
      '09:40:00.5',
      '16:00:00',
    ]);
  });

  test('that are declared lose nothing', async () => {
    await expect(answer(column('10:00', '10:00:00+02'), MAX, { types: { v: 'TIME' } })).rejects.toThrow(
      /line 3.*not a TIME/,
    );
  });
});

describe('a declared number', () => {
  const keys = { types: { v: 'DECIMAL(18,2)' } };

  test.each([
    [column('$1,200.50', '-$5', '$-0.25', '($9.00)', '3', '$ 0'), '1189.25'],
    [column('1.200,50 €', '-5 €'), '1195.50'],
    [column('EUR 7.25', 'EUR 1'), '8.25'],
    [json('£1,200.50', 3.5), '1204.00'],
  ])('may have one currency sign throughout: %#', async (content, total) => {
    expect(await answer(content, 'SELECT sum(v) FROM t', keys)).toEqual([total]);
  });

  test.each([column, json])('may not have two, even in different splits: %#', async (format) => {
    const content = format(...Array(MANY).fill('$5'), ...Array(MANY).fill('7'), '€6');
    await expect(answer(content, 'SELECT sum(v) FROM t', keys, { splitSize: '12KB' })).rejects.toThrow(
      /"€6" has another currency sign than "\$5"/,
    );
  });

  test('that is a percentage is not read as either 12 or 0.12', async () => {
    await expect(answer(column('12%'), MAX, keys)).rejects.toThrow(/"12%" is not a DECIMAL/);
  });
});

describe.each([
  ['CSV', column],
  ['JSON', json],
])('a declared DATE in %s', (_, format) => {
  const types = { v: 'DATE' };

  test.each([
    [['12/31/2025', '1/2/2026'], {}, '2026-01-02'],
    [[...Array(MANY).fill('01/02/2026'), '31/12/2025'], {}, '2026-02-01'],
    [['31 Jan 2024', '2024-01-05'], {}, '2024-01-31'],
    [['01/02/2026'], { dateFormat: '%m/%d/%Y' }, '2026-01-02'],
  ])('takes its order from any value, or from the job: %#', async (values, keys, latest) => {
    expect(await answer(format(...values), MAX, { types, ...keys })).toEqual([latest]);
  });

  test('asks if no value tells', async () => {
    await expect(answer(format('01/02/2026'), MAX, { types })).rejects.toThrow(/day or its month first.*dateFormat/s);
  });
});

test('a decimal comma is asked about only until it is set', async () => {
  const [content, sql] = [column('-4,25', '12,50'), 'SELECT sum(v) FROM t'];
  await expect(answer(content, sql)).rejects.toThrow('decimalSeparator');
  expect(await answer(content, sql, { decimalSeparator: ',' })).toEqual(['8.25']);
});

test.each([
  ['versions', column('1.1', '1.10'), /1\.1 and 1\.10/],
  ['money', column('$9', '$10'), /"\$9" makes it text/],
  ['a first row that may be data', '1,2\n3,4\n', /looks like data/],
  ['versions after the sample', column(...numbers, '1.1', '1.10'), /1\.1 and 1\.10/, /BIGINT/],
])("inspect's entry leaves the question of %s open", async (_, content, question, shown = question) => {
  const path = join(folderWith({ 't.csv': content }), 't.csv');
  const text = await inspect(path, {});
  expect(text).toMatch(shown);
  const { tables } = parse(text.split('In a job file:')[1]);
  await expect(runInProcess({ sql: 'SELECT max(v) FROM data', tables })).rejects.toThrow(question);
});
