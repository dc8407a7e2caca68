import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkJob } from '../../engine/job/check.ts';
import { checkRerunnable, standingJob } from '../../engine/trigger/standing-job.ts';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';
import { filesIn, metadataOf, newTable, read, write } from './support.ts';

const sales = (rows) => `SELECT day::DATE AS day, n FROM (VALUES ${rows}) v(day, n)`;
const BY_DAY = { partitionBy: ['day'] };

describe('modes', () => {
  test('each replaces what it says, and earlier snapshots can still be read', async () => {
    const table = newTable();
    await write(table, sales("('2026-06-14', 1), ('2026-06-15', 2), (NULL, 3)"), BY_DAY);
    await write(table, sales("('2026-06-15', 4)"), { mode: 'append' });
    await write(table, sales("('2026-06-14', 5), (NULL, 6)"), { mode: 'overwrite-partitions' });
    expect(await read(table)).toEqual([',6', '2026-06-14,5', '2026-06-15,2', '2026-06-15,4']);

    const keys = { mode: 'overwrite', where: 'day = $day' };
    await write(table, `${sales("('2026-06-15', 7)")} LIMIT 0`, keys, { params: { day: '2026-06-15' } });
    expect(await read(table)).toEqual([',6', '2026-06-14,5']);
    expect(await read({ ...table, version: 1 })).toEqual([',3', '2026-06-14,1', '2026-06-15,2']);
    await expect(read({ ...table, asOf: '2020-01-01' })).rejects.toThrow('no snapshot as old as 2020-01-01');
  });

  test('where takes in whole partitions of time, and no row may lie outside it', async () => {
    const table = newTable();
    const at = (...times) => `SELECT unnest(['${times.join("', '")}'])::TIMESTAMP AS ts`;
    const replace = (where, sql) => write(table, sql, { mode: 'overwrite', where });
    await write(table, at('2026-06-14 10:00', '2026-06-15 10:00'), { partitionBy: ['day(ts)'] });

    await replace("day(ts) = '2026-06-14'", at('2026-06-14 11:00'));
    await expect(replace("ts >= '2026-06-15 09:00'", at('2026-06-15 12:00'))).rejects.toThrow('only a part');
    await expect(replace("ts::DATE = '2026-06-15'", at('2026-06-16'))).rejects.toThrow('rows in ts_day=2026-06-16');

    expect(await read(table)).toEqual(['2026-06-14 11:00:00', '2026-06-15 10:00:00']);
  });

  test.each([
    ['year(at)', 'DATE', "at <> DATE '2026-03-05'"],
    ['month(at)', 'TIMESTAMP', "at NOT BETWEEN '2026-03-05 09:00' AND '2026-03-05 11:00'"],
    ['month(at)', 'TIMESTAMP', 'hour(at) NOT BETWEEN 9 AND 17'],
  ])('with %s of a %s, a where that spares a little of a partition is refused: %s', async (transform, type, where) => {
    const table = newTable();
    const sql = `SELECT TIMESTAMP '2026-03-05 10:00'::${type} AS "at"`;
    await write(table, sql, { partitionBy: [transform] });

    const overwriting = write(table, `${sql} LIMIT 0`, { mode: 'overwrite', where: where.replace('at', '"at"') });

    await expect(overwriting).rejects.toThrow('only a part');
  });

  test('with no mode, a run does not remove the partitions of a run with other params', async () => {
    const table = newTable();
    const day = (value) => write(table, 'SELECT $day::DATE AS day, 1 AS n', BY_DAY, { params: { day: value } });
    await day('2026-06-14');

    await expect(day('2026-06-15')).rejects.toMatchObject({
      exitStatus: 2,
      message: expect.stringContaining('output.mode'),
    });
    expect(await read(table)).toEqual(['2026-06-14,1']);
  });

  test('a write that forgets the format is told of it, and harms nothing', async () => {
    const table = newTable();
    await write(table, 'SELECT 1 AS n');

    await expect(runInProcess({ sql: 'SELECT 2 AS n', output: table.path })).rejects.toThrow('format: iceberg');
    expect(await read(table)).toEqual(['1']);
  });
});

