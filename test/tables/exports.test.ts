import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { parquetFolder, query } from './support.ts';

// The manifests have the shapes that AWS's guides to Redshift, DynamoDB and S3 give.
const rowsOf = async (...args) => (await query(...args)).rows;
const unloaded = (urls, more) =>
  JSON.stringify({ entries: urls.map((url) => ({ url: `s3://b/out/${url}` })), ...more });

describe('a Redshift UNLOAD', () => {
  const parts = {
    v_0000_part_00: '1|007|9.50|t|2024-01-02 03:04:05+00\n',
    v_0001_part_00: '',
    v_0002_part_00: 'stale\n',
  };
  const elements = [
    { name: 'id', type: { base: 'integer' } },
    { name: 'code', type: { base: 'character varying', max_length: 8 } },
    { name: 'price', type: { base: 'numeric', precision: 8, scale: 2 } },
    { name: 'open', type: { base: 'boolean' } },
    { name: 'seen', type: { base: 'timestamp with time zone' } },
  ];

  test('has the files and columns of its manifest, by its folder or by that file', async () => {
    const folder = folderWith({
      ...parts,
      v_manifest: unloaded(['v_0000_part_00', 'v_0001_part_00'], { schema: { elements } }),
    });
    for (const path of [folder, `${folder}/v_*`, `${folder}/v_manifest`]) {
      expect(await query('SELECT id, code, price, open, seen FROM t', path)).toMatchObject({
        rows: ['1,007,9.50,true,2024-01-02 03:04:05+00'],
        types: ['INTEGER', 'VARCHAR', 'DECIMAL(8,2)', 'BOOLEAN', 'TIMESTAMP WITH TIME ZONE'],
      });
    }
  });

  test('keeps its partitions, and the files beside it that have another prefix', async () => {
    const files = { 'u/k=1/0000_part_00': '1|a\n', 'u/k=2/0000_part_00': '2|b\n', 'other.txt': '3|c\n' };
    const folder = folderWith({ ...files, 'u/manifest': unloaded(['k=1/0000_part_00', 'k=2/0000_part_00']) });
    expect(await rowsOf('FROM t ORDER BY 1', { path: folder, columns: ['n', 's'] })).toEqual([
      '1,a,1',
      '2,b,2',
      '3,c,',
    ]);
    expect(await rowsOf('FROM t ORDER BY 1', { path: `${folder}/u/manifest`, columns: ['n', 's'] })).toEqual([
      '1,a,1',
      '2,b,2',
    ]);
  });

  test.each(['0001_part_00', '../outside.csv', 'k=1/0000_part_00'])('may not name %s', async (entry) => {
    const folder = folderWith({ 'u/manifest': unloaded([entry]), 'u/0000_part_00': 'a\n1\n', 'outside.csv': 'a\n2\n' });
    await expect(query('FROM t', `${folder}/u`)).rejects.toThrow(`names out/${entry}, which is not in its folder`);
  });
});

test('files that only have the names of manifests are data', async () => {
  expect(await rowsOf('FROM t', folderWith({ ship_manifest: 'a,b\n1,2\n' }))).toEqual(['1,2']);
  expect(await rowsOf('FROM t', `${folderWith({ 'manifest.json': '{"a":1}' })}/manifest.json`)).toEqual(['1']);
});

