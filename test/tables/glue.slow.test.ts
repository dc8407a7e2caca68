import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import {
  BatchCreatePartitionCommand,
  CreateDatabaseCommand,
  CreateTableCommand,
  GlueClient,
} from '@aws-sdk/client-glue';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { checkJob } from '../../engine/job/check.ts';
import { createStore } from '../../engine/store/index.ts';
import { standingJob } from '../../engine/trigger/standing-job.ts';
import { dueRuns } from '../../statemachine/watch.ts';
import { hasMoto, startGlue } from '../iceberg/servers.ts';
import { runInProcess } from '../support/in-process.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { parquetFolder, query } from './support.ts';

const LAZY = 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe';
const OPEN_CSV = 'org.apache.hadoop.hive.serde2.OpenCSVSerde';
const JSON_SERDE = 'org.openx.data.jsonserde.JsonSerDe';
const PARQUET = 'org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe';

describe.runIf(hasMinio && hasMoto)("tables in moto's Glue", () => {
  const minio = useMinio();
  let server;
  let glue;
  let tables = 0;
  beforeAll(async () => {
    server = await startGlue();
    process.env.AWS_ENDPOINT_URL_GLUE = server.proxy.endpoint;
    glue = new GlueClient();
    await glue.send(new CreateDatabaseCommand({ DatabaseInput: { Name: 'shop' } }));
  });
  afterAll(() => {
    delete process.env.AWS_ENDPOINT_URL_GLUE;
    server.stop();
  });

  const columnsOf = (types) => Object.entries(types).map(([Name, Type]) => ({ Name, Type }));
  /** `partitions` has each one's values by its folder. */
  async function declare(Location, { serde, options, columns = { v: 'int' }, keys = {}, partitions = {}, ...rest }) {
    const Name = `t${++tables}`;
    const storage = {
      Location,
      Columns: columnsOf(columns),
      SerdeInfo: { SerializationLibrary: serde, Parameters: options },
    };
    const TableInput = { Name, StorageDescriptor: storage, PartitionKeys: columnsOf(keys), ...rest };
    await glue.send(new CreateTableCommand({ DatabaseName: 'shop', TableInput }));
    const PartitionInputList = Object.entries(partitions).map(([folder, Values]) => ({
      Values,
      StorageDescriptor: { ...storage, Location: `${Location}/${folder}` },
    }));
    await glue.send(new BatchCreatePartitionCommand({ DatabaseName: 'shop', TableName: Name, PartitionInputList }));
    return { catalog: 'glue', table: `shop.${Name}` };
  }
  const cells = async (t, job) =>
    (await runInProcess({ sql: 'FROM t ORDER BY 1', tables: { t }, ...job })).result.preview(99);
  const parquet = async (sql) => readFileSync(`${await parquetFolder({ a: sql })}/a`);

  test("text has Hive's delimiter and NULL, and no quotes", async () => {
    const folder = await minio.folderWith({
      '000000_0': '1\x01"007\x011.50\n2\x01\x01\n3\x01\\N\x01\\N\n4\n',
      '000001_0.gz': gzipSync('5\x01Total\x012\n'),
      _SUCCESS: '',
    });
    const table = await declare(folder, { serde: LAZY, columns: { id: 'int', code: 'string', price: 'decimal(8,2)' } });
    const rows = [
      ['1', '"007', '1.50'],
      ['2', '', null],
      ['3', null, null],
      ['4', null, null],
      ['5', 'Total', '2.00'],
    ];
    expect([await cells(table), await cells(table, { splitSize: 9 })]).toEqual([rows, rows]);
  });

  test('CSV has the partitions that are declared, wherever they lie, and only the wanted ones are listed', async () => {
    const files = {
      'a/x.csv': 'ID,Note\n1,"a,""b"""\n',
      'b/x.csv': 'other,names\n2,\\N\n',
      'day=2024-01-03/x.csv': 'h,h\n3,c\n',
    };
    const table = await declare(await minio.folderWith(files), {
      serde: OPEN_CSV,
      columns: { id: 'bigint', note: 'string' },
      keys: { day: 'date', shop: 'string' },
      partitions: {
        a: ['2024-01-01', '007'],
        b: ['2024-01-02', '__HIVE_DEFAULT_PARTITION__'],
        empty: ['2024-01-04', 'x'],
      },
      Parameters: { 'skip.header.line.count': '1' },
    });
    expect(await cells(table)).toEqual([
      ['1', 'a,"b"', '2024-01-01', '007'],
      ['2', '\\N', '2024-01-02', null],
    ]);
    const one = await query("SELECT id FROM t WHERE day = '2024-01-02'", table);
    expect([one.rows, one.receipt.tables.t.objects]).toEqual([['2'], 1]);
    expect((await query("SELECT count(*) FROM t WHERE day > '2025-01-01'", table)).rows).toEqual(['0']);
  });

  test('JSON has only the declared keys, in any case', async () => {
    const folder = await minio.folderWith({ a: '{"ID":1,"Tags":[{"K":"x","n":2,"more":1}],"extra":1}\n{"id":2}\n' });
    const table = await declare(folder, {
      serde: JSON_SERDE,
      columns: { id: 'int', tags: 'array<struct<k:string,n:int>>' },
    });
    expect(await cells(table)).toEqual([
      ['1', "[{'k': x, 'n': 2}]"],
      ['2', null],
    ]);
  });

  test("Parquet is read by name, a partition's value wins, and nothing is rounded", async () => {
    const folder = await minio.folderWith({
      'k=1/a': await parquet("SELECT 9 AS k, 1 AS ID, encode('é') AS s, {B: 2, c: 3} AS nested, 0 AS dropped"),
      'k=2/a': await parquet('SELECT 2.5 AS id'),
    });
    const columns = { id: 'bigint', s: 'varchar(9)', nested: 'struct<a:string,b:int>' };
    const table = await declare(folder, {
      serde: PARQUET,
      columns,
      keys: { k: 'int' },
      partitions: { 'k=1': ['1'], 'k=2': ['2'] },
    });
    expect((await query('FROM t WHERE k = 1', table)).rows).toEqual(["1,é,{'a': NULL, 'b': 2},1"]);
    await expect(query('FROM t', table)).rejects.toThrow('"2.5" is not a BIGINT');
  });

  test('Delta is read by its log, as Athena or Spark declares it, and a commit is noticed', async () => {
    const file = await parquet('SELECT 1::BIGINT AS v');
    const add = (path) => JSON.stringify({ add: { path, size: file.length } });
    const schemaString = JSON.stringify({ type: 'struct', fields: [{ name: 'v', type: 'long' }] });
    const first = `{"protocol":{"minReaderVersion":1}}\n${JSON.stringify({ metaData: { schemaString } })}\n${add('a.parquet')}`;
    const log = (version) => `_delta_log/0000000000000000000${version}.json`;
    const folder = await minio.folderWith({ 'a.parquet': file, 'b.parquet': file, [log(0)]: first });
    const athena = await declare(folder, { Parameters: { table_type: 'DELTA' } });
    const spark = await declare(`${folder}-__PLACEHOLDER__`, {
      options: { path: folder.replace('s3', 's3a') },
      Parameters: { 'spark.sql.sources.provider': 'delta' },
    });
    expect([await cells(athena), await cells(spark)]).toEqual([[['1']], [['1']]]);
    await expect(cells(await declare(folder, { serde: PARQUET }))).rejects.toThrow('is a Delta Lake table');

    const ending = new AbortController();
    onTestFinished(() => ending.abort());
    const due = dueRuns(standingJob(checkJob({ sql: 'FROM t', tables: { t: athena } }, '/')), ending.signal)[
      Symbol.asyncIterator
    ]();
    await due.next();
    await createStore().write(`${folder}/${log(1)}`, add('b.parquet'));
    expect(await due.next()).toEqual({ done: false });
    expect([await cells(athena), await cells({ ...athena, version: 0 })]).toEqual([[['1'], ['1']], [['1']]]);
  });

  test.each([
    ['the SerDe OrcSerde', { serde: 'org.apache.hadoop.hive.ql.io.orc.OrcSerde' }],
    ['partition projection', { serde: LAZY, Parameters: { 'projection.enabled': 'true' } }],
    ["Hive's transactions", { serde: PARQUET, Parameters: { transactional: 'true' } }],
    ['mapping.v', { serde: JSON_SERDE, options: { 'mapping.v': 'value' } }],
    ['of the type uniontype<int,string>', { serde: PARQUET, columns: { v: 'uniontype<int,string>' } }],
    ['is a Hudi table', { serde: PARQUET, Parameters: { 'spark.sql.sources.provider': 'hudi' } }],
    ['is a view', { TableType: 'VIRTUAL_VIEW' }],
  ])('one with %s is refused by name', async (message, table) => {
    await expect(cells(await declare('s3://test/none', table))).rejects.toThrow(message);
  });

  test('a location is never on this machine', async () => {
    await expect(cells(await declare(await parquetFolder({ a: 'SELECT 1 AS v' }), { serde: PARQUET }))).rejects.toThrow(
      'a location outside S3',
    );
  });
});
