// npm run bench:planning: the benchmark's join at sizes that only AWS could run, from made-up listings.
// Plan and Advance are the real ones. No task runs: each reports what an even share of the estimated data would.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openSession } from '../engine/duckdb/session.ts';
import { known } from '../engine/errors.ts';
import type { ReadContext } from '../engine/formats/format.ts';
import { checkJob } from '../engine/job/check.ts';
import { AWS } from '../engine/receipt/aws-model.ts';
import { formatDollars } from '../engine/receipt/cost-model.ts';
import { forecast } from '../engine/schedule/forecast.ts';
import { newHead } from '../engine/schedule/head.ts';
import { Ledger } from '../engine/schedule/ledger.ts';
import { prepare } from '../engine/schedule/prepare.ts';
import { formatBytes, formatCount, GB, sum, TB } from '../engine/units.ts';
import { CASES } from './cases.ts';
import { SYNTHETIC, syntheticStore } from './synthetic-store.ts';

const LAMBDA = { kind: 'lambda', cores: 2, memoryBytes: AWS.functionBytes, concurrency: 1000 } as const;
const ATHENA_DOLLARS_PER_TB = 5;
const USER_ROW_BYTES = 17;

const work = mkdtempSync(join(tmpdir(), 'fanjoin-planning-'));
process.once('exit', () => rmSync(work, { recursive: true }));
using session = await openSession();

console.log(
  'A model of AWS, not a measurement.\n\n| Input | Tasks | Time, 1,000 at once | Cost | Athena |\n|---|--:|--:|--:|--:|',
);
for (const bytes of [27 * GB, 133 * GB, TB]) {
  const { state, source } = await listed(bytes, GB / 4);
  const { stages, seconds, dollars } = await forecast(state, source);
  const cells = [formatBytes(bytes), formatCount(sum(stages, ({ tasks }) => tasks)), `${Math.round(seconds)} s`];
  console.log(
    `| ${[...cells, formatDollars(dollars), formatDollars((bytes / TB) * ATHENA_DOLLARS_PER_TB)].join(' | ')} |`,
  );
}

/** A run that has listed the benchmark's tables, a twentieth users and the rest transactions. */
async function listed(bytes: number, objectBytes: number): Promise<{ state: Ledger; source: ReadContext }> {
  const objects = Math.round(bytes / objectBytes);
  const userObjects = Math.round(objects / 20);
  const userCount = Math.round(bytes / 20 / USER_ROW_BYTES);
  const store = syntheticStore({
    users: { objects: userObjects, objectBytes, row: (random) => `u${random(userCount)}\tL${random(200)}` },
    transactions: {
      objects: objects - userObjects,
      objectBytes,
      row: (random) =>
        `t${random(8 * userCount)}\tp${random(20_000)}\tu${random(userCount)}\t${1 + random(10)}\t${random(1000)}.25`,
    },
  });
  const { sql, tables } = known(CASES[0]);
  const specs = Object.entries(tables).map(([name, { columns }]) => [
    name,
    { path: `${SYNTHETIC}${name}/`, columns: Object.keys(columns) },
  ]);
  const job = checkJob({ sql, tables: Object.fromEntries(specs) }, work);
  const state = new Ledger(newHead({ id: 'planning', work }, { job, cache: false, audit: false }, LAMBDA), store);
  await prepare(state, { store, session });
  return { state, source: { store, session } };
}
