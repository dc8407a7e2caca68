import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { run } from 'fanjoin';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { linesOf, sortedLines } from '../support/rows.ts';

// Inputs that DuckDB's own guesses misread. Each must give the right answer, or a message that names the cause.

const ROWS = 30_000;
const late = (ordinary, ...lines) =>
  `${linesOf('k,v', ROWS, (row) => `${row},${ordinary}`)}${lines.map((v) => `-1,${v}\n`).join('')}`;
const lateJson = (ordinary, ...values) =>
  `{"k":1,"v":${ordinary}}\n`.repeat(ROWS) + values.map((value) => `{"k":-1,"v":${value}}\n`).join('');
const LATE = 'SELECT v FROM t WHERE k < 0';
const ALL = 'FROM t';

async function answer(files, sql, keys, splitSize) {
  const folder = folderWith(typeof files === 'object' && !Buffer.isBuffer(files) ? files : { data: files });
  const { path = '', ...rest } = keys;
  return sortedLines(
    await run({ sql, tables: { t: { path: join(folder, path), ...rest } }, splitSize }, { cache: false }),
  );
}

const CASES = [
  ['no header, with columns', 'u1\tUT\nu2\tGA\n', ALL, ['u1,UT', 'u2,GA'], { columns: ['id', 'state'] }],
  ['no header, without columns', 'u1\tUT\nu2\tGA\n', ALL, /looks like data.*tables\.t\.columns/s],
  ['a late fraction', late('5', '19.99'), 'SELECT sum(v) FROM t', ['150019.99']],
  ['a late fraction in JSON', lateJson('5', '19.99'), 'SELECT sum(v) FROM t', ['150019.99']],
  [
    'a late fraction where BIGINT is declared',
    late('5', '19.99'),
    'SELECT v FROM t WHERE k = 7',
    /line 30,002, column v: "19.99" is not a BIGINT/,
    { types: { v: 'BIGINT' } },
  ],
  [
    'the same in JSON',
    lateJson('5', '19.99'),
    'SELECT max(v) FROM t',
    /line 30,001, column v: "19.99"/,
    { types: { v: 'BIGINT' } },
  ],
  [
    'a digit too many for a declared DECIMAL',
    late('1.25', '1.005'),
    LATE,
    /"1.005" is not a DECIMAL\(18,2\)/,
    { types: { v: 'DECIMAL(18,2)' } },
  ],
  ['late spellings of seven', late('5', '007', '7', '0x7', '7e0'), LATE, ['007', '0x7', '7', '7e0']],
  ['codes that look like exponents', late('5', '1E5', '10E4'), LATE, ['10E4', '1E5']],
  ['versions', late('1.1', '1.10'), 'SELECT DISTINCT v FROM t', /1\.1 and 1\.10 .*types: \{ v: VARCHAR \}/s],
  ['prices padded unevenly', late('1.5', '2.10', '3.25'), 'SELECT sum(v) FROM t', ['45005.35']],
  ['a late time of day', late('2024-01-01', '2024-01-02 10:30:00'), LATE, ['2024-01-02 10:30:00']],
  ['a late offset', late('2024-01-01 00:00:00', '2024-01-02 10:30:00+02:00'), LATE, ['2024-01-02 08:30:00+00']],
  ['a late first quote', late('a', '"a"'), 'SELECT DISTINCT v FROM t', ['a']],
  [
    'ids with a hash',
    linesOf('id,v', 100, (row) => `${row % 10 ? '' : '#'}${row},x`),
    'SELECT count(*) FROM t',
    ['100'],
  ],
  ['apostrophes', "k,v\n1,'80s\n2,90s'\n", 'SELECT count(*) FROM t', ['2']],
  [
    'a TSV value that starts with a quote',
    'k\tv\n1\t"80s\n2\t90s"\n',
    ALL,
    /line 2: a quote may join 2 lines.*tables\.t\.quote/s,
  ],
  ['the same with no quoting', 'k\tv\n1\t"80s\n2\t90s"\n', 'SELECT count(*) FROM t', ['2'], { quote: '' }],
  [
    'rows that grow wider',
    linesOf('a,b', 300, (row) => (row < 100 ? '1,2' : '1,2,3')),
    ALL,
    /line 102: it has 3 fields where the table has 2/,
  ],
  ['a short row', 'a,b\n1,2\n3\n4,5\n', ALL, /line 3: it has 1 field/],
  ['a footer', 'a,b\n1,2\n(1 row)\n', ALL, /line 3: it has 1 field/],
  ['a line of spaces', 'a,b\n1,2\n   \n3,4\n', ALL, ['1,2', '3,4']],
  ['a title row', 'Sales report\na,b\n1,2\n', 'SELECT a, b FROM t', ['1,2']],
  [
    'a total row',
    `${late('5')}Total,150000\n`,
    'SELECT sum(v) FROM t',
    /line 30,002: the last row, "Total", looks like a sum/,
  ],
  ['a repeated header', `${late('5')}k,v\n1,5\n`, 'SELECT count(*) FROM t', ['30001']],
  ['only NO and F', 'a,b\nNO,F\nNO,F\n', ALL, ['NO,F', 'NO,F'], { header: true }],
  [
    '64-bit ids with one 1.0',
    late('9007199254740993', '1.0', '9007199254740992'),
    'SELECT DISTINCT v FROM t',
    ['1', '9007199254740992', '9007199254740993'],
  ],
  [
    '21-digit ids in JSON',
    lateJson('1', '100000000000000000001', '100000000000000000002'),
    LATE,
    ['100000000000000000001', '100000000000000000002'],
  ],
  ['a long fraction in JSON', lateJson('0.5', '0.12345678901234567891'), LATE, ['0.12345678901234567891']],
  ['a short year, with a time', 'k,v\n1,12/31/23 10:00\n', ALL, /timestampFormat, such as .*"%m\/%d\/%y %H:%M"/],
  [
    'the same, in that format',
    'k,v\n1,12/31/23 10:00\n2,1/15/24 11:00\n',
    'SELECT max(v) FROM t',
    ['2024-01-15 11:00:00'],
    { timestampFormat: '%m/%d/%y %H:%M' },
  ],
  ['a short year, with a month name', 'k,v\n1,31-JAN-24\n', ALL, /dateFormat, such as "%d-%b-%y"\./],
  [
    'dates that are not in the given format',
    'k,v\n1,01-02-2024\n',
    ALL,
    /"01-02-2024" is a date, but not in the format.*"%d-%m-%Y"/s,
    { dateFormat: '%d/%m/%Y' },
  ],
  [
    'a late one',
    late('3/4/24', '12/25/2024'),
    LATE,
    /"12\/25\/2024" is a date, but not in the format/,
    { dateFormat: '%m/%d/%y' },
  ],
  [
    'the same where DATE is declared',
    late('3/4/24', '12/25/2024'),
    LATE,
    /line 30,002, column v: "12\/25\/2024" is not a DATE/,
    { dateFormat: '%m/%d/%y', types: { v: 'DATE' } },
  ],
  [
    '1.200 beside decimal commas',
    'k\tv\n19,99\t1.200\n5,50\t350\n',
    'SELECT sum(v) FROM t',
    /"1.200" may have a thousands.*since k has decimal commas/,
  ],
  [
    '1,200 beside decimal commas',
    'k,v\n"19,99","1,200"\n"5,50",3\n',
    'SELECT sum(v) FROM t',
    /"1,200" may have a thousands.*since k has decimal commas/,
  ],
  ['a sum of what a late word makes text', late('9.50', 'abc'), 'SELECT sum(v) FROM t', /v is text because of "abc"/],
  ['a late JSON key', `${lateJson('5')}{"k":2,"err":"x"}\n`, 'SELECT count(err) FROM t', ['1']],
  ['day or month first', 'k,v\n1,01/02/2024\n', ALL, /"01\/02\/2024" may have its day or its month first.*dateFormat/s],
  [
    'month first, shown late',
    late('01/02/2024', '01/13/2024'),
    'SELECT DISTINCT v FROM t',
    ['2024-01-02', '2024-01-13'],
  ],
  [
    'NA among numbers',
    late('9', 'NA', '10'),
    'SELECT max(v) FROM t',
    /"NA" stands among BIGINT values.*nulls: \["", "NA"\]/s,
  ],
  ['NA among numbers that turn out to be text', `k,v\n-1,NA\n${late('9', 'US').slice(4)}`, LATE, ['NA', 'US']],
  ['thousands separators', late('9', '"1,234"'), 'SELECT max(v) FROM t', ['1234']],
  ['decimal commas', 'k;v\n1;9,5\n2;10,25\n', 'SELECT max(v) FROM t', ['10.25']],
  ['a space after each separator', 'k, v\n1, a\n2, b\n', "SELECT k FROM t WHERE v = 'b'", ['2']],
  ['a quoted empty string', 'k,v\n1,""\n2,\n', 'SELECT k FROM t WHERE v IS NULL', ['2']],
  [
    'markers and leftovers',
    { _SUCCESS: '', 'a.csv': '', 'b.csv': 'v\n1\n', 'c.csv': 'v\n2\n', '_temporary/b.csv': 'v\n1\n' },
    ALL,
    ['1', '2'],
    { path: '**' },
  ],
  ['a name like a glob', { 'a[1].csv': 'v\nright\n', 'a1.csv': 'v\nwrong\n' }, ALL, ['right'], { path: 'a[1].csv' }],
  ['a folder named as a column', { 'k=X/a.csv': 'k,v\ndata,1\n' }, ALL, ['data,1']],
  [
    'folders typed for the whole table',
    { 'm=1/a.csv': 'v\n5\n', 'm=x/a.csv': 'v\n6\n' },
    "SELECT typeof(m), v FROM t WHERE m = '1'",
    ['VARCHAR,5'],
  ],
  ['columns in another order', { 'a.csv': 'a,b\n1,x\n', 'b.csv': 'B, A\ny, 2\n' }, ALL, ['1,x', '2,y']],
  [
    'a damaged gzip',
    gzipSync(late('5')).fill(0, gzipSync(late('5')).length - 8, gzipSync(late('5')).length - 4),
    'SELECT count(*) FROM t',
    /damaged/,
  ],
];

