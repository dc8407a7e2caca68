import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { inspect } from '../../cli/inspect.ts';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { parquetFolder, query } from './support.ts';

const entriesIn = (text) => parse(text.slice(text.indexOf('\ntables:')).split('\n\n')[0]).tables;
const inspected = (path) => inspect(path, { path: [path] });

test('a mixed folder is listed by table, and each entry reads just its own rows', async () => {
  const schemaString = JSON.stringify({ type: 'struct', fields: [{ name: 'v', type: 'long' }] });
  const folder = await parquetFolder(
    {
      'sales/day=1/a.parquet': 'SELECT 1 AS v',
      'sales/day=2/b.parquet': 'SELECT 2 AS v',
      'lake/t/removed.parquet': 'SELECT 3',
    },
    {
      'users.csv': 'id,name\n1,a\n',
      'orders_2024_01.csv': 'order,total\n1,2\n',
      'orders_2024_02.csv': 'order,total\n2,3\n',
      'orders_items_1.csv': 'item,sku\n1,x\n',
      'events.jsonl': '{"a":1}\n',
      'logo.png': 'PNG',
      'logs/eu/2024/01/31/x1.json.gz': gzipSync('{"day":1}\n'),
      'logs/us/2024/02/01/y2.json.gz': gzipSync('{"day":2}\n'),
      'daily/2024-01-31/jan.csv': 'v\n1\n',
      'daily/2024-02-01/feb.csv': 'v\n2\n',
      'daily/2024-02-01/README.md': 'x',
      'lake/t/_delta_log/00000000000000000000.json': `{"protocol":{"minReaderVersion":1}}\n${JSON.stringify({ metaData: { schemaString } })}`,
      'lake/h/.hoodie/hoodie.properties': 'x',
      'lake/h/a.parquet': 'x',
    },
  );
  const text = await inspect('b/', { path: [`${folder}/`] });
  const entries = entriesIn(text);
  expect(entries).toEqual({
    daily: 'b/daily/{day:%Y-%m-%d}/*.csv',
    events: 'b/events.jsonl',
    h: 'b/lake/h/',
    t: 'b/lake/t/',
    logs: 'b/logs/{region}/{path_day:%Y/%m/%d}/',
    orders: 'b/orders_[0-9]*.csv',
    orders_items_1: 'b/orders_items_1.csv',
    sales: 'b/sales/',
    users: 'b/users.csv',
  });
  expect(text).toMatch(
    /^logs +jsonl +2 +\d+ (B|bytes) .*\n.*^sales +parquet +2 .*2 other files.*h: .* is a Hudi table/ms,
  );
  expect(text).toMatch(/^t +delta +0 /m);
});

test('entries that are globs read no file of the table beside them', async () => {
  const folder = folderWith({
    'orders_1.csv': 'a,b\n1,x\n',
    'orders_2.csv': 'a,b\n2,x\n',
    'orders_items_1.csv': 'c,d\n3,x\n',
  });
  const { orders } = entriesIn(await inspected(folder));
  expect((await query('SELECT sum(a) FROM t', orders)).rows).toEqual(['3']);
});

test('a folder of one table is shown in full, with its dates as a column', async () => {
  const folder = folderWith({ '2024/01/31/10/a.csv': 'v\n1\n', '2024/02/01/00/a.csv': 'v\n2\n' });
  const text = await inspected(folder);
  expect(text).toMatch(/hour +TIMESTAMP +folder names/);
  expect(entriesIn(text).data.path).toBe(`${folder}/{hour:%Y/%m/%d/%H}/`);
  expect(await inspected(folderWith({ 'a/x.csv': 'v\n1\n', 'b/y.csv': 'v\n2\n' }))).toMatch(/^2 files/);
});

describe.runIf(hasMinio)('on MinIO', () => {
  const minio = useMinio();

  test('a bucket is listed by table, even if their columns are the same', async () => {
    await minio.folderWith({ 'a.csv': 'v\n1\n' });
    await minio.folderWith({ 'b.csv': 'v\n1\n' });
    expect(entriesIn(await inspected('s3://test'))).toEqual({
      case_1: 's3://test/case-1/',
      case_2: 's3://test/case-2/',
    });
  });
});
