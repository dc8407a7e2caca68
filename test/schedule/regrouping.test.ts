import { explain, run } from 'fanjoin';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { dispatch } from '../../engine/schedule/dispatch.ts';
import { tasksIn } from '../../engine/task/turn.ts';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';
import { linesOf, range, sortedLines } from '../support/rows.ts';

const LAMBDA = { kind: 'lambda', cores: 1, memoryBytes: 3008 << 20, concurrency: 2 };
const titles = ({ stages }) => stages.map(({ title }) => title);
const numbers = () => folderWith({ 't.csv': linesOf('id,k', 3000, (id) => `${id},${id % 500}`) });

test('what many tasks read whole is gathered first', async () => {
  // Chance keeps every task from reading the small side for itself.
  const sql = `SELECT count(*), sum(a.id) FROM t a JOIN (SELECT id FROM t WHERE random() < 2) b ON b.id = a.id + 1`;
  const t = folderWith({ 't.csv': linesOf('id,k', 300, (id) => `${id},${id}`) });

  const { result } = await runInProcess({ sql, tables: { t }, splitSize: '40B', strategy: 'broadcast' });

  expect(await sortedLines(result)).toEqual([`299,${(298 * 299) / 2}`]);
  const gather = result.receipt.stages.find(({ title }) => title === 'gather');
  expect(gather).toMatchObject({ tasks: 1, rowsOut: 300 });
  expect(result.receipt.stages.find(({ title }) => title.includes('join')).reads).toContain(gather.number);
});

test('coarse files that are small enough go to the reducers as they are', async () => {
  // So little data would otherwise go to one reducer.
  vi.stubEnv('FANJOIN_PLAN_SHRINK', '4000');
  onTestFinished(() => vi.unstubAllEnvs());
  const job = { sql: 'SELECT k, median(id) FROM t GROUP BY k', tables: { t: numbers() }, splitSize: '2KB' };

  const result = await run(job, { platform: { maxPieces: 9 } });

  expect(await sortedLines(result)).toEqual(range(500, (k) => `${k},${k + 1250}.0`).sort());
  expect(titles(result.receipt)).not.toContain('merge the shuffle');
  expect(result.receipt.stages[0].partitionBytes.filter(Boolean)).toHaveLength(2);
});

test('a small last stage takes no turn of its own, and on Lambda small tasks share a call', async () => {
  const calls = [];
  const invoke = (call, proceed) => calls.push(call.handler) && proceed();
  const job = { sql: 'SELECT sum(id) FROM t', tables: { t: numbers() }, splitSize: '2KB' };

  const result = await run(job, { platform: LAMBDA, invoke });

  expect(await sortedLines(result)).toEqual([`${(2999 * 3000) / 2}`]);
  expect(result.receipt.stages.map(({ tasks }) => tasks)).toEqual([13, 1]);
  expect(calls).toEqual(['plan', 'task', 'task', 'advance', 'publish']);
});

test('a call that keeps dying holds up none of the tasks that shared it', async () => {
  const invoke = (call, proceed) =>
    call.handler === 'task' && call.event.turn.startsWith('1-') && call.event.item === 0
      ? Promise.reject(Object.assign(new Error('injected'), { name: 'Runtime.OutOfMemory' }))
      : proceed();
  const job = { sql: 'SELECT sum(id) FROM t', tables: { t: numbers() }, splitSize: '2KB' };

  const result = await run(job, { platform: LAMBDA, invoke });

  expect(await sortedLines(result)).toEqual([`${(2999 * 3000) / 2}`]);
  expect(result.receipt.stages[0].tasks).toBe(14);
});

test('every task is in one call, every call in one group, and no more run at once than allowed', () => {
  const load = fc.record({
    tasks: fc.integer({ min: 1, max: 10_000 }),
    taskSeconds: fc.constantFrom(0.4, 4, 40, Infinity),
    concurrency: fc.oneof(fc.integer({ min: 1, max: 100 }), fc.integer({ min: 1, max: 10_000 })),
    inlineCalls: fc.nat(700),
    platform: fc.constantFrom('local', 'lambda'),
  });
  const property = fc.property(load, (given) => {
    const { tasks, calls, groups, groupsAtOnce, lanes } = dispatch(given);
    const items = groups.flat().flatMap((item) => tasksIn({ item, calls, tasks }).map((ref) => ref.item));
    expect(items.sort((a, b) => a - b).join()).toBe(range(given.tasks, Number).join());
    expect(lanes).toBeLessThanOrEqual(40);
    expect(groupsAtOnce * lanes).toBeLessThanOrEqual(given.concurrency);
    expect(groupsAtOnce * lanes).toBeGreaterThanOrEqual(0.95 * Math.min(calls, given.concurrency));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('maxCost stops a run that turns out dearer than forecast, and a rerun goes on from there', async () => {
  const job = {
    sql: 'SELECT k, median(id) FROM t GROUP BY k',
    tables: { t: numbers() },
    splitSize: '20KB',
    partitions: 2,
  };
  const { dollars } = await explain(job);
  const work = folderWith();
  // Each turn is wasted, as when functions keep crashing.
  let wasted = 0;
  const invoke = (call, proceed) => (call.handler === 'task' && ++wasted > 2 ? 0 : proceed());

  const failure = await run({ ...job, maxCost: dollars * 1.5 }, { work, invoke }).catch((error) => error);

  expect(failure).toMatchObject({ exitStatus: 3, message: expect.stringMatching(/has cost about .* maxCost/) });
  expect((await run(job, { work })).receipt.stages[0]).toMatchObject({ tasks: 2, reused: 2 });
});
