import { run } from 'fanjoin';
import { describe, expect, test } from 'vitest';
import { literal } from '../../engine/duckdb/sql-text.ts';
import { folderWith } from '../support/files.ts';
import { hasPython, python } from '../support/python.ts';
import { range } from '../support/rows.ts';

const READ_DATA_SET = `
import json, sys, pyarrow.dataset as ds
table = ds.dataset(sys.argv[1], partitioning='hive').to_table().sort_by('day')
print(json.dumps([{field.name: str(field.type) for field in table.schema}, table.to_pylist()], default=str))`;

test.runIf(hasPython)('pyarrow reads days of different types and columns as one data set', async () => {
  const path = `${folderWith()}/out`;
  const days = {
    '2026-06-12': 'amount\n',
    '2026-06-13': 'amount\n5\n',
    '2026-06-14': 'amount\n1.25\n',
    '2026-06-15': 'note,amount\nlate,7\n',
  };
  for (const [day, text] of Object.entries(days)) {
    await run({
      sql: 'SELECT $day::DATE AS day, * FROM sales',
      tables: { sales: `${folderWith({ 'sales.csv': text })}/sales.csv` },
      params: { day },
      output: { path, partitionBy: ['day'], mode: 'overwrite', where: 'day = $day' },
    });
  }

  const [types, rows] = JSON.parse(await python(READ_DATA_SET, path));

  expect(types.amount).toMatch(/^decimal128\(\d+, 2\)$/);
  expect(rows).toEqual([
    { day: '2026-06-13', amount: '5.00', note: null },
    { day: '2026-06-14', amount: '1.25', note: null },
    { day: '2026-06-15', amount: '7.00', note: 'late' },
  ]);
});

// openpyxl leaves the escapes of control characters to its caller.
const READ_SHEET = `
import json, sys, openpyxl
from openpyxl.utils.escape import unescape
def cell(c):
    return c.value if c.value is None else [c.data_type, unescape(c.value) if c.data_type == 's' else c.value]
print(json.dumps([[cell(c) for c in row] for row in openpyxl.load_workbook(sys.argv[1]).active], default=str))`;

async function sheetOf(sql) {
  const output = `${folderWith()}/out.xlsx`;
  await run({ sql, output });
  return JSON.parse(await python(READ_SHEET, output));
}

describe.runIf(hasPython)('openpyxl reads a workbook', () => {
  test('in which text stays text, and no value is rounded', async () => {
    const text = (value) => [literal(value), ['s', value]];
    const cases = [
      ...['=1+1', '007', '+1', '@x', ' a\r\n\tb ', '<&>"\'', 'a\u0001_x0041_😀\0'].map(text),
      ['NULL', null],
      ['true', ['b', true]],
      ['-19.90', ['n', -19.9]],
      ['999999999999999', ['n', 999999999999999]],
      ['1234567890123456', ['s', '1234567890123456']],
      ['0.12345678901234567', ['s', '0.12345678901234567']],
      ['0.1::DOUBLE + 0.2', ['n', 0.30000000000000004]],
      [`'-inf'::DOUBLE`, ['s', '-inf']],
      [`DATE '2026-06-14'`, ['d', '2026-06-14 00:00:00']],
      [`DATE '1900-02-28'`, ['s', '1900-02-28']],
      [`DATE 'infinity'`, ['s', 'infinity']],
      [`TIMESTAMP '1969-12-31 23:59:59.5'`, ['d', '1969-12-31 23:59:59.500000']],
      [`TIMESTAMPTZ '2026-06-14 12:00:00+02'`, ['d', '2026-06-14 10:00:00']],
      [`TIMESTAMP '2026-06-14 10:00:00.000001'`, ['s', '2026-06-14 10:00:00.000001']],
      [`TIMESTAMP_NS '2026-06-14 10:00:01'`, ['d', '2026-06-14 10:00:01']],
      [`TIME '23:59:59'`, ['d', '23:59:59']],
      [`[DATE '2026-06-14']`, ['s', '[2026-06-14]']],
      [`INTERVAL 1 DAY`, ['s', '1 day']],
      [`'a'::BLOB`, ['s', 'a']],
      ['1::HUGEINT', ['n', 1]],
    ];

    const [header, row] = await sheetOf(`SELECT ${cases.map(([sql], at) => `${sql} AS "=${at}<"`)}`);

    expect(header).toEqual(cases.map((_, at) => ['s', `=${at}<`]));
    expect(row).toEqual(cases.map(([, cell]) => cell));
  });

  test('with its rows in order, or with none', async () => {
    const rows = await sheetOf('SELECT n FROM range(5000) t(n) ORDER BY n DESC');

    expect(rows.slice(1)).toEqual(range(5000, (row) => [['n', 4999 - row]]));
    expect(await sheetOf('SELECT 1 AS a, 2 AS a WHERE false')).toEqual([
      [
        ['s', 'a'],
        ['s', 'a_1'],
      ],
    ]);
  });
});
