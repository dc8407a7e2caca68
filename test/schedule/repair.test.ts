import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from 'fanjoin';
import { describe, expect, test } from 'vitest';
import { scanBytes } from '../../engine/model/scan.ts';
import { createStore } from '../../engine/store/index.ts';
import { readAssignment } from '../../engine/task/turn.ts';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { linesOf, range, sortedLines } from '../support/rows.ts';

const FILES = {
  'sales.csv': linesOf('id,shop', 2000, (id) => `${id},${id % 50}`),
  'shops.csv': linesOf('shop,region', 50, (shop) => `${shop},r${shop % 5}`),
};
const EXPECTED = range(5, (region) => `r${region},400`);

function jobIn(folder, settings = {}) {
  return {
    sql: 'SELECT region, count(*) FROM sales JOIN shops USING (shop) GROUP BY 1',
    tables: { sales: `${folder}/sales.csv`, shops: `${folder}/shops.csv` },
    strategy: 'shuffle',
    splitSize: '4KB',
    partitions: 2,
    ...settings,
  };
}

const specOf = async ({ event }) => (await readAssignment(event, createStore())).spec;
const rowsShuffledTo = (spec) =>
  spec.inputs.flatMap(({ pieces = [] }) => pieces).reduce((total, { rows }) => total + rows, 0);
const lambdaError = (name) => Promise.reject(Object.assign(new Error('injected'), { name }));
const tasksRun = ({ stages }) => stages.map(({ tasks, reused }) => tasks - reused);

describe('a task that runs out of something', () => {
  test.each(['Runtime.OutOfMemory', 'Sandbox.Timedout'])('is divided after %s', async (error) => {
    const folder = folderWith(FILES);
    const invoke = async (call, proceed) =>
      call.handler === 'task' && rowsShuffledTo(await specOf(call)) > 400 ? lambdaError(error) : proceed();

    const result = await run(jobIn(folder), { work: `${folder}/work`, invoke });

    expect(await sortedLines(result)).toEqual(EXPECTED);
    expect(result.receipt.stages.find(({ title }) => title.includes('join')).largestTaskRowsIn).toBeLessThanOrEqual(
      400,
    );
  });

  test('divides a mapper too', async () => {
    const folder = folderWith(FILES);
    const invoke = (call, proceed) =>
      call.handler === 'task' && call.event.turn.startsWith('1-') ? lambdaError('Runtime.OutOfMemory') : proceed();

    const result = await run(jobIn(folder, { splitSize: '1MB' }), { work: `${folder}/work`, invoke });

    expect(await sortedLines(result)).toEqual(EXPECTED);
    expect(result.receipt.stages.find(({ reads }) => reads.includes('sales'))).toMatchObject({
      tasks: 2,
      rowsIn: 2000,
    });
  });

  test('really out of memory, it is divided until it fits', async () => {
    const folder = folderWith({ 't.csv': linesOf('n', 300_000, (n) => n) });
    const job = {
      sql: `SELECT sum(size) FROM (SELECT n % 64, length(string_agg(rpad(n::TEXT, 500, 'x'), '' ORDER BY n)) AS size FROM t GROUP BY 1)`,
      tables: { t: `${folder}/t.csv` },
    };

    const result = await run({ ...job, strategy: 'shuffle', memory: '128MB' }, { work: `${folder}/work` });

    expect(await sortedLines(result)).toEqual(['150000000']);
  });

  test('says what to raise when it cannot be divided', async () => {
    const job = {
      sql: "SELECT len(list(repeat('x', 1000) || i)) FROM range(1000000) t(i)",
      strategy: 'shuffle',
      memory: '128MB',
    };
    await expect(run(job)).rejects.toMatchObject({
      exitStatus: 1,
      message: expect.stringMatching(/ran out of memory.*Raise `memory`/),
    });
  });
});

describe('the work area', () => {
  test('shuffle data that goes missing in mid-run is made again', async () => {
    const folder = folderWith(FILES);
    let removed = false;
    const invoke = (call, proceed) => {
      if (call.handler === 'advance' && !removed) {
        for (const name of readdirSync(`${folder}/work/data`).slice(0, 2)) rmSync(join(folder, 'work/data', name));
        removed = true;
      }
      return proceed();
    };
    expect(await sortedLines(await run(jobIn(folder), { work: `${folder}/work`, invoke }))).toEqual(EXPECTED);
  });

  test('a second run reuses every task, unless told not to or the query uses chance', async () => {
    const folder = folderWith(FILES);
    const work = `${folder}/work`;
    const first = tasksRun((await run(jobIn(folder), { work })).receipt);

    expect(tasksRun((await run(jobIn(folder), { work })).receipt)).toEqual(first.map(() => 0));
    expect(tasksRun((await run(jobIn(folder), { work, cache: false })).receipt)).toEqual(first);
    const chance = jobIn(folder, { sql: 'SELECT sum(random()) FROM sales' });
    expect(await sortedLines(await run(chance, { work }))).not.toEqual(await sortedLines(await run(chance, { work })));
  });

  test('is private to the user', async () => {
    const folder = folderWith(FILES);
    await run(jobIn(folder), { work: folder });
    for (const name of ['data', 'cache', 'runs']) expect(statSync(join(folder, name)).mode & 0o077).toBe(0);
  });

  test('may not be where a table reads', async () => {
    const folder = folderWith({ 'a.csv': 'a\n1\n' });
    const refusal = run({ sql: 'FROM t', tables: { t: folder } }, { work: `${folder}/work` });
    await expect(refusal).rejects.toMatchObject({
      exitStatus: 2,
      message: expect.stringContaining('would read the work area'),
    });
  });
});

