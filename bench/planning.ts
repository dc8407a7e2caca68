// npm run bench:planning: the benchmark's join at sizes that only AWS could run, from made-up listings.
// Plan and Advance are the real ones. No task runs: each reports what an even share of the estimated data would.
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openSession } from '../engine/duckdb/session.ts';
import { known } from '../engine/errors.ts';
import type { ReadContext } from '../engine/formats/format.ts';
import { checkJob } from '../engine/job/check.ts';
import { noFindings } from '../engine/model/scan-report.ts';
import { shuffleInputs, tableInputs } from '../engine/model/task.ts';
import { DEFAULT_FUNCTION_BYTES, formatDollars } from '../engine/receipt/cost-model.ts';
import { advance } from '../engine/schedule/advance.ts';
import { fold } from '../engine/schedule/fold.ts';
import { forecast, storedBytes } from '../engine/schedule/forecast.ts';
import { stageOf } from '../engine/schedule/job-plan.ts';
import { newState, prepare } from '../engine/schedule/prepare.ts';
import { loadState, type RunState, saveState } from '../engine/schedule/state.ts';
import { runPath } from '../engine/store/work-area.ts';
import { readAssignment } from '../engine/task/turn.ts';
import { formatBytes, formatCount, GB, sum, TB } from '../engine/units.ts';
import { CASES } from './cases.ts';
import { SYNTHETIC, syntheticStore } from './synthetic-store.ts';

const LAMBDA = { kind: 'lambda', cores: 2, memoryBytes: DEFAULT_FUNCTION_BYTES, concurrency: 1000 } as const;
const ATHENA_DOLLARS_PER_TB = 5;
const USER_ROW_BYTES = 17;
const BYTES_PER_SHUFFLED_ROW = 7;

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
await scheduleEveryTurn(10 * TB, 1_000_000);

/** A run that has listed the benchmark's tables, a twentieth users and the rest transactions. */
async function listed(bytes: number, objectBytes: number): Promise<{ state: RunState; source: ReadContext }> {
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
  const state = newState({ id: 'planning', work }, { job, cache: false, audit: false }, LAMBDA);
  await prepare(state, { store, session });
  return { state, source: { store, session } };
}

async function scheduleEveryTurn(bytes: number, objects: number): Promise<void> {
  let startedAt = cpuSeconds();
  let { state, source }: { state?: RunState; source: ReadContext } = await listed(bytes, Math.round(bytes / objects));
  const { run } = state;
  const steps: { seconds: number; checkpoint: number }[] = [];
  for (;;) {
    state ??= await loadState(run, source.store);
    const turn = await advance(state, source);
    await saveState(state, source.store);
    steps.push({
      seconds: cpuSeconds() - startedAt,
      checkpoint: statSync(runPath(run, 'state.json')).size,
    });
    if (turn.next === 'done') break;
    await pretendTurn(state, source);
    await saveState(state, source.store);
    state = undefined;
    startedAt = cpuSeconds();
  }
  console.log(
    `\n${formatBytes(bytes)} in ${formatCount(objects)} objects, scheduled on this machine in ${steps.length} turns:`,
  );
  for (const { title, tasks } of state.stages)
    console.log(`  ${formatCount(tasks.length).padStart(8)} tasks: ${title}`);
  const most = (amount: 'seconds' | 'checkpoint'): number => Math.max(...steps.map((step) => step[amount]));
  console.log(
    `Plan took ${steps[0]?.seconds.toFixed(0)} CPU s, and no turn more than ${most('seconds').toFixed(0)}, requests aside.`,
  );
  console.log(
    `The checkpoint grew to ${formatBytes(most('checkpoint'))}, and the process to ${formatBytes(process.resourceUsage().maxRSS * 1024)}.`,
  );
}

async function pretendTurn(state: RunState, { store }: ReadContext): Promise<void> {
  const turn = known(state.turn);
  const stageOfTask = new Map(state.stages.flatMap((record) => record.tasks.map((id) => [id, record] as const)));
  for (const [item, id] of turn.tasks.entries()) {
    const { spec } = await readAssignment({ run: state.run, turn: turn.id, item }, store);
    const record = known(stageOfTask.get(id));
    const stage = stageOf(known(state.plan), record.id.replace(/\+*$/, ''));
    const bucketsPerFile = (spec.output.kind === 'shuffle' && spec.output.bucketsPerFile) || 1;
    const [first, span] = record.id.endsWith('+')
      ? coarseBucket(shuffleInputs(spec)[0]?.pieces[0], state)
      : [0, record.buckets ?? 1];
    const files = Math.ceil(span / bucketsPerFile);
    const bytes = Math.ceil(storedBytes(stage) / record.tasks.length / files);
    const index = Array.from(
      { length: files },
      (_, file) => [first + file * bucketsPerFile, bytes, Math.ceil(bytes / BYTES_PER_SHUFFLED_ROW)] as const,
    );
    const reports = tableInputs(spec).map(noFindings);
    const timing = { startedAt: Date.now(), milliseconds: 2000, usage: store.usage };
    fold(state, id, {
      status: 'done',
      rowsIn: 1e6,
      rowsOut: 1e6,
      shuffle: { name: `${id}-00000000`, index },
      reports,
      ...timing,
    });
  }
  state.turn = undefined;
}

function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

/** The first bucket in a coarse piece, and how many it holds. */
function coarseBucket(piece: { object: string; start: number } | undefined, { outcomes }: RunState): [number, number] {
  const { object, start } = known(piece);
  const outcome = outcomes[object.slice(0, object.indexOf('-'))];
  const index = outcome?.status === 'done' ? outcome.shuffle?.index : undefined;
  const [first, bytes] = index?.[0] ?? [0, 1];
  const [second] = index?.[1] ?? [1];
  return [first + (start / bytes) * (second - first), second - first];
}
