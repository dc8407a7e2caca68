import { cpSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { checkJob } from '../../engine/job/check.ts';
import { callsForRun, standingJob } from '../../engine/trigger/standing-job.ts';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';
import { dataPath, hasData } from '../support/needs.ts';
import { range } from '../support/rows.ts';
import { duckRows, parquetFolder, query } from './support.ts';

const rowsOf = async (...args) => (await query(...args)).rows;
const logPath = (folder, version) => join(folder, '_delta_log', `${String(version).padStart(20, '0')}.json`);
const commit = (folder, version, ...actions) =>
  writeFileSync(logPath(folder, version), actions.map(JSON.stringify).join('\n'));
const add = (folder, path, more) => ({ add: { path, size: statSync(join(folder, decodeURI(path))).size, ...more } });
const metaData = (fields, more) => ({
  metaData: { schemaString: JSON.stringify({ type: 'struct', fields }), ...more },
});
const V = { name: 'v', type: 'long' };
const FIRST_READER = { protocol: { minReaderVersion: 1 } };
const withLog = (queries) => parquetFolder(queries, { '_delta_log/.keep': '' });

describe.runIf(hasData('delta'))('tables that Spark wrote', () => {
  const NAMES = [
    'basic-with-inserts-merge',
    'dv-partitioned-with-checkpoint',
    'multi-part-checkpoint',
    'table-with-columnmapping-mode-id',
    'v2-checkpoint-json',
    'v2-checkpoint-parquet',
  ];
  const expected = async (name) =>
    (await duckRows(`FROM '${dataPath('delta', name, 'expected/*.parquet')}'`)).map((row) => row.join()).sort();
  const actual = async (...args) => (await rowsOf('FROM t', ...args)).sort();

  test.each(NAMES)('%s gives the rows that Spark read', async (name) => {
    expect(await actual(dataPath('delta', name, 'delta'))).toEqual(await expected(name));
  });

  test.each([
    ['multi-part-checkpoint', 1],
    ['v2-checkpoint-json', 2],
    ['v2-checkpoint-parquet', 2],
  ])('%s needs no commit that its checkpoint covers', async (name, last) => {
    const folder = folderWith();
    cpSync(dataPath('delta', name, 'delta'), folder, { recursive: true });
    for (let version = 0; version <= last; version++) rmSync(logPath(folder, version));
    expect(await actual(folder, { splitSize: 500 })).toEqual(await expected(name));
    await expect(query('FROM t', { path: folder, version: 0 })).rejects.toThrow('commit 0 is no longer in _delta_log');
  });

  test('a checkpoint that lacks a part is passed over', async () => {
    const folder = folderWith();
    cpSync(dataPath('delta', 'multi-part-checkpoint', 'delta'), folder, { recursive: true });
    rmSync(logPath(folder, 1).replace('.json', '.checkpoint.0000000002.0000000002.parquet'));
    expect(await actual(folder)).toEqual(await expected('multi-part-checkpoint'));
  });
});

test('columns are found by their physical names, at any depth', async () => {
  const named = (name, type, physicalName) => ({
    name,
    type,
    metadata: { 'delta.columnMapping.physicalName': physicalName },
  });
  const folder = await withLog({ 'a b.parquet': "SELECT 1 AS a, 2 AS b, [{x: 3, y: 4}] AS c, 'gone' AS d" });
  const element = { type: 'struct', fields: [named('x', 'long', 'y'), named('new', 'string', 'z')] };
  const fields = [
    named('a', 'long', 'b'),
    named('day', 'date', 'p'),
    named('list', { type: 'array', elementType: element }, 'c'),
    named('d', 'string', 'e'),
  ];
  const table = metaData(fields, { partitionColumns: ['day'], configuration: { 'delta.columnMapping.mode': 'name' } });
  commit(
    folder,
    0,
    { protocol: { minReaderVersion: 2 } },
    table,
    add(folder, 'a%20b.parquet', { partitionValues: { p: '2024-01-02' } }),
  );
  expect(await rowsOf('FROM t', folder)).toEqual(["2,2024-01-02,[{'x': 4, 'new': NULL}],"]);
});

describe('a deletion vector', () => {
  const deleted = async (rows, deletionVector, files = {}) => {
    const folder = await parquetFolder(
      { 'a.parquet': `SELECT range AS v FROM range(${rows})` },
      { '_delta_log/.keep': '', ...files },
    );
    const protocol = { minReaderVersion: 3, readerFeatures: ['deletionVectors'] };
    commit(folder, 0, { protocol }, metaData([V]), add(folder, 'a.parquet'));
    commit(folder, 1, add(folder, 'a.parquet', { deletionVector }), { remove: { path: 'a.parquet' } });
    return rowsOf(`SELECT count(*), sum(v) FROM (SELECT range AS v FROM range(${rows}) EXCEPT FROM t)`, folder, {
      splitSize: '300KB',
    });
  };

  test("may be inline, as the protocol's example of rows 3, 4, 7, 11, 18 and 29 is", async () => {
    const pathOrInlineDv = 'wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L';
    expect(await deleted(40, { storageType: 'i', pathOrInlineDv, sizeInBytes: 40, cardinality: 6 })).toEqual(['6,72']);
  });

  test('may have runs, a bitmap and an array, and is checked', async () => {
    const shorts = (...values) => Buffer.from(new Uint16Array(values).buffer);
    const bitmap = Buffer.concat([
      Buffer.from('d1d33964' + '0100000000000000' + '00000000', 'hex'),
      shorts(12347, 2),
      Buffer.of(0b001),
      shorts(0, 99, 1, 32767, 2, 1),
      shorts(1, 10, 99),
      Buffer.alloc(8192, 0b01010101),
      shorts(5, 7),
    ]);
    const rows = [...range(100, (n) => 10 + n), ...range(32768, (n) => 65536 + 2 * n), 131077, 131079];
    const number = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
    const file = (body) => ({
      'ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin': Buffer.concat([
        Buffer.of(1),
        number(body.length),
        body,
        number(crc32(bitmap)),
      ]),
    });
    const vector = {
      storageType: 'u',
      pathOrInlineDv: 'ab^-aqEH.-t@S}K{vb[*k^',
      offset: 1,
      sizeInBytes: bitmap.length,
      cardinality: rows.length,
    };
    expect(await deleted(140_000, vector, file(bitmap))).toEqual([`${rows.length},${rows.reduce((a, b) => a + b)}`]);
    await expect(deleted(10, vector, file(Buffer.from(bitmap).fill(0, 99, 100)))).rejects.toThrow('is damaged');
  });
});

test('statistics pass over files, but not where a writer has cut them short', async () => {
  const folder = await withLog({
    'a.parquet': "SELECT 9007199254740993 AS v, 'abcd' AS s, TIMESTAMPTZ '2024-01-01 00:00:00.0009' AS ts",
    'b.parquet': "SELECT 1 AS v, 'a' AS s, TIMESTAMPTZ '2020-01-01' AS ts",
  });
  const stats = (values) => ({ stats: `{"numRecords":1,"minValues":${values},"maxValues":${values}}` });
  const a = add(folder, 'a.parquet', stats('{"v":9007199254740993,"s":"ab","ts":"2024-01-01T01:00:00.000+01:00"}'));
  const b = add(folder, 'b.parquet', stats('{"v":1,"s":"A","ts":"2020-01-01T00:00:00.000Z"}'));
  commit(
    folder,
    0,
    FIRST_READER,
    metaData([V, { name: 's', type: 'string' }, { name: 'ts', type: 'timestamp' }]),
    a,
    b,
  );
  rmSync(join(folder, 'b.parquet'));
  for (const where of ['v > 9007199254740992', "s = 'abcd'", "ts > '2024-01-01 00:00:00.0005'"]) {
    expect(await rowsOf(`SELECT s FROM t WHERE ${where}`, folder)).toEqual(['abcd']);
  }
  expect(await rowsOf('SELECT count(*) FROM t WHERE v = 2', folder)).toEqual(['0']);
  await expect(query('FROM t', folder)).rejects.toThrow('b.parquet does not exist');
});

describe('a table with three commits', () => {
  const DAY = 86_400;
  const history = async () => {
    const folder = await withLog(Object.fromEntries(range(3, (n) => [`${n}.parquet`, `SELECT ${n}::BIGINT AS v`])));
    const info = (day) => ({ commitInfo: { timestamp: day * DAY * 1000 } });
    commit(folder, 0, info(0), FIRST_READER, metaData([V]), add(folder, '0.parquet'));
    commit(folder, 1, info(2), add(folder, '1.parquet'));
    commit(folder, 2, info(4), { remove: { path: '0.parquet' } }, add(folder, '2.parquet'));
    return folder;
  };

  test("is read as of a version, a file's time or, once copied, the writer's", async () => {
    const path = await history();
    const at = (keys) => rowsOf('FROM t ORDER BY v', { path, ...keys });
    expect([await at({ format: 'delta' }), await at({ version: 0 })]).toEqual([['1', '2'], ['0']]);
    expect(await at({ asOf: '1970-01-04' })).toEqual(['0', '1']);
    for (const version of [0, 1, 2]) utimesSync(logPath(path, version), 0, (10 + version) * DAY);
    expect(await at({ asOf: '1970-01-11 12:00:00' })).toEqual(['0']);
    await expect(at({ version: 3 })).rejects.toThrow('go from 0 to 2');
    await expect(at({ asOf: '1969-01-01' })).rejects.toThrow('before the earliest commit');
  });

  test('is refused with a commit missing or cut short', async () => {
    const path = await history();
    writeFileSync(logPath(path, 2), readFileSync(logPath(path, 2)).subarray(0, -3));
    await expect(query('FROM t', path)).rejects.toThrow('is not a whole entry of a Delta log');
    rmSync(logPath(path, 1));
    await expect(query('FROM t', path)).rejects.toThrow('commit 1 is no longer');
  });
});

test('after a commit only its new file is read', async () => {
  const folder = await withLog(Object.fromEntries(range(4, (n) => [`${n}.parquet`, `SELECT ${n}::BIGINT AS v`])));
  commit(folder, 0, FIRST_READER, metaData([V]), ...range(3, (n) => add(folder, `${n}.parquet`)));
  const work = folderWith();
  const job = { sql: 'SELECT sum(v) FROM t', tables: { t: folder }, splitSize: 1000 };
  await runInProcess(job, { work });
  commit(folder, 1, add(folder, '3.parquet'));
  const { result } = await runInProcess(job, { work });
  expect([await result.preview(1), result.receipt.stages[0]]).toMatchObject([[['6']], { tasks: 4, reused: 3 }]);
});

test('a commit starts a run, and a file that is not yet committed does not', () => {
  const standing = standingJob(checkJob({ sql: 'FROM t', tables: { t: { path: 's3://b/t', format: 'delta' } } }, '/'));
  const starts = (key) => callsForRun(standing, { path: `s3://b/${key}`, kind: 'created' });
  const keys = [logPath('t', 7), logPath('other', 7), 't/a.parquet', 't/_delta_log/00000000000000000007.crc'];
  expect(keys.map(starts)).toEqual([true, false, false, false]);
});

test.each([
  [{ protocol: { minReaderVersion: 4 } }, 'reader version 4'],
  [{ protocol: { minReaderVersion: 3, readerFeatures: ['catalogManaged'] } }, 'the reader feature catalogManaged'],
  [metaData([{ name: 'x', type: 'variant' }]), 'a column, x, of the type variant'],
  [metaData([V], { format: { provider: 'orc' } }), 'files of the format orc'],
  [{ add: { path: 'abfss://c@a/x.parquet', size: 1 } }, 'abfss://c@a/x.parquet, which is not in S3'],
])('%j is refused by name', async (action, message) => {
  const folder = await withLog({});
  commit(folder, 0, FIRST_READER, metaData([V]));
  commit(folder, 1, action);
  await expect(query('FROM t', folder)).rejects.toThrow(message);
});
