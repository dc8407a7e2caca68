// Avro, workbooks and archives, in files that other programs wrote: see fixtures/formats/make.py.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { blocksOf, fetchHeader } from '../../engine/formats/avro/blocks.ts';
import { createStore } from '../../engine/store/index.ts';
import { folderWith } from '../support/files.ts';
import { range } from '../support/rows.ts';
import { read } from './read.ts';

const fixture = (name) => readFileSync(new URL(`fixtures/formats/${name}`, import.meta.url));
const readFixture = (name, options) => read(fixture(name), { name, ...options });
const ROWS = range(3000, (row) => [`${row}`, `name ${row % 7}`, `${row * 25}`]);
const byId = (rows) => rows.toSorted(([a], [b]) => a - b);
const refusal = (message) => ({ exitStatus: 2, message: expect.stringMatching(message) });

describe.each([
  'rows.csv.bz2',
  'rows.csv.snappy',
  'rows.xlsx',
  'rows-deflate.avro',
  'rows-snappy.avro',
  'rows-zstandard.avro',
  'rows-bzip2.avro',
])('%s', (name) => {
  test('gives its rows, whole or in splits, and with no extension where its first bytes tell', async () => {
    expect((await readFixture(name)).rows).toEqual(ROWS);
    const plain = name.endsWith('.snappy') ? name : 'data';
    expect(byId((await read(fixture(name), { name: plain, splitSize: fixture(name).length >> 2 })).rows)).toEqual(ROWS);
  });

  test('is refused if it is cut short', async () => {
    await expect(read(fixture(name).subarray(0, -9), { name })).rejects.toMatchObject(refusal(/cut short/));
  });
});

test.each(['rows.csv.bz2', 'rows.zip', 'rows.xlsx', 'rows-snappy.avro'])(
  'a changed byte in %s is noticed',
  async (name) => {
    const bytes = fixture(name);
    bytes[bytes.length >> 1] ^= 4;
    await expect(read(bytes, { name })).rejects.toMatchObject(refusal(/damaged|cannot be read/));
  },
);

test.each(['bomb.zip', 'bomb.csv.bz2', 'bomb.xlsx'])('%s is refused for how far it expands', async (name) => {
  await expect(readFixture(name)).rejects.toMatchObject(refusal(/expands past the limit of 200 times/));
});

describe('a zip archive', () => {
  test('is read as a folder of its files would be', async () => {
    expect((await readFixture('rows.zip')).rows).toEqual([...ROWS, ['3000', 'last', '1']]);
    expect((await readFixture('events.zip')).rows).toEqual([['1'], ['2']]);
  });

  test('names the file in it that has a bad row', async () => {
    await expect(readFixture('rows.zip', { types: { name: 'DATE' } })).rejects.toThrow(
      'rows.zip/export/first.csv, line 2',
    );
  });

  test('that is a workbook under the name of a CSV file is not read as text', async () => {
    await expect(read(fixture('rows.xlsx'))).rejects.toMatchObject(refusal(/format to xlsx/));
  });
});

