import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Fanjoin } from 'fanjoin/cdk';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { dispatch } from '../../engine/schedule/dispatch.ts';
import { MAX_TURNS } from '../../engine/schedule/next-turn.ts';
import { createStore } from '../../engine/store/index.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { linesOf } from '../support/rows.ts';
import { listed } from '../support/stores.ts';
import { deploy, hasMoto } from './cloud/cloud.ts';
import { synthesise } from './support.ts';

const MOST_HISTORY_EVENTS = 25_000;

describe.runIf(hasMinio && hasMoto)('a stack for large runs', () => {
  const minio = useMinio();
  const store = createStore();
  let cloud;

  beforeAll(async () => {
    const build = (scope) => {
      const bucket = Bucket.fromBucketName(scope, 'Shop', 'shop');
      const joins = new Fanjoin(scope, 'Joins', { bucket, write: [''], expressZone: 'use1-az4' });
      joins.grantRun(new Role(scope, 'Runner', { assumedBy: new AccountRootPrincipal() }));
    };
    await minio.createBucket('shop');
    cloud = await deploy(synthesise(build, { bundle: true }), minio);
  });
  afterAll(() => cloud?.stop());

  test('keeps its shuffle in the Express bucket, which the command may only read', async () => {
    await store.write(
      's3://shop/sales.csv',
      linesOf('shop,amount', 90, (n) => `s${n % 2},${n}`),
    );
    const sql = 'SELECT shop, sum(amount) AS total FROM sales GROUP BY shop ORDER BY shop';
    const args = ['run', '--sql', sql, '--table', 'sales=s3://shop/sales.csv', '--split-size', '200B'];
    const totals = 'shop,total\ns0,1980\ns1,2025\n';
    const printed = await cloud.command(...args);
    expect(printed, printed.stderr).toMatchObject({ status: 0, stdout: totals });
    expect(await cloud.command(...args, '-o', 's3://shop/totals/')).toMatchObject({ status: 0 });
    const readBack = await cloud.command('run', '--sql', 'FROM t ORDER BY shop', '--table', 't=s3://shop/totals/');
    expect(readBack.stdout).toBe(totals);

    const [root] = cloud.work.split('?');
    expect(new Set((await listed(root)).map((name) => name.split('/')[0]))).toEqual(
      new Set(['cache', 'requests', 'runs']),
    );
    const sessions = cloud.calls().filter(({ mode }) => mode);
    expect(new Set(sessions.map(({ mode }) => mode))).toEqual(new Set(['ReadWrite', 'ReadOnly']));
    expect(cloud.calls().filter(({ allowed }) => !allowed)).toEqual([]);

    const refused = await cloud.command('run', '--sql', 'FROM t', '--table', 't=s3://shuffle--use1-az4--x-s3/data/');
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining("the stack's work area") });
  });

  let executions = 0;

  /** The events that moto records for these turns. The functions are left out, and each call is throttled once. */
  async function eventsOf(turns) {
    const left = [...turns];
    const throttled = new Set();
    cloud.intercept = ({ handler, event }) => {
      if (handler === 'task' && !throttled.has(`${event.turn} ${event.item}`)) {
        throttled.add(`${event.turn} ${event.item}`);
        return { error: { errorType: 'Lambda.TooManyRequestsException' } };
      }
      if (handler !== 'plan' && handler !== 'advance') return { result: 0 };
      return { result: { run: {}, id: String(left.length), ...(left.shift() ?? { next: 'done' }) } };
    };
    const execution = await cloud.execute(`turns-${++executions}`, {});
    expect(execution.status).toBe('SUCCEEDED');
    return (await cloud.history(execution)).length;
  }

  // moto takes minutes over the longest run, so this adds up what it records for each part of one.
  test('has room in its history for the most turns and inline calls that the scheduler lays out', async () => {
    const layOut = (tasks, inlineCalls = 0) =>
      dispatch({ tasks, taskSeconds: 60, concurrency: 40, inlineCalls, platform: 'lambda' });
    let mostInline = 1;
    while (layOut(mostInline + 1).next === 'inline') mostInline++;
    expect(layOut(1, mostInline).next).toBe('distributed');

    const none = await eventsOf([]);
    const oneCall = await eventsOf([layOut(1)]);
    const perCall = ((await eventsOf([layOut(5)])) - oneCall) / 4;
    const distributed = await eventsOf([layOut(5, mostInline)]);
    const perTurn = Math.max(oneCall - perCall, distributed) - none;

    expect(Math.min(perCall, perTurn)).toBeGreaterThan(0);
    // Half is left for calls that are throttled again and again.
    expect(none + MAX_TURNS * perTurn + mostInline * perCall).toBeLessThan(MOST_HISTORY_EVENTS / 2);
    // A child has a history of its own, of one inline Map.
    expect(Math.max(...layOut(10_000).groups.map((calls) => calls.length))).toBeLessThanOrEqual(mostInline);
  });
});
