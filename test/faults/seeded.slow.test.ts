import { setTimeout as sleep } from 'node:timers/promises';
import { run } from 'fanjoin';
import pMap from 'p-map';
import { expect, test } from 'vitest';
import { contentsOf } from '../sinks/support.ts';
import { hasMinio } from '../support/minio.ts';
import { FAULTS } from './proxy.ts';
import { asCsv, dice, expectedRows, publishedRows, QUERIES, rowsFor, sorted, tablesIn } from './shop.ts';
import { useFaultyMinio } from './use-proxy.ts';

const FIRST_SEED = Number(process.env.FANJOIN_FAULT_FIRST_SEED ?? 0);
const SEEDS = Number(process.env.FANJOIN_FAULT_SEEDS ?? 20);
/** Most of a run is spent waiting out faults. */
const RUNS_AT_ONCE = 4;

const fail = (name) => Promise.reject(Object.assign(new Error('Injected'), { name }));

const CRASHES = {
  crashBefore: () => fail('Runtime.ExitError'),
  crashAfter: (proceed) => proceed().then(() => fail('Runtime.ExitError')),
};

const TASK_FAULTS = {
  ...CRASHES,
  hang: () => fail('Sandbox.Timedout'),
  outOfMemory: () => fail('Runtime.OutOfMemory'),
  runTwice: async (proceed) => (await Promise.all([proceed(), proceed()]))[0],
  finishLate: (proceed, { below }) => {
    sleep(below(400))
      .then(proceed)
      .catch(() => {});
    return fail('States.Timeout');
  },
};

const s3 = useFaultyMinio();
const struck = {};
/** The chance of each run that is under way, by its folder's name. */
const running = new Map();

/** One time in five, one of the faults. */
function strike(faults, chance) {
  if (!chance || chance.below(5) > 0) return undefined;
  const name = chance.pick(Object.keys(faults));
  struck[name] = (struck[name] ?? 0) + 1;
  return faults[name];
}

async function runUnderFaults(seed) {
  const chance = dice(seed);
  const files = {
    'users/a.csv': rowsFor('users', 10, chance),
    'sales/a.csv': rowsFor('sales', 20, chance),
    'sales/b.csv': rowsFor('sales', 1 + chance.below(10), chance),
  };
  const folder = await s3.folderWith(asCsv(files));
  const output = chance.pick([
    undefined,
    { path: `${folder}/out.jsonl` },
    { path: `${folder}/out`, format: 'jsonl' },
    { path: `${folder}/out`, format: 'jsonl', partitionBy: ['product'] },
  ]);
  const job = {
    sql: chance.pick(QUERIES),
    tables: tablesIn(folder),
    output,
    strategy: chance.pick(['shuffle', 'shuffle', 'broadcast']),
    splitSize: `${60 + chance.below(120)}B`,
    partitions: 1 + chance.below(3),
  };
  const work = `${folder}/work`;
  if (output) await run({ sql: `SELECT 'old' AS product, 0 AS n FROM users`, tables: job.tables, output }, { work });

  // The scheduler's own steps fail too, but not so often in a row that the state machine rightly gives up.
  let crashesInARow = 0;
  const invoke = ({ handler }, proceed) => {
    if (handler === 'task') return (strike(TASK_FAULTS, chance) ?? proceed)(proceed, chance);
    const crash = crashesInARow < 3 && strike(CRASHES, chance);
    crashesInARow = crash ? crashesInARow + 1 : 0;
    return (crash || proceed)(proceed);
  };
  const name = folder.split('/').at(-1);
  // Requests come in no fixed order, so they must not draw on the same chance as tasks.
  running.set(name, dice(~seed - 1));
  // As on Lambda, every other run has several tasks to a call.
  const platform = seed % 2 === 1 ? { kind: 'lambda', cores: 1, memoryBytes: 2 ** 31 } : {};
  const result = await run(job, { work, invoke, platform });
  const rows = output ? await publishedRows(output.path) : sorted(await result.rows());
  running.delete(name);

  const expected = await expectedRows(job.sql, files);
  expect(rows).toEqual(expected);
  expect(result.receipt).toMatchObject({ status: 'succeeded', rows: expected.length });
  if (output?.format) {
    const { found, wanted } = await contentsOf(output.path);
    expect(found).toEqual(wanted);
  }
}

test.runIf(hasMinio)(
  `${SEEDS} runs give the clean answer with a fifth of requests and tasks failing`,
  { timeout: SEEDS * 60_000 },
  async () => {
    // A batch of deletions names its keys in its body, so it takes the chance of any run.
    s3.inject(({ url }) => strike(FAULTS, running.get(/case-\d+/.exec(url)?.[0] ?? running.keys().next().value)));
    const seeds = Array.from({ length: SEEDS }, (_, index) => FIRST_SEED + index);
    const attempt = (seed) =>
      runUnderFaults(seed).then(
        () => [],
        (error) => [`seed ${seed}: ${error.stack}`],
      );
    expect((await pMap(seeds, attempt, { concurrency: RUNS_AT_ONCE })).flat()).toEqual([]);
    if (process.env.FANJOIN_FAULT_SEEDS) console.log('Faults injected:', struck);
    if (SEEDS >= 20) expect(Object.keys(struck).sort()).toEqual(Object.keys({ ...FAULTS, ...TASK_FAULTS }).sort());
  },
);