describe.runIf(hasMinio)('a run that failed on Lambda', () => {
  const minio = useMinio();

  test('goes on from its work area on a laptop', async () => {
    const folder = await minio.folderWith(FILES);
    const [job, work] = [jobIn(folder, { strategy: undefined }), `${folder}/work`];
    const platform = { kind: 'lambda', cores: 2, memoryBytes: 3008 << 20, concurrency: 10 };
    const invoke = (call, proceed) => (call.handler === 'advance' ? lambdaError('Fanjoin.Failed') : proceed());
    await expect(run(job, { work, platform, invoke })).rejects.toMatchObject({ exitStatus: 1 });

    const result = await run(job, { work });

    expect(await sortedLines(result)).toEqual(EXPECTED);
    const [mappers] = result.receipt.stages;
    expect(mappers.reused).toBe(mappers.tasks);
    expect(tasksRun(result.receipt).at(-1)).toBeGreaterThan(0);
  });
});

test('a failure stops the rest of its turn', async () => {
  const folder = folderWith({ 't.csv': linesOf('a,b', 2000, (row) => `${row === 0 ? 'x' : row},y`) });
  const job = {
    sql: 'SELECT sum(a::INT) FROM t',
    tables: { t: { path: `${folder}/t.csv`, types: { a: 'VARCHAR' } } },
    splitSize: '100B',
  };
  const { receipt } = await run(job).catch((error) => error);
  expect(receipt.error.message).toContain("Could not convert string 'x'");
  expect(receipt.stages[0].tasks).toBeGreaterThan(100);
  expect(receipt.stages[0].timeline.length).toBeLessThan(50);
});

test('a merging stage gives the same rows, with fewer pieces in each shuffle', async () => {
  const folder = folderWith({ 't.csv': linesOf('id,k', 3000, (id) => `${id},${id % 500}`) });
  const job = {
    sql: 'SELECT k, median(id) FROM t GROUP BY k',
    tables: { t: `${folder}/t.csv` },
    splitSize: '2KB',
    partitions: 70,
  };

  const result = await run(job, { work: `${folder}/work`, platform: { maxPieces: 20 } });

  expect(await sortedLines(result)).toEqual(range(500, (k) => `${k},${k + 1250}.0`).sort());
  const merging = result.receipt.stages.filter(({ title }) => title === 'merge the shuffle');
  expect(merging.map(({ rowsIn }) => rowsIn)).toEqual([3000, 3000]);
  expect(result.receipt.stages.at(-1)).toMatchObject({ tasks: 70, reads: [3] });
});

test.each([
  ['alone', {}],
  ['packed with others', { 'b.csv': 'id,note\n0,x\n' }],
])('a file that is read whole, %s, is divided inside a quoted field without inventing rows', async (_, others) => {
  // So long that the second half sees no quote near its start, and guesses wrongly.
  const lookalikes = range(6000, (row) => `${row},inside`).join('\n');
  const folder = folderWith({ 'a.csv': `id,note\n0,first\n1,"start\n${lookalikes}\n2,"\n3,y\n`, ...others });
  const invoke = async (call, proceed) => {
    const scans = call.handler === 'task' ? (await specOf(call)).inputs.flatMap(({ scan }) => scan ?? []) : [];
    return scans.some((scan) => scanBytes(scan) > 40_000) ? lambdaError('Runtime.OutOfMemory') : proceed();
  };
  const result = await run({ sql: 'SELECT sum(id) FROM t', tables: { t: folder }, splitSize: '1MB' }, { invoke });
  expect(await sortedLines(result)).toEqual(['4']);
});

test('a stage that no division helps is given up after a few tries, not after trying every part', async () => {
  let tries = 0;
  const invoke = (call, proceed) => (call.handler === 'task' && ++tries ? lambdaError('Sandbox.Timedout') : proceed());
  const job = jobIn(folderWith(FILES), { sql: 'FROM sales', splitSize: '1MB' });
  await expect(run(job, { invoke })).rejects.toThrow(/ran out of time/);
  expect(tries).toBeLessThan(20);
});

test('a broadcast that does not fit becomes a shuffle', async () => {
  const invoke = async (call, proceed) =>
    call.handler === 'task' && (await specOf(call)).inputs.some(({ own }) => !own)
      ? lambdaError('Runtime.OutOfMemory')
      : proceed();
  expect(await sortedLines(await run(jobIn(folderWith(FILES), { strategy: 'auto' }), { invoke }))).toEqual(EXPECTED);
});

test('a query that fails only on a guessed type waits for the split that widens it', async () => {
  const folder = folderWith({ 't.csv': linesOf('code,n', 40_000, (row) => `${row === 39_999 ? 'ABC' : row},1`) });
  const job = { sql: "SELECT count(*) FROM t WHERE code = 'ABC'", tables: { t: folder }, splitSize: '30KB' };
  expect(await sortedLines(await run(job))).toEqual(['1']);
});

test('a run is not carried on by another build', async () => {
  const folder = folderWith(FILES);
  const invoke = (call, proceed) => {
    if (call.handler !== 'advance') return proceed();
    const path = join(folder, 'work/runs', call.event.run.id, 'head.json');
    writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), build: 'earlier' }));
    return proceed();
  };
  await expect(run(jobIn(folder), { work: `${folder}/work`, invoke })).rejects.toThrow('fanjoin was upgraded');
});
