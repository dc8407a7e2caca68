import { CreateDatabaseCommand, CreateTableCommand, GetTableCommand, GlueClient } from '@aws-sdk/client-glue';
import { CfnParameter, Duration } from 'aws-cdk-lib';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Fanjoin } from 'fanjoin/cdk';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { createStore, getJson } from '../../engine/store/index.ts';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { deploy, hasMoto } from './cloud/cloud.ts';
import { ACCOUNT, isAllowed, serve } from './cloud/gateway.ts';
import { resourcesOf, synthesise } from './support.ts';

const inGlue = (table) => ({ catalog: 'glue', table });
const TOTALS = {
  sql: 'SELECT shop, sum(amount)::BIGINT AS total FROM orders GROUP BY shop',
  tables: { orders: inGlue('Shop.Orders') },
  output: { ...inGlue('shop.totals'), format: 'iceberg', mode: 'append' },
  trigger: false,
};

describe.runIf(hasMinio && hasMoto)('a stack whose jobs name tables in Glue', () => {
  const minio = useMinio();
  const store = createStore();
  let cloud;
  let glue;
  let started = 0;
  const execute = async (job) => {
    const { name } = await cloud.execute(`run-${++started}`, { job });
    return getJson(store, `${cloud.work}/runs/${name}/receipt.json`);
  };
  const reading = (table) => ({ sql: 'FROM t', tables: { t: table } });
  const createTable = (DatabaseName, TableInput) => glue.send(new CreateTableCommand({ DatabaseName, TableInput }));

  beforeAll(async () => {
    const build = (scope) => {
      const joins = new Fanjoin(scope, 'Joins', {
        bucket: Bucket.fromBucketName(scope, 'Lake', 'lake'),
        read: ['delta/day=1/'],
        write: ['shop/', 'results/'],
        jobs: {
          totals: TOTALS,
          latest: {
            sql: 'SELECT shop, max(amount) AS most FROM t GROUP BY shop',
            tables: { t: inGlue('open.any') },
            output: { ...inGlue('shop.latest'), mode: 'upsert', key: ['shop'] },
            window: Duration.seconds(1),
          },
          double: {
            sql: 'SELECT 2 * sum(total)::BIGINT AS total FROM t',
            tables: { t: 'own/' },
            output: { path: 'own/', format: 'iceberg' },
            trigger: false,
          },
        },
        catalogs: { glue: { read: ['open.*'] } },
      });
      joins.grantRun(new Role(scope, 'Runner', { assumedBy: new AccountRootPrincipal() }));
    };
    await minio.createBucket('lake');
    cloud = await deploy(synthesise(build, { bundle: true }), minio);
    glue = new GlueClient({ endpoint: cloud.endpoint });
    for (const Name of ['shop', 'open']) {
      await glue.send(new CreateDatabaseCommand({ DatabaseInput: { Name, LocationUri: `s3://lake/${Name}` } }));
    }
    await store.write('s3://lake/shop/orders/a.json', '{"shop":"a","amount":2}\n{"shop":"a","amount":3}\n');
    const StorageDescriptor = {
      Location: 's3://lake/shop/orders/',
      Columns: [
        { Name: 'shop', Type: 'string' },
        { Name: 'amount', Type: 'int' },
      ],
      InputFormat: 'org.apache.hadoop.mapred.TextInputFormat',
      SerdeInfo: { SerializationLibrary: 'org.openx.data.jsonserde.JsonSerDe' },
    };
    for (const [database, Name] of [
      ['shop', 'orders'],
      ['shop', 'salaries'],
      ['open', 'any'],
    ]) {
      await createTable(database, { Name, TableType: 'EXTERNAL_TABLE', StorageDescriptor });
    }
  });
  afterAll(() => cloud?.stop());

  test('reads one, and creates another and adds to it, within its policies', async () => {
    for (const _ of [1, 2]) expect(await execute('totals')).toMatchObject({ status: 'succeeded', rows: 1 });
    const { Table } = await glue.send(new GetTableCommand({ DatabaseName: 'shop', Name: 'totals' }));
    expect(Table.Parameters.metadata_location).toMatch(/^s3:\/\/lake\/shop\/totals\/metadata\/00001-/);
    const tables = ['--set', 'tables.t={catalog: glue, table: shop.totals}'];
    const { stdout, stderr } = await cloud.command('run', '--sql', 'FROM t', ...tables);
    expect(stdout, stderr).toBe('shop,total\na,5\na,5\n');
    expect(await execute(reading(inGlue('open.any')))).toMatchObject({ status: 'succeeded', rows: 2 });
    expect(cloud.calls().filter(({ action, allowed }) => action.startsWith('glue:') && !allowed)).toEqual([]);
  });

  test('starts an upsert when Glue tells of a change to the table that it reads, and to no other', async () => {
    const runs = async () => (await cloud.executions()).filter(({ name }) => name.startsWith('latest-'));
    const tell = (level, detail) => cloud.deliver('aws.glue', `Glue Data Catalog ${level} State Change`, detail);
    await tell('Table', { databaseName: 'shop', tableName: 'latest', typeOfChange: 'UpdateTable' });
    expect(await runs()).toEqual([]);

    for (const [count, level, detail] of [
      [1, 'Database', { changedTables: ['any'], typeOfChange: 'CreateTable' }],
      [2, 'Table', { tableName: 'any', typeOfChange: 'UpdateTable' }],
    ]) {
      await tell(level, { databaseName: 'open', ...detail });
      const succeeded = async () => (await runs()).filter(({ status }) => status === 'SUCCEEDED');
      await vi.waitFor(async () => expect(await succeeded()).toHaveLength(count), { timeout: 90_000, interval: 300 });
    }

    const table = ['--set', 'tables.t={catalog: glue, table: shop.latest}'];
    expect((await cloud.command('run', '--sql', 'FROM t', ...table)).stdout).toBe('shop,most\na,3\n');
  });

  test('runs a job that reads the Iceberg table that it writes', async () => {
    await execute({ sql: 'SELECT 21::BIGINT AS total', output: { path: 's3://lake/own/', format: 'iceberg' } });
    expect(await execute('double')).toMatchObject({ status: 'succeeded' });
    const { stdout } = await cloud.command('run', '--sql', 'FROM t', '--table', 't=s3://lake/own/');
    expect(stdout).toBe('total\n42\n');
  });

  test('sees that a granted folder is part of a Delta table, though it may list nothing else of it', async () => {
    await store.write('s3://lake/delta/_delta_log/00000000000000000000.json', '{}');
    await execute({ sql: 'SELECT 1 AS n', output: 's3://lake/results/a.parquet' });
    await store.write('s3://lake/delta/day=1/a.parquet', { concat: ['s3://lake/results/a.parquet'] });
    expect((await execute(reading('s3://lake/delta/day=1/'))).error.message).toContain('is a Delta Lake table');
  });

  test('is granted no other table, and cannot change one that it reads', async () => {
    const may = (action, table) =>
      isAllowed(cloud.policiesOf('WorkerRole'), `glue:${action}`, `arn:aws:glue:us-east-1:${ACCOUNT}:table/${table}`);
    expect(await may('GetPartitions', 'shop/orders')).toBe(true);
    expect(await may('GetTable', 'shop/salaries')).toBe(false);
    expect(await may('UpdateTable', 'shop/orders')).toBe(false);
    expect(await may('CreateTable', 'open/new')).toBe(false);
    expect(await may('DeleteTable', 'shop/totals')).toBe(false);
  });

  test('refuses a table or a catalog that the construct does not name, before any call', async () => {
    let calls = 0;
    const other = await serve((_, __, response) => response.writeHead(404).end(String(++calls)));
    const writing = (output) => ({ sql: 'SELECT 1 AS n', output: { ...output, format: 'iceberg' } });
    const elsewhere = { catalog: other.endpoint, table: 'shop.totals' };
    for (const job of [
      reading(inGlue('shop.salaries')),
      writing(inGlue('shop.orders')),
      reading(elsewhere),
      writing(elsewhere),
    ]) {
      expect((await execute(job)).error.message).toMatch(/The stack may not (read|write) shop\.\w+ in the catalog/);
    }
    other.stop();
    expect(calls).toBe(0);
  });

  test("does not read the function's own files because a catalog names them", async () => {
    const file = `${folderWith({ 'v1.metadata.json': 'private' })}/v1.metadata.json`;
    await createTable('open', { Name: 'local', Parameters: { table_type: 'ICEBERG', metadata_location: file } });
    expect((await execute(reading(inGlue('open.local')))).error.message).toContain('is a local path');
  });
});