test.each([
  ['n < 4', ['1', '2', '3']],
  ['n <= 3', ['1', '2', '3']],
  ['n > 3', ['4', '5', '6']],
  ['n >= 4', ['4', '5', '6']],
  ['n = 3', ['3']],
])('passing over files by their bounds loses no row of %s', async (condition, expected) => {
  const table = newTable();
  await write(table, 'SELECT range AS n, (range - 1) // 2 AS pair FROM range(1, 7)', { partitionBy: ['pair'] });

  expect(await read(table, `SELECT n FROM t WHERE ${condition}`)).toEqual(expected);
});

describe('an upsert', () => {
  const upsert = { mode: 'upsert', key: ['id'] };

  test('replaces, adds and deletes by key, and rewrites only the files that hold a key', async () => {
    const table = newTable();
    await write(table, 'SELECT range * 2 AS id, range % 3 AS shop FROM range(6)', { partitionBy: ['shop'] });
    const before = await read(table, 'SELECT DISTINCT filename FROM t WHERE shop = 2');
    const changes = 'FROM (VALUES (0, 1, false), (5, 0, NULL), (8, 1, true), (99, 0, true)) v(id, shop, gone)';

    await write(table, changes, { ...upsert, deleteIf: 'gone' }, { strategy: 'shuffle', partitions: 2 });

    expect(await read(table)).toEqual(['0,1', '10,2', '2,1', '4,2', '5,0', '6,0']);
    expect(await read(table, 'SELECT DISTINCT filename FROM t WHERE shop = 2')).toEqual(before);
  });

  test.each([
    ['(1), (1)', 'more than one row with 1 in output.key'],
    ['(1), (NULL)', 'a NULL in output.key'],
  ])('of the keys %s is refused', async (rows, message) => {
    await expect(write(newTable(), `FROM (VALUES ${rows}) v(id)`, upsert)).rejects.toThrow(message);
  });

  test('may read the table that it writes', async () => {
    const table = newTable();
    await write(table, "SELECT range AS id, 'a' AS filename FROM range(2)", upsert);

    await write(table, "SELECT id, filename || 'b' AS filename FROM t WHERE id = 1", upsert, { tables: { t: table } });

    expect(await read(table)).toEqual(['0,a', '1,ab']);
  });
});

describe('columns', () => {
  test('are added, cast where nothing is lost, and widened where that is enough', async () => {
    const table = newTable();
    const append = (sql) => write(table, sql, { mode: 'append' });
    await append('SELECT 1 AS id, 1.25 AS price, {a: 1} AS s');
    await append("SELECT 2::BIGINT AS ID, 3::BIGINT AS price, {b: 'x', a: 2} AS s, 'new' AS note");
    expect(metadataOf(table).schemas.at(-1).fields[0].type).toBe('int');
    await append('SELECT 9007199254740993 AS id, 100.5 AS price');

    await expect(append('SELECT 4 AS id, 0.125 AS price')).rejects.toThrow('column price: "0.125" is not a DECIMAL');
    expect(await read(table, 'SELECT id, price, s.a, s.b, note FROM t')).toEqual([
      '1,1.25,1,,',
      '2,3.00,2,x,new',
      '9007199254740993,100.50,,,',
    ]);
  });

  test('and partitions become those of a result that replaces everything', async () => {
    const table = newTable();
    await write(table, 'SELECT 1 AS a, 2 AS b, 3 AS c');
    await write(table, "SELECT 'x' AS c, 4 AS a", { partitionBy: ['bucket(4', 'a)'] });

    expect(await read(table)).toEqual(['x,4']);
    expect(await read({ ...table, version: 1 })).toEqual(['1,2,3']);
    await expect(write(table, 'SELECT 5 AS a', { mode: 'append', partitionBy: ['a'] })).rejects.toThrow(
      'partitioned by [bucket(4, a)]',
    );
  });
});

