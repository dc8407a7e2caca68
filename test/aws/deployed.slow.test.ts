import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Duration } from 'aws-cdk-lib';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Fanjoin } from 'fanjoin/cdk';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { createStore, getJson } from '../../engine/store/index.ts';
import { fanjoin } from '../support/command.ts';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { dataPath, hasData } from '../support/needs.ts';
import { linesOf } from '../support/rows.ts';
import { listed } from '../support/stores.ts';
import { deploy, hasMoto } from './cloud/cloud.ts';
import { isAllowed } from './cloud/gateway.ts';
import { hasRuntimeClient, underRuntimeClient } from './cloud/runtime-client.ts';
import { synthesise } from './support.ts';

const LOCATIONS = 'product_id,locations\np1,2\np2,1\np3,1\np4,3\np5,0\n';
const window = Duration.seconds(1);
const names = (text) => text.split(' ');

const WITH_FUNCTION = `export default {
  tables: { users: 'open/users.csv' },
  functions: { backwards: { takes: ['VARCHAR'], returns: 'VARCHAR', run: (text) => [...text].reverse().join('') } },
  sql: 'SELECT backwards(city) AS city FROM users WHERE id = 2',
};`;
const JOBS = {
  backwards: { file: `${folderWith({ 'job.ts': WITH_FUNCTION })}/job.ts`, trigger: false },
  marked: {
    sql: 'SELECT sum(amount * rate) AS total FROM parts, rates',
    tables: { parts: 'marked/parts/', rates: 'marked/rates.csv' },
    output: 'out/marked.csv',
    waitFor: { parts: '_SUCCESS' },
    window,
  },
  flights: {
    sql: `SELECT airline, count(*) AS routes, count(a.country) AS matched, count(DISTINCT a.country) AS countries
      FROM routes r LEFT JOIN airports a ON r.dst_id = a.id GROUP BY airline ORDER BY airline`,
    tables: {
      routes: {
        path: 'flights/routes.dat',
        columns: names('airline airline_id src src_id dst dst_id codeshare stops equipment'),
        nulls: ['\\N'],
      },
      airports: {
        path: 'flights/airports.dat',
        columns: names('id name city country iata icao lat lon alt utc_offset dst tz type source'),
        nulls: ['\\N'],
      },
    },
    strategy: 'shuffle',
    splitSize: '80KB',
    partitions: 3,
    output: 'out/countries.csv',
    window,
  },
  example: { file: 'examples/left-join/job.yaml', output: 'out/example.csv', window },
  mapreduce: {
    file: 'examples/left-join-mapreduce/job.ts',
    tables: { users: 'data/users/', transactions: 'data/transactions/' },
    trigger: false,
  },
  nightly: {
    sql: 'SELECT sum(amount) AS total, $run AS run FROM orders WHERE day = $day',
    tables: { orders: 'orders/{day:%Y/%m/%d}/' },
    output: 'nightly/$day.csv',
    schedule: { cron: '30 0 * * ? *', timeZone: 'Europe/Oslo', params: { day: 'yesterday', run: 'today' } },
  },
  slow: { file: 'test/aws/slow-job.ts', tables: { numbers: 'numbers.csv' }, trigger: false },
  sales: {
    sql: 'SELECT count(*) AS n, sum(amount) AS total FROM sales',
    tables: { sales: 'café sales/' },
    output: 'out/sales/',
    window: Duration.seconds(3),
  },
  report: {
    sql: 'SELECT n, total, $note AS note FROM sales',
    params: { note: 'none' },
    tables: { sales: 'out/sales/' },
    output: 'out/report.csv',
    waitFor: '_SUCCESS',
    window,
  },
};