describe.each([
  ['in one task', undefined],
  ['in splits', '128KB'],
])('%s', (_, splitSize) => {
  test.each(CASES.map(([name, ...rest]) => [name, rest]))('%s', async (_, [files, sql, expected, keys = {}]) => {
    const result = answer(files, sql, keys, splitSize);
    if (expected instanceof RegExp)
      await expect(result).rejects.toMatchObject({ exitStatus: 2, message: expect.stringMatching(expected) });
    else expect(await result).toEqual(expected);
  });

  test('an integer key meets a text key as text', async () => {
    const folder = folderWith({ 'a.csv': 'k\n7\n', 'b.csv': late('5', '007', '6.6', '7') });
    const tables = { a: join(folder, 'a.csv'), b: join(folder, 'b.csv') };
    expect(await sortedLines(await run({ sql: 'SELECT v FROM a JOIN b ON a.k = b.v', tables, splitSize }))).toEqual([
      '7',
    ]);
  });

  test.each(['SELECT v FROM t LIMIT 1', 'SELECT v FROM t JOIN (FROM t WHERE k < -5) e USING (v)'])(
    'a bad value is found by %s',
    async (sql) => {
      await expect(answer(late('5', 'x'), sql, { types: { v: 'INTEGER' } }, splitSize)).rejects.toThrow(/line 30,002/);
    },
  );
});

test.each([
  ['early', 'k,v\n1,9.50\n2,12.5O\n'],
  ['late', late('9.50', '12.5O')],
])('the receipt names the %s value that made a column text, if the query reads it', async (_, content) => {
  const path = join(folderWith({ 't.csv': content }), 't.csv');
  const madeText = async (sql) => (await run({ sql, tables: { t: path } })).receipt.tables.t.madeText;
  expect(await madeText('SELECT count(v) FROM t')).toEqual({ v: { value: '12.5O', path } });
  expect(await madeText('SELECT max(k) FROM t')).toBeUndefined();
});