describe('Avro', () => {
  test('has its own types, and loses no digit', async () => {
    const { rows, types } = await readFixture('types.avro');
    expect(Object.entries(types).map(([name, type], at) => [name, type, rows[0][at]])).toEqual([
      ['flag', 'BOOLEAN', 'true'],
      ['big', 'BIGINT', '-9223372036854775808'],
      ['single', 'FLOAT', '0.5'],
      ['real', 'DOUBLE', 'nan'],
      ['text', 'VARCHAR', 'é "😀"\n'],
      ['raw', 'BLOB', '\\x00\\xFFA'],
      ['suit', 'VARCHAR', 'HEART'],
      ['money', 'DECIMAL(30,4)', '-12345678901234567890.0001'],
      ['day', 'DATE', '1969-12-31'],
      ['clock', 'TIME', '23:05:00.000007'],
      ['moment', 'TIMESTAMP WITH TIME ZONE', '1969-12-31 23:59:59.999999+00'],
      ['local', 'TIMESTAMP', '2026-01-02 03:04:05.006'],
      ['id', 'UUID', '00000000-0000-0000-0000-000000000001'],
      ['points', 'STRUCT(x DOUBLE, "on" DATE)[]', "[{'x': 0.1, 'on': 2026-01-02}, NULL]"],
      ['again', 'STRUCT(x DOUBLE, "on" DATE)', "{'x': 1e+300, 'on': 0001-01-01}"],
      ['counts', 'MAP(VARCHAR, BIGINT)', '{a=9007199254740993}'],
      ['either', 'VARCHAR', '7'],
      ['whole', 'BIGINT', '1099511627776'],
      ['chain', 'STRUCT(n BIGINT, "next" VARCHAR)', `{'n': 1, 'next': '{"n":2,"next":null}'}`],
    ]);
  });

  test('gives each row once, wherever a split ends', async () => {
    const bytes = fixture('rows-deflate.avro');
    // The first block starts after the first copy of the marker that ends the file.
    const firstBlock = bytes.indexOf(bytes.subarray(-16)) + 16;
    const secondBlock = bytes.indexOf(bytes.subarray(-16), firstBlock) + 16;
    const store = createStore();
    const path = join(folderWith({ 't.avro': bytes }), 't.avro');
    const file = { ...(await store.head(path)), start: 0, end: bytes.length };
    const header = await fetchHeader(file, store);
    for (const cut of [firstBlock, secondBlock].flatMap((start) => range(20, (step) => start - 17 + step))) {
      let rows = 0;
      for (const part of [{ end: cut }, { start: cut }])
        for await (const { records } of blocksOf({ ...file, ...part }, header, store)) rows += records;
      expect(rows, `cut at ${cut}`).toBe(3000);
    }
  });

  test('files whose schemas differ are matched by name, and widened', async () => {
    const files = { 'a.avro': fixture('rows-deflate.avro'), 'b.avro': fixture('later.avro') };
    const { rows, types } = await read(files, { where: 'id > 2998' });
    expect(types).toEqual({ id: 'BIGINT', name: 'VARCHAR', cents: 'BIGINT', extra: 'VARCHAR' });
    expect(rows).toEqual([
      ['2999', 'name 3', '74975', null],
      ['1099511627776', null, null, 'new'],
    ]);
    expect((await read(files, { select: ['extra'] })).rows).toHaveLength(3001);
  });

  test('a value that does not fit a declared type is named by its row in the file', async () => {
    const options = { types: { cents: 'USMALLINT' }, splitSize: 2000 };
    await expect(readFixture('rows-deflate.avro', options)).rejects.toThrow('row 2,623, column cents: "65550" is not');
  });

  test('a codec that is not read is named', async () => {
    await expect(readFixture('xz.avro')).rejects.toMatchObject(refusal(/compressed with xz/));
  });
});

describe('a workbook', () => {
  test.each([
    ['report.xlsx', {}],
    ['report.xlsx', { decimalSeparator: ',' }],
    ['sheets.xlsx', { sheet: 'sales' }],
  ])('gives the values of %s with %j, however they are shown', async (name, keys) => {
    const { rows, types } = await readFixture(name, keys);
    expect(types).toEqual({
      name: 'VARCHAR',
      zip: 'VARCHAR',
      code: 'VARCHAR',
      price: 'DECIMAL(18,2)',
      share: 'DECIMAL(18,3)',
      day: 'DATE',
      seen: 'TIMESTAMP',
      opens: 'TIME',
      paid: 'BOOLEAN',
    });
    expect(rows).toEqual([
      [
        'Ann, "A" & <co> 😀\nsecond line',
        '02134',
        '007',
        '19.99',
        '0.125',
        '2026-01-31',
        '2026-01-31 09:15:02',
        '06:05:00',
        'true',
      ],
      ['# 2', '90210', '=1+1', '1200.00', null, '1999-12-01', '2026-02-01 00:00:00', '16:00:00', 'false'],
    ]);
  });

  test.each([
    [{}, /several sheets: "Sales", "Sums".\nSet tables.t.sheet/],
    [{ sheet: 'Sale' }, /no sheet "Sale".*Sales/],
    [{ sheet: 'Sums' }, /cell A2: its formula has not been calculated/],
  ])('with %j asks', async (keys, message) => {
    await expect(readFixture('sheets.xlsx', keys)).rejects.toMatchObject(refusal(message));
  });
});

test.each([
  ['t.orc', fixture('rows.orc'), 'an ORC file'],
  ['t.csv', gzipSync(fixture('rows.orc')), 'an ORC file'],
  ['t.avro', fixture('rows.orc'), 'an ORC file'],
  ['t', fixture('rows.feather'), 'an Arrow or Feather file'],
  ['t.xlsx', Buffer.from('d0cf11e0a1b11ae1', 'hex'), 'an old Excel workbook'],
  ['t.csv.xz', Buffer.from('fd377a585a000004', 'hex'), 'compressed with xz'],
  ['t.db', Buffer.from('SQLite format 3\0'), 'a SQLite database'],
  ['t.csv', fixture('later.avro'), 'format: avro'],
])('%s is refused by name: %#', async (name, bytes, what) => {
  await expect(read(bytes, { name })).rejects.toMatchObject(refusal(what));
});

test.each(['ORCID', 'SEQ', 'BZh9', 'Obj', 'PK'])('a header that starts with %s is still text', async (name) => {
  expect((await read(`${name},n\nx,1\n`, { name: 'data' })).rows).toEqual([['x', '1']]);
});