describe('reading', () => {
  test('opens only the files that can match, and after a commit only the new ones', async () => {
    const [table, work] = [newTable(), folderWith()];
    const append = (from) => write(table, `SELECT range AS id FROM range(${from}, ${from + 10})`, { mode: 'append' });
    const run = async (sql) => (await runInProcess({ sql, tables: { t: table }, splitSize: '1KB' }, { work })).result;
    await append(0);
    await append(10);
    expect((await run('SELECT id FROM t WHERE id = 12')).receipt.tables.t.objects).toBe(1);
    await run('SELECT sum(id) FROM t');
    await append(20);

    const result = await run('SELECT sum(id) FROM t');

    expect(Object.values((await result.rows())[0]).map(Number)).toEqual([435]);
    expect(result.receipt.stages[0]).toMatchObject({ tasks: 3, reused: 2 });
  });
});

describe('refusals', () => {
  /** A table of two versions, as a catalog would have named its files. */
  async function catalogued() {
    const source = newTable();
    await write(source, 'SELECT 1 AS n');
    await write(source, 'SELECT 2 AS n');
    const text = (name) => readFileSync(join(source.path, name), 'latin1').replace('/v1.metadata', '/00000-a.metadata');
    const files = ['data', 'metadata'].flatMap((folder) => filesIn(source, folder).map((name) => `${folder}/${name}`));
    const renamed = (name) => name.replace('/v1.', '/00000-a.').replace('/v2.', '/00001-b.');
    const copies = files
      .filter((name) => !name.includes('hint'))
      .map((name) => [renamed(name), Buffer.from(text(name), 'latin1')]);
    return { path: folderWith(Object.fromEntries(copies)) };
  }

  test("a catalog's table is read by path while its files form one chain, and is never written by path", async () => {
    const table = await catalogued();
    const metadata = (name) => join(table.path, 'metadata', `${name}.metadata.json`);
    expect(await read(table)).toEqual(['2']);
    await expect(write(table, 'SELECT 3 AS n')).rejects.toThrow('A catalog manages');

    writeFileSync(metadata('00001-c'), readFileSync(metadata('00001-b')));

    await expect(read(table)).rejects.toThrow('is in doubt');
    expect(await read({ path: metadata('00000-a') })).toEqual(['1']);
  });

  test.each([
    ['"format-version":2', '"format-version":3', 'Iceberg format version 3'],
    ['"type":"int"', '"type":"variant"', 'the Iceberg type variant'],
    ['"properties":{', '"properties":{"encryption.key-id":"k",', 'Iceberg encryption'],
  ])('%s as %s is refused by name', async (from, to, feature) => {
    const table = newTable();
    await write(table, 'SELECT 1 AS n');
    const file = join(table.path, 'metadata/v1.metadata.json');
    writeFileSync(file, readFileSync(file, 'utf8').replace(from, to));

    await expect(read(table)).rejects.toThrow(`uses ${feature}`);
  });

  test.each([
    [{ mode: 'append', format: 'parquet' }, 'output.format: iceberg'],
    [{ mode: 'upsert' }, 'needs output.key'],
    [{ key: 'n' }, 'go with output.mode: upsert'],
    [{ partitionBy: ['day(n)'] }, 'cannot partition by day(n)'],
    [{ mode: 'overwrite-partitions' }, 'needs output.partitionBy'],
    [{ catalog: 'glue' }, 'output.table go together'],
  ])('an output with %j is refused', async (keys, message) => {
    await expect(write(newTable(), 'SELECT 1 AS n', keys)).rejects.toThrow(message);
  });

  test("a folder of someone else's files does not become a table", async () => {
    await expect(write({ path: folderWith({ 'a.csv': 'n\n1\n' }) }, 'SELECT 1 AS n')).rejects.toThrow('a.csv');
  });

  test('a job that reruns on every change may neither append nor start itself', () => {
    const job = (t, keys) =>
      checkJob({ sql: 'FROM t', tables: { t }, output: { path: '/t/', format: 'iceberg', ...keys } }, '/');

    expect(() => checkRerunnable(standingJob(job('/in/', { mode: 'append' })))).toThrow(
      'would add the same rows again',
    );
    expect(() => checkRerunnable(standingJob(job('/t')))).toThrow('each run would start another');
    expect(() => checkRerunnable(standingJob(job('/t'), '_READY'))).not.toThrow();
  });
});