const workerPolicy = (stack) =>
  resourcesOf(stack, 'AWS::IAM::Policy').find(({ Properties }) => Properties.PolicyName.includes('Worker')).Properties
    .PolicyDocument;

test('a table in S3 Tables is granted by its name', async () => {
  const bucket = `arn:aws:s3tables:us-east-1:${ACCOUNT}:bucket/lake`;
  const catalogs = {
    [`https://s3tables.us-east-1.amazonaws.com/iceberg?warehouse=${bucket}`]: { read: ['a.b'], write: ['a.c'] },
  };
  const { Version, Statement } = workerPolicy(synthesise((scope) => new Fanjoin(scope, 'Joins', { catalogs })));
  const policy = { Version, Statement: Statement.filter(({ Action }) => String(Action).startsWith('s3tables:')) };
  const may = (action, name) =>
    isAllowed([policy], `s3tables:${action}`, `${bucket}/table/1`, {
      's3tables:namespace': 'a',
      's3tables:tableName': name,
    });
  const answers = [
    may('GetTableData', 'b'),
    may('PutTableData', 'b'),
    may('PutTableData', 'c'),
    may('GetTableData', 'd'),
  ];
  expect(await Promise.all(answers)).toEqual([true, false, true, false]);
});

test('a database or a warehouse may be known only at deployment', () => {
  const stack = synthesise((scope) => {
    const [database, bucket] = ['Database', 'TableBucket'].map((id) => new CfnParameter(scope, id).valueAsString);
    const catalog = `https://s3tables.${scope.region}.amazonaws.com/iceberg?warehouse=${bucket}`;
    const output = { catalog, table: 'a.b', format: 'iceberg' };
    new Fanjoin(scope, 'Joins', {
      jobs: { totals: { ...TOTALS, tables: { orders: inGlue(`${database}.Orders`) }, output } },
    });
  });
  const policy = JSON.stringify(workerPolicy(stack));
  expect(policy).toContain('":table/",{"Ref":"Database"},"/orders"');
  expect(policy).toContain('{"Ref":"TableBucket"},"/table/*"');
});

test.each([
  [{ catalogs: { athena: { read: ['a.b'] } } }, /catalogs are glue and/],
  [{ catalogs: { glue: { read: ['*.*'] } } }, /database\.name or database\.\*/],
])('synthesis refuses %j', (props, message) => {
  expect(() => synthesise((scope) => new Fanjoin(scope, 'Joins', props))).toThrow(message);
});
