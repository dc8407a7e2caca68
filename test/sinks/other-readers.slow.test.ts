import { run } from 'fanjoin';
import { expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { hasPython, python } from '../support/python.ts';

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