describe.runIf(hasMinio && hasMoto)('a deployed stack', () => {
  const minio = useMinio();
  const store = createStore();
  let cloud;
  const at = (key) => `s3://shop/${key}`;
  const text = async (key) => (await store.get(at(key)))?.body.toString();
  const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 300 });
  const runsOf = async (prefix) => (await cloud.executions()).filter(({ name }) => name.startsWith(prefix));
  const quiet = () =>
    eventually(async () =>
      expect(
        (await runsOf('')).map(({ status }) => status),
        cloud.logs(),
      ).not.toContain('RUNNING'),
    );
  const history = async (run) => JSON.stringify(await cloud.history(run));
  const users = ['--table', `users=${at('open/users.csv')}`];
  let started = 0;
  const execute = async (input) => {
    const name = `by-hand-${++started}`;
    await cloud.execute(name, input);
    await quiet();
    return getJson(store, `${cloud.work}/runs/${name}/receipt.json`);
  };

  beforeAll(async () => {
    const stack = synthesise(
      (scope) => {
        const bucket = Bucket.fromBucketName(scope, 'Shop', 'shop');
        const joins = new Fanjoin(scope, 'Joins', {
          bucket,
          jobs: JOBS,
          read: ['open/'],
          write: ['results/'],
          jobsFolder: 'jobs/',
          concurrency: 42,
        });
        joins.grantFinish(new Role(scope, 'Finisher', { assumedBy: new AccountRootPrincipal() }));
        joins.grantRun(new Role(scope, 'Runner', { assumedBy: new AccountRootPrincipal() }));
      },
      { bundle: true },
    );
    await minio.createBucket('shop');
    await store.write(at('open/users.csv'), 'id,city\n1,Oslo\n2,Lima\n3,Oslo\n');
    cloud = await deploy(stack, minio);
  });
  afterAll(() => cloud?.stop());

  test.runIf(hasData('openflights'))('an upload gives the OpenFlights result, through a Distributed Map', async () => {
    await cloud.put(at('flights/airports.dat'), readFileSync(dataPath('openflights/airports.dat')));
    await (await cloud.put(at('flights/routes.dat'), readFileSync(dataPath('openflights/routes.dat'))))();
    await quiet();

    const expected = readFileSync(dataPath('openflights/expected/countries_per_airline.csv'), 'utf8');
    expect(await text('out/countries.csv')).toBe(expected.replaceAll('\r', ''));
    const [run, ...others] = await runsOf('flights-');
    expect(others).toEqual([]);
    expect(await history(run)).toContain('"name":"Groups"');
    const { stages } = await getJson(store, `${cloud.work}/runs/${run.name}/receipt.json`);
    expect(stages.reduce((total, { tasks }) => total + tasks, 0)).toBeGreaterThan(40);
  });

  test('an upload starts the example job', async () => {
    for (const key of ['data/users/users.tsv', 'data/transactions/transactions.txt']) {
      const send = await cloud.put(at(key), readFileSync(join('examples/left-join', key)));
      if (key.endsWith('.txt')) await send();
    }
    await quiet();
    expect(await text('out/example.csv')).toBe(LOCATIONS);
  });

  test('a TypeScript job runs from the bundle, and cannot be sent', async () => {
    const { stdout, stderr } = await cloud.command('run', '--job', 'mapreduce');
    expect(stdout.split('\n').sort(), stderr).toEqual(LOCATIONS.split('\n').sort());
    const sent = await cloud.command('run', JOBS.mapreduce.file);
    expect(sent).toMatchObject({ status: 2, stderr: expect.stringContaining('only by deployment') });
  });

  test('a burst of events, reversed and repeated, makes a few runs, and a marker starts the next job', async () => {
    const encoded = (key) => encodeURIComponent(key).replaceAll('%20', '+').replaceAll('%2F', '/');
    const keys = Array.from({ length: 20 }, (_, n) => `café sales/a+b 100% ${n}.csv`);
    const sends = await Promise.all(keys.map((key, n) => cloud.put(at(key), `amount\n${n}\n`, encoded)));
    const startedAt = Date.now();
    await Promise.all(Array.from({ length: 1000 }, (_, n) => sends.at(-1 - (n % 20))()));
    const windows = Math.ceil((Date.now() - startedAt) / 3000) + 1;
    await quiet();
    expect((await runsOf('sales-')).length).toBeLessThanOrEqual(windows);

    await (await cloud.put(at('out/sales/_manifest.json')))();
    expect(await runsOf('report-')).toEqual([]);
    await (await cloud.put(at('out/sales/_SUCCESS')))();
    await quiet();
    expect(await text('out/report.csv')).toBe('n,total,note\n20,190,none\n');

    for (const send of await Promise.all(keys.map((key) => cloud.remove(at(key))))) await send();
    await quiet();
    const { status } = await cloud.command('run', '--job', 'report', '--param', 'note=emptied');
    expect([status, await text('out/report.csv')]).toEqual([0, 'n,total,note\n0,,emptied\n']);
  });

  test("a schedule runs its job once for the zone's yesterday, however late and often it is delivered", async () => {
    for (const day of [28, 29, 30]) await (await cloud.put(at(`orders/2026/03/${day}/a.csv`), `amount\n${day}\n`))();
    // Half past midnight on the 30th in Oslo, after a day of 23 hours.
    const due = '2026-03-29T22:30:00Z';
    await Promise.all([cloud.fire(due), cloud.fire(due)]);
    await quiet();
    await cloud.fire(due);

    expect(await runsOf('nightly-')).toMatchObject([{ name: 'nightly-due-20260329T223000', status: 'SUCCEEDED' }]);
    expect(await listed(at('nightly'))).toEqual(['2026-03-29.csv']);
    expect(await text('nightly/2026-03-29.csv')).toBe('total,run\n29,2026-03-30\n');
    expect(cloud.undelivered).toEqual([]);
  });

  test("a job's SQL calls its functions", async () => {
    expect(await cloud.command('run', '--job', 'backwards')).toMatchObject({ status: 0, stdout: 'city\namiL\n' });
  });

  test('a change to one table does not read another that is waiting for its marker', async () => {
    const upload = async (files) => {
      const sends = [];
      for (const [key, body] of Object.entries(files)) sends.push(await cloud.put(at(`marked/${key}`), body));
      for (const send of sends) await send();
      await quiet();
      return text('out/marked.csv');
    };
    expect(await upload({ 'rates.csv': 'rate\n10\n', 'parts/a.csv': 'amount\n1\n', 'parts/_SUCCESS': '1' })).toBe(
      'total\n10\n',
    );
    expect(await upload({ 'parts/b.csv': 'amount\n2\n', 'rates.csv': 'rate\n100\n' })).toBe('total\n10\n');
    expect(await upload({ 'parts/c.csv': 'amount\n4\n', 'parts/_SUCCESS': '2' })).toBe('total\n700\n');
  });

  test('--each runs steps from .sql files for each value, and refuses values that would overwrite one another', async () => {
    const steps = {
      one: { sql: 'one.sql', checks: { minRows: 1 } },
      city: { sql: 'SELECT city FROM one', output: at('results/each/$id.csv') },
    };
    const job = JSON.stringify({ tables: { users: at('open/users.csv') }, steps });
    const folder = folderWith({ 'job.json': job, 'one.sql': 'FROM users WHERE id = $id' });

    const { status, stderr } = await cloud.command('run', `${folder}/job.json`, '--each', 'id=1,9,2');

    expect([status, stderr]).toEqual([3, expect.stringContaining('id=9: steps.one.checks.minRows is 1')]);
    expect(await listed(at('results/each'))).toEqual(['1.csv', '2.csv']);
    expect(await text('results/each/2.csv')).toBe('city\nLima\n');
    expect(await cloud.command('run', '--job', 'report', '--each', 'note=a,b,c')).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/would overwrite one another.*2 did not run/s),
    });
  });

  test('an uploaded job file runs once, and its receipt or its mistake is written beside it', async () => {
    await (await cloud.put(at('jobs/count.sql'), 'SELECT count(*) AS n FROM users'))();
    const job = 'sql: count.sql\ntables: { users: ../open/users.csv }\n';
    const send = await cloud.put(at('jobs/né 5%+.yaml'), `${job}output: n.csv`);
    await send();
    await send();
    const mistakes = {
      'typo.yaml': [`${job}outptu: n.csv`, /Unknown key "outptu"/],
      'rowless.yaml': [job, /needs an output/],
      'loop.yaml': [`${job}output: loop.json`, /would be taken for a job file/],
      'code.ts': ['export default {}', /only by deployment/],
    };
    for (const [name, [body]] of Object.entries(mistakes)) await (await cloud.put(at(`jobs/${name}`), body))();
    await quiet();

    expect(await text('jobs/n.csv')).toBe('n\n3\n');
    expect(JSON.parse(await text('jobs/_né 5%+.yaml.receipt.json'))).toMatchObject({ status: 'succeeded', rows: 1 });
    for (const [name, [, message]] of Object.entries(mistakes)) {
      expect(JSON.parse(await text(`jobs/_${name}.receipt.json`)).error.message).toMatch(message);
    }
    const runs = (await runsOf('')).length;
    for (const key of ['jobs/_typo.yaml.receipt.json', 'jobs/n.csv']) await (await cloud.put(at(key)))();
    expect([(await runsOf('n-5-yaml')).length, (await runsOf('')).length]).toEqual([1, runs]);
  });

  test('run --stack prints the rows and the receipt, and status finds them again', async () => {
    const report = join(folderWith(), 'receipt.json');
    const sql = `SELECT city, count(*) AS n FROM users GROUP BY city ORDER BY city`;
    // Larger than an execution's input may be.
    const tables = { users: { nulls: Array.from({ length: 300 }, (_, n) => `${n}`.padEnd(1000, '-')) } };
    const file = join(folderWith({ 'job.json': JSON.stringify({ sql, tables, concurrency: 500 }) }), 'job.json');
    const first = await cloud.command('run', file, ...users, '--partitions', '2', '--report', report);
    expect(first, first.stderr).toMatchObject({ status: 0, stdout: 'city,n\nLima,1\nOslo,2\n' });

    const { run } = JSON.parse(readFileSync(report, 'utf8'));
    expect((await getJson(store, `${cloud.work}/runs/${run}/head.json`)).request.job.concurrency).toBe(42);
    expect(await cloud.command('status', run)).toMatchObject({ status: 0, stdout: first.stdout });
    expect((await cloud.command('status')).stdout).toMatch(new RegExp(`${run} +succeeded`));
  });

  test('bad data in a Distributed Map gives the error of a local run, and stays out of the logs', async () => {
    await store.write(at('open/codes.csv'), `code\nOslo\n${'100000000\n'.repeat(45)}`);
    const codes = ['--table', `codes=${at('open/codes.csv')}`, '--set', 'tables.codes.header=true'];
    const args = ['run', '--sql', 'SELECT code::INTEGER FROM codes', ...codes, '--split-size', '10B'];
    const [there, here] = await Promise.all([cloud.command(...args), fanjoin(args)]);
    expect(there.status).toBe(2);
    expect(here.stderr).toContain('Oslo');
    expect(there.stderr).toContain(here.stderr);
    const [run] = await runsOf(/Started (\S+)\./.exec(there.stderr)[1]);
    expect((await history(run)) + cloud.function('worker.handler').log()).not.toContain('Oslo');
    expect(await history(run)).toContain('"name":"Groups"');
    expect((await history(run)).match(/LambdaFunctionFailed/g)).toHaveLength(1);
  });

  test('run --stack waits for a run that Step Functions does not know yet, and outlasts throttling', async () => {
    const faults = ['ExecutionDoesNotExist', 'ExecutionDoesNotExist', 'ThrottlingException'];
    cloud.interfere = (action) => action === 'states:DescribeExecution' && faults.shift();
    expect(await cloud.command('run', '--sql', 'SELECT 1 AS n')).toMatchObject({ status: 0, stdout: 'n\n1\n' });
    expect(faults).toEqual([]);
  });

  test('cancel stops a run, and whoever follows it is told', async () => {
    let release;
    // moto reports a stop inside a Map as a failure, so the run is held in Advance.
    const held = new Promise((resolve) => {
      cloud.intercept = ({ handler, event }) => {
        if (handler !== 'advance') return undefined;
        resolve(event.run.id);
        return new Promise((proceed) => (release = proceed));
      };
    });
    const report = join(folderWith(), 'receipt.json');
    const flags = ['--partitions', '2', '--no-cache', '--report', report];
    const following = cloud.command('run', '--sql', 'FROM users', ...users, ...flags);
    const run = await held;
    expect((await cloud.command('cancel', run)).stderr).toContain(`Stopped ${run}`);
    release();
    expect(await following).toMatchObject({ status: 1, stderr: expect.stringContaining('The run was stopped.') });
    cloud.intercept = undefined;
    expect(JSON.parse(readFileSync(report, 'utf8'))).toMatchObject({ run, status: 'failed' });
    expect((await cloud.command('cancel', run)).stderr).toContain('already ended');
    expect(await cloud.command('cancel', 'nothing')).toMatchObject({ status: 2 });
  });

  test('throttles and crashes are retried, and a death in Plan says what to raise', async () => {
    const errors = ['Lambda.TooManyRequestsException', 'Runtime.ExitError', 'Sandbox.Timedout', 'Sandbox.Timedout'];
    cloud.intercept = ({ handler }) =>
      handler === 'task' && errors.length > 0 ? { error: { errorType: errors.shift() } } : undefined;
    const args = ['run', '--sql', 'SELECT sum(id) AS n FROM users', ...users, '--partitions', '1'];
    expect(await cloud.command(...args)).toMatchObject({ status: 0, stdout: 'n\n6\n' });
    expect(errors).toEqual([]);

    cloud.intercept = () => ({ error: { errorType: 'Runtime.OutOfMemory' } });
    const died = await cloud.command(...args);
    cloud.intercept = undefined;
    expect(died).toMatchObject({ status: 1, stderr: expect.stringContaining('Raise memorySize') });
  });

  // moto has no redrive, so this repeats the failed state's call, as a redrive does, and goes on from there.
  test('a run that failed can go on from the state that failed', async () => {
    let last;
    cloud.intercept = (invocation) => {
      last = invocation;
      return invocation.handler === 'task' ? { error: { errorType: 'Runtime.OutOfMemory' } } : undefined;
    };
    const failed = await execute({ job: { sql: 'SELECT 42 AS n', partitions: 1, output: at('results/again.csv') } });
    cloud.intercept = undefined;
    expect([last.handler, failed.error.message]).toEqual(['advance', expect.stringContaining('ran out of memory')]);

    const call = async (handler, event) => (await cloud.function('worker.handler').invoke({ handler, event })).result;
    const { run } = last.event;
    for (let turn = await call('advance', { run }); turn.next !== 'done'; turn = await call('advance', { run })) {
      const { id, calls, tasks } = turn;
      for (const item of turn.groups.flat()) await call('task', { run, turn: id, item, calls, tasks });
    }
    expect(await call('publish', { run })).toEqual({ status: 'succeeded', rows: 1 });
    expect(await text('results/again.csv')).toBe('n\n42\n');
  });

  test.each([
    ['SQL', ['--sql', 'SELECT max(sha256(x::TEXT)) FROM (SELECT unnest(range(n * 100)) AS x FROM numbers)']],
    ['code', ['--job', 'slow']],
  ])('a task of %s that would outlast its function says so, and is divided at once', async (kind, job) => {
    const path = kind === 'SQL' ? at('open/numbers.csv') : at('numbers.csv');
    await store.write(
      path,
      linesOf('n', 200, (n) => 1000 + n),
    );
    const seen = [];
    cloud.intercept = async (invocation) => {
      const { handler, event } = invocation;
      if (seen.length === 2) return { error: { errorType: 'Runtime.OutOfMemory' } };
      if (handler !== 'task') return undefined;
      // A function keeps ten of its seconds for saying so.
      const reply = await cloud.function('worker.handler').invoke(invocation, 11);
      const run = `${cloud.work}/runs/${event.run.id}`;
      const { stages } = await getJson(store, `${run}/progress.json`);
      seen.push({ tasks: stages[0].tasks, ...(await getJson(store, `${run}/turns/${event.turn}/outcomes/0`)) });
      return reply;
    };
    const flags = kind === 'SQL' ? ['--table', `numbers=${path}`, '--split-size', '1MB'] : [];
    await cloud.command('run', ...job, ...flags);
    cloud.intercept = undefined;
    const outOfTime = { status: 'crashed', lacking: 'time' };
    expect(seen).toMatchObject([
      { tasks: 1, ...outOfTime },
      { tasks: 2, ...outOfTime },
    ]);
  });

  test('a run that failed on the stack is finished on this machine, which reuses its tasks', async () => {
    await store.write(
      at('open/visits.csv'),
      linesOf('id,page', 300, (n) => `${n % 3},p${n % 7}`),
    );
    cloud.intercept = ({ handler }) =>
      handler === 'advance' ? { error: { errorType: 'Runtime.OutOfMemory' } } : undefined;
    const sql = 'SELECT city, count(*) AS n FROM visits JOIN users USING (id) GROUP BY city ORDER BY city';
    const flags = ['--table', `visits=${at('open/visits.csv')}`, '--strategy', 'shuffle', '--split-size', '400B'];
    const failed = await cloud.command('run', '--sql', sql, ...users, ...flags, '-o', at('results/visits.csv'));
    cloud.intercept = undefined;
    expect([failed.status, await text('results/visits.csv')]).toEqual([1, undefined]);

    const [, run] = /Started (\S+)\./.exec(failed.stderr);
    const report = join(folderWith(), 'receipt.json');
    const finished = await cloud.commandAs('Finisher', 'finish', run, '--report', report);
    expect(finished.status, finished.stderr).toBe(0);
    expect(await text('results/visits.csv')).toBe('city,n\nLima,100\nOslo,100\n');
    const { stages } = JSON.parse(readFileSync(report, 'utf8'));
    const [mappers, reducers] = ['map', 'reduce'].map((kind) => stages.filter((stage) => stage.kind === kind));
    expect(mappers.map(({ reused }) => reused)).toEqual(mappers.map(({ tasks }) => tasks));
    expect(mappers.map(({ tasks }) => tasks).sort()).toEqual([1, 4]);
    expect(reducers.map(({ reused }) => reused)).toEqual(reducers.map(() => 0));

    const [succeeded] = await runsOf('example-');
    expect(await cloud.command('finish', succeeded.name)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('nothing to finish'),
    });
  });

  test("an execution's input cannot name local files, the work area or a receipt", async () => {
    const local = join(folderWith({ 'private.csv': 'a\n1\n' }), 'private.csv');
    const refusals = [
      [{ job: { sql: 'FROM t', tables: { t: local } } }, /local path/],
      [{ job: { sql: 'SELECT 1', output: `${cloud.work}/cache/a.json` } }, /work area/],
      [{ job: { sql: 'FROM t', tables: { t: `${cloud.work}/runs/` } } }, /work area/],
      [{ jobFile: local.replace('.csv', '.yaml') }, /not a YAML or JSON file in S3/],
      [{ job: 'example', receiptPath: at('results/a.json') }, /An execution takes/],
      [{ job: 'exmaple' }, /no job named "exmaple".*example/],
    ];
    for (const [input, message] of refusals) expect((await execute(input)).error.message).toMatch(message);
    const refused = await cloud.command('run', '--sql', 'FROM t', '--table', `t=${local}`);
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('local path') });
  });

  test.runIf(hasRuntimeClient)("the bundle runs a task under AWS's runtime client on Node 24", async () => {
    const runtime = await underRuntimeClient(cloud.function('worker.handler'));
    try {
      cloud.intercept = runtime.invoke;
      const flags = ['--partitions', '2', '--no-cache'];
      const result = await cloud.command('run', '--sql', 'SELECT max(city) AS city FROM users', ...users, ...flags);
      expect(result, runtime.log()).toMatchObject({ status: 0, stdout: 'city\nOslo\n' });
      expect(runtime.log()).toContain('"handler":"task"');
      expect(runtime.leftovers()).toEqual([]);
      const { error } = await runtime.invoke({ handler: 'plan', event: { id: 'wrong', input: {} } });
      expect(error.errorType).toBe('Fanjoin.Failed');
    } finally {
      cloud.intercept = undefined;
      await runtime.stop();
    }
  });

  test('every call was allowed by the policies, every event was handled, and every run left metrics', async () => {
    const calls = cloud.calls();
    // A table of Parquet looks for a Delta or Iceberg log in the folder above, and goes on if it may not.
    const isLookAbove = (call) => call['s3:prefix'] === 'out/';
    expect(calls.filter((call) => !call.allowed && !isLookAbove(call))).toEqual([]);
    expect(new Set(calls.map(({ action }) => action))).toEqual(
      new Set([
        ...['GetObject', 'PutObject', 'DeleteObject', 'ListBucket', 'ListBucketMultipartUploads'].map(
          (name) => `s3:${name}`,
        ),
        ...['StartExecution', 'DescribeExecution', 'ListExecutions', 'StopExecution'].map((name) => `states:${name}`),
        'cloudformation:DescribeStacks',
      ]),
    );
    await eventually(async () => {
      const lines = cloud.function('worker.handler').log().trim().split('\n').map(JSON.parse);
      const measured = lines.filter((line) => line._aws).map(({ run }) => run);
      expect(measured.sort()).toEqual((await runsOf('')).map(({ name }) => name).sort());
    });
    expect(cloud.undelivered).toEqual([]);
  });

  test('the machine may call its function and run the children of its own Distributed Maps', async () => {
    const allows = (action, resource) => isAllowed(cloud.policiesOf('StateMachineRole'), action, resource);
    const child = `${cloud.stateMachine.replace(':stateMachine:', ':execution:')}/Groups:1`;
    expect(await allows('lambda:InvokeFunction', cloud.function('worker.handler').config.FunctionArn)).toBe(true);
    expect(await allows('states:StartExecution', cloud.stateMachine)).toBe(true);
    expect(await allows('states:DescribeExecution', child)).toBe(true);
    expect(await allows('states:RedriveExecution', child)).toBe(true);
    expect(await allows('states:StartExecution', `${cloud.stateMachine}Other`)).toBe(false);
  });

  test('reading or writing outside the granted folders is denied', async () => {
    await store.write(at('opened/secret.csv'), 'a\n1\n');
    const read = await execute({ job: { sql: 'FROM t', tables: { t: at('opened/secret.csv') } } });
    expect(read.error.message).toContain('s3:GetObject');
    const written = await execute({ job: { sql: 'SELECT 1', output: at('open/one.csv') } });
    expect(written.error.message).toContain('s3:PutObject');
    for (const role of ['Runner', 'TriggerRole']) {
      const state = `arn:aws:s3:::${cloud.work.slice(5)}/runs/a/head.json`;
      expect(await isAllowed(cloud.policiesOf(role), 's3:PutObject', state)).toBe(false);
    }
  });
});
