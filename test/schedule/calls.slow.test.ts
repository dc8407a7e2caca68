import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { checkJob } from '../../engine/job/check.ts';
import { RunResult } from '../../engine/receipt/run-result.ts';
import { advanceRun, finishRun, startRun } from '../../engine/schedule/index.ts';
import { runCall } from '../../engine/task/worker.ts';
import { newRunId } from '../../statemachine/run-locally.ts';
import { pass } from '../faults/proxy.ts';
import { useFaultyMinio } from '../faults/use-proxy.ts';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';
import { hasMinio } from '../support/minio.ts';
import { linesOf, range } from '../support/rows.ts';

describe.runIf(hasMinio)('the tasks of one call', () => {
  const s3 = useFaultyMinio();

  /** Runs a join of four files with a stored side, and gives the requests in order. Each upload of data is slow. */
  async function requestsOfJoin() {
    vi.stubEnv('FANJOIN_S3_PATIENCE_MS', '5000');
    const files = range(4, (file) => [
      `sales/${file}.csv`,
      linesOf('shop,amount', 500, (row) => `s${row % 5},${file}`),
    ]);
    const folder = await s3.folderWith({ ...Object.fromEntries(files), 'shops.csv': 'shop\ns1\ns1\ns2\n' });
    const requests = [];
    s3.inject(({ method, url }) => async (call) => {
      if (method === 'PUT' && url.includes('/data/')) await sleep(200);
      requests.push(`${method} ${url.split('?')[0]}`);
      await pass(call);
    });
    const sql = 'SELECT sum(amount) AS total FROM sales JOIN (SELECT shop FROM shops GROUP BY shop) USING (shop)';
    const tables = { sales: `${folder}/sales/`, shops: `${folder}/shops.csv` };
    const { result } = await runInProcess(
      { sql, tables, splitSize: '4KB', strategy: 'broadcast' },
      { work: `${folder}/work` },
    );
    expect(await result.rows()).toEqual([{ total: 200n * (0n + 1n + 2n + 3n) }]);
    return requests;
  }

  test('fetch their input before the last has finished, and what is broadcast only once', async () => {
    const requests = await requestsOfJoin();

    const written = requests.filter((request) => /^PUT .*\/data\//.test(request));
    const [broadcast, firstMapper] = written.slice(-6);
    expect(requests.findLastIndex((request) => request.endsWith('sales/1.csv'))).toBeLessThan(
      requests.indexOf(firstMapper),
    );
    expect(requests.filter((request) => request === broadcast.replace('PUT', 'GET'))).toHaveLength(1);
  });
});

test('a task that has no time left to compute is left for the next turn, and the answer is whole', async () => {
  const files = range(3, (file) => [`${file}.csv`, linesOf('n', 300, () => file)]);
  const job = checkJob(
    { sql: 'SELECT sum(n) AS total FROM t', tables: { t: folderWith(Object.fromEntries(files)) }, splitSize: '1KB' },
    '/',
  );
  const run = { id: newRunId(), work: folderWith() };
  const platform = { kind: 'lambda', cores: 1, memoryBytes: 2 ** 31, concurrency: 1 };
  const tasksByTurn = [];
  for (
    let turn = await startRun(run, { job, cache: false, audit: false }, platform);
    turn.next !== 'done';
    turn = await advanceRun(run)
  ) {
    tasksByTurn.push(turn.tasks);
    // The call starts long before its tasks do, so that its time for starting them has gone after the first.
    const now = Date.now();
    vi.spyOn(Date, 'now')
      .mockReturnValueOnce(now - 600_000)
      .mockReturnValueOnce(now - 600_000);
    await runCall({ run, turn: turn.id, item: 0, calls: 1, tasks: turn.tasks }, now + 60_000);
    vi.restoreAllMocks();
  }
  await finishRun(run);
  expect(tasksByTurn).toEqual([3, 2, 1]);
  expect(await (await RunResult.open(run)).rows()).toEqual([{ total: 900n }]);
});
