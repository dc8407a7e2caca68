import { linkSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';
import { range } from '../support/rows.ts';
import { parquetFolder, query } from './support.ts';

const rowsOf = async (...args) => (await query(...args)).rows;

describe('a table with a log is never read as loose files', () => {
  const LOGS = {
    'a Delta Lake table': '_delta_log/00000000000000000000.json',
    'an Iceberg table': 'metadata/00001-5e1f0a9c.metadata.json',
    'a Hudi table': '.hoodie/hoodie.properties',
  };

  test.each(Object.entries(LOGS))('%s', async (title, log) => {
    const data = { 'lake/t/data/day=1/a.parquet': 'SELECT 1 AS v', 'lake/plain/b.parquet': 'SELECT 2 AS v' };
    const folder = await parquetFolder(data, { [`lake/t/${log}`]: '{}' });
    const paths = ['lake', 'lake/t/**/*.parquet', 'lake/*/data/', 'lake/t/data', 'lake/t/data/day=1/*.parquet'];
    for (const path of [...paths.map((each) => [each]), ['lake/plain', 'lake/t']]) {
      const table = path.map((each) => `${folder}/${each}`);
      await expect(query('FROM t', table), path.join()).rejects.toThrow(`${folder}/lake/t/ is ${title}`);
    }
    expect(await rowsOf('FROM t', `${folder}/lake/p*/`)).toEqual(['2']);
    expect(await rowsOf('FROM t', `${folder}/lake/t/data/day=1/a.parquet`)).toEqual(['1']);
  });

  test('Hudi is refused by name, at its top and in a partition of any depth', async () => {
    const markers = { '.hoodie/hoodie.properties': 'x', 'americas/brazil/.hoodie_partition_metadata': 'x' };
    const folder = await parquetFolder({ 'americas/brazil/a.parquet': 'SELECT 1 AS v' }, markers);
    for (const path of [folder, `${folder}/americas/brazil`]) {
      await expect(query('FROM t', path)).rejects.toThrow(/is a Hudi table.*does not read/s);
    }
  });
});

describe("a file that holds a folder's column", () => {
  const SQL = 'SELECT x, day FROM t ORDER BY x';

  test.each([
    ['has its own value', { 'day=1/a.csv': 'x\n1\n', 'day=2/b.csv': 'x,day\n2,7\n' }, ['1,1', '2,7'], 'BIGINT'],
    ['has no rows', { 'day=2024-01-01/a.csv': 'x\n1\n', '_.csv': '', 'a.csv': 'x,day\n' }, ['1,2024-01-01'], 'DATE'],
    ['has a narrower type', { 'day=1/a.csv': 'x,Day\n1,1\n', 'day=07/b.csv': 'x\n2\n' }, ['1,1', '2,07'], 'VARCHAR'],
    ['is JSON', { 'day=1/a.json': '{"x":1}', 'day=2/b.json': '{"x":2,"day":2}' }, ['1,1', '2,2'], 'BIGINT'],
  ])('and %s leaves the folders to the others', async (_, files, rows, type) => {
    for (const job of [{}, { splitSize: 4 }]) {
      expect(await query(SQL, folderWith(files), job)).toMatchObject({ rows, types: ['BIGINT', type] });
    }
  });

  test.each([
    ['csv', (n) => `x\n${n}\n`, (n) => `x,day\n${n},${n}\n`],
    ['json', (n) => `{"x":${n}}`, (n) => `{"x":${n},"day":${n}}`],
  ])('may be the only one of its kind, outside the sample of %s', async (format, bare, full) => {
    for (const [most, odd] of [
      [bare, full],
      [full, bare],
    ]) {
      const files = range(30, (n) => [`day=${n + 10}/a.${format}`, (n === 1 ? odd : most)(n + 10)]);
      expect(await rowsOf(SQL, folderWith(Object.fromEntries(files)))).toEqual(range(30, (n) => `${n + 10},${n + 10}`));
    }
  });

  test('may be Parquet, and be filtered on', async () => {
    const folder = await parquetFolder({
      'day=1/a.parquet': 'SELECT 1 AS x',
      'day=2/b.parquet': 'SELECT 2 AS x, 3::INTEGER AS day',
    });
    expect(await rowsOf('SELECT x, day FROM t WHERE day IN (1, 3) ORDER BY x', folder)).toEqual(['1,1', '2,3']);
  });

  test('keeps its own NULLs if every file holds the column', async () => {
    const folder = folderWith({ 'day=1/a.csv': 'x,day\n1,\n', 'day=2/b.csv': 'x,day\n2,2\n' });
    expect(await rowsOf(SQL, folder)).toEqual(['1,', '2,2']);
  });
});

describe('links', () => {
  test('to a sibling add no rows, and are followed where they alone match', async () => {
    const folder = folderWith({ 'd/day=1/a.csv': 'v\n1\n', 'd/day=2/a.csv': 'v\n2\n', 'other/b.csv': 'v\n4\n' });
    const links = { current: 'day=2', 'z.csv': 'day=1/a.csv', x: '../other', y: '../other' };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, `${folder}/d/${name}`);
    expect(await rowsOf('FROM t ORDER BY v', `${folder}/d`)).toEqual(['1,1', '2,2', '4,']);
    expect(await rowsOf('SELECT v FROM t', `${folder}/d/cur*/`)).toEqual(['2']);
    expect(await rowsOf('SELECT v FROM t', [`${folder}/d/x`, `${folder}/other`])).toEqual(['4']);
  });

  test('that only save space are files of their own', async () => {
    const folder = folderWith({ 'd/a.csv': 'v\n1\n', blob: 'v\n10\n' });
    linkSync(`${folder}/d/a.csv`, `${folder}/d/b.csv`);
    for (const name of ['c.csv', 'd.csv']) symlinkSync('../blob', `${folder}/d/${name}`);
    expect(await rowsOf('SELECT sum(v) FROM t', `${folder}/d`)).toEqual(['22']);
  });
});