describe('a DynamoDB export', () => {
  const SQL = 'SELECT count(*), sum(Item.n.N::INTEGER) FROM t';
  const exported = (id, n, data = `${id}/data/a.json.gz`) => ({
    [`${id}/_started`]: '',
    [`${id}/manifest-summary.json`]: '{"version":"2020-06-30","outputFormat":"DYNAMODB_JSON"}',
    [`${id}/manifest-summary.md5`]: 'x',
    [`${id}/manifest-files.json`]: `{"itemCount":1,"dataFileS3Key":"p/AWSDynamoDB/${data}"}\n`,
    [data]: gzipSync(`{"Item":{"n":{"N":"${n}"}}}\n`),
  });

  test('is its items, from its own folder or the one above', async () => {
    const folder = folderWith(exported('01-a', 5));
    for (const path of [folder, `${folder}/01-a/`]) expect(await rowsOf(SQL, path)).toEqual(['1,5']);
  });

  test('is not read together with another, unless a column tells them apart', async () => {
    const folder = folderWith({ ...exported('01-a', 5), ...exported('02-b', 6) });
    await expect(query(SQL, folder)).rejects.toThrow('are two DynamoDB exports');
    expect(await rowsOf('SELECT id, Item.n.N FROM t ORDER BY 1', `${folder}/{id}/`)).toEqual(['01-a,5', '02-b,6']);
  });

  test('may be incremental, and not Ion', async () => {
    const folder = folderWith({ ...exported('01-a', 5, 'data/a.json.gz'), ...exported('02-b', 6, 'data/b.json.gz') });
    expect([await rowsOf(SQL, `${folder}/02-b`), await rowsOf(SQL, folder)]).toEqual([['1,6'], ['2,11']]);
    await expect(query(SQL, folderWith(exported('01-a', 5, '01-a/data/a.ion.gz')))).rejects.toThrow('Amazon Ion');
  });
});

describe('an S3 Inventory', () => {
  const minio = useMinio();
  const manifest = (fileFormat, ...keys) =>
    JSON.stringify({
      sourceBucket: 'shop',
      destinationBucket: 'arn:aws:s3:::elsewhere',
      fileFormat,
      fileSchema: 'Bucket, Key, IsLatest, Size, LastModifiedDate',
      files: keys.map((key) => ({ key, size: 1 })),
    });
  const reports = (prefix) => ({
    '2024-01-01T01-00Z/manifest.json': manifest('CSV', `${prefix}/data/a.csv.gz`),
    '2024-01-02T01-00Z/manifest.json': manifest('CSV', `${prefix}/data/b.csv.gz`),
    '2024-01-02T01-00Z/manifest.checksum': 'x',
    'hive/dt=2024-01-02-01-00/symlink.txt': 's3://elsewhere/data/b.csv.gz',
    'data/a.csv.gz': gzipSync('"shop","007","true","1","2024-01-01T00:00:00.000Z"\n'),
    'data/b.csv.gz': gzipSync(
      '"shop","007","false","2","2024-01-01T00:00:00.000Z"\n"shop","8","true","","2024-01-02T00:00:00.000Z"\n',
    ),
  });
  const SQL = 'SELECT min(Key), count(*), sum(Size), count_if(IsLatest) FROM t';
  const check = async (folder) => {
    expect(await rowsOf(SQL, folder)).toEqual(['007,2,2,1']);
    expect(await rowsOf(SQL, `${folder}/2024-01-01T01-00Z/`)).toEqual(['007,1,1,1']);
    expect(await rowsOf(SQL, `${folder}/2024-01-01T01-00Z/manifest.json`)).toEqual(['007,1,1,1']);
  };

  test('is its latest report, or the one that is named', () => check(folderWith(reports('inventory/shop/daily'))));

  test.runIf(hasMinio)("is read from its own bucket, which a path may name as Hadoop's tools do", async () => {
    await check((await minio.folderWith(reports('case-1'))).replace('s3:', 's3a:'));
  });

  test('may be Parquet, and not ORC', async () => {
    const files = {
      'p/manifest.json': manifest('Parquet', 'x/data/a.parquet'),
      'o/manifest.json': manifest('ORC', 'x/data/a.orc'),
    };
    const folder = await parquetFolder({ 'data/a.parquet': "SELECT 'k' AS key" }, files);
    expect(await rowsOf('FROM t', `${folder}/p/`)).toEqual(['k']);
    await expect(query('FROM t', `${folder}/o/`)).rejects.toThrow('is an S3 Inventory in ORC');
  });
});