test.runIf(process.platform === 'linux')('names that are not UTF-8 are read, unless they are values', async () => {
  const folder = folderWith({ 'a.csv': 'v\n1\n' });
  const latin1 = (name) => Buffer.from(`${folder}/${name}`, 'latin1');
  mkdirSync(latin1('\xe9t\xe9'));
  writeFileSync(latin1('\xe9t\xe9/caf\xe9.csv'), 'v\n2\n');
  writeFileSync(latin1('\xe9t\xe9/caf\xe8.csv'), 'v\n4\n');
  expect(await rowsOf('SELECT sum(v) FROM t', folder, { splitSize: 3 })).toEqual(['7']);

  mkdirSync(latin1('k=\xe9'));
  writeFileSync(latin1('k=\xe9/a.csv'), 'v\n8\n');
  await expect(query('FROM t', folder)).rejects.toThrow('is not UTF-8. Rename it');
});

describe('a partitioned output reads back', () => {
  const write = async (sql, column) => {
    const path = `${folderWith()}/out/`;
    await runInProcess({ sql, output: { path, partitionBy: [column] } });
    return path;
  };

  test('with a column whose name would hide its folders', async () => {
    const path = await write(`SELECT 1 AS v, 'a' AS ".h"`, '.h');
    expect(await rowsOf('FROM t', path)).toEqual(['1,a']);
    expect(await rowsOf('FROM t', folderWith({ 'day=1/a.csv': 'v\n1\n', '.day=2/a.csv': 'v\n2\n' }))).toEqual(['1,1']);
  });

  test('with a long value in Japanese', async () => {
    const value = `${'東京都'.repeat(26)} 1/2`;
    expect(await rowsOf('FROM t', await write(`SELECT 1 AS v, '${value}' AS k`, 'k'))).toEqual([`1,${value}`]);
  });

  test('unless no folder can have its name', async () => {
    await expect(write(`SELECT 1 AS v, repeat('東', 90) AS k`, 'k')).rejects.toThrow(/"k=東+.*255 bytes.*partitionBy/s);
  });
});

test.each([
  ["SELECT v FROM t WHERE ts < '2024-02-01'", ['1']],
  ["SELECT v FROM t WHERE ts = '2024-03-01 01:00:00'", ['2']],
  ['SELECT min(ts) FROM t', ['2024-01-01 12:00:00']],
  ['SELECT v FROM t ORDER BY ts LIMIT 2', ['1', '2']],
  ["SELECT v FROM t JOIN (VALUES (TIMESTAMP '2024-01-01 12:00:00')) AS u(ts) USING (ts)", ['1']],
])("INT96 statistics, which leave out this file's first two rows, do not mislead %s", async (sql, rows) => {
  expect(await rowsOf(sql, `${import.meta.dirname}/fixtures/int96-statistics.parquet`)).toEqual(rows);
});
