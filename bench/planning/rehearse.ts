// Takes one job through the real Plan, Advance and Publish on the clock, and prints the figures as JSON. It is a process
// of its own, so that its peak memory is that job's.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openSession } from '../../engine/duckdb/session.ts';
import { known } from '../../engine/errors.ts';
import { checkJob } from '../../engine/job/check.ts';
import { loadJobFile } from '../../engine/job/load.ts';
import type { Job } from '../../engine/model/job.ts';
import { objectsOf } from '../../engine/model/outcome.ts';
import { scanBytes } from '../../engine/model/scan.ts';
import { type TaskSpec, tableInputs } from '../../engine/model/task.ts';
import { AWS, S3, storageOf } from '../../engine/receipt/aws-model.ts';
import { priceOf } from '../../engine/receipt/cost-model.ts';
import { advance } from '../../engine/schedule/advance.ts';
import { copySeconds } from '../../engine/schedule/copying.ts';
import { forecast } from '../../engine/schedule/forecast.ts';
import { type Head, newHead, type TurnItem } from '../../engine/schedule/head.ts';
import { kindOf } from '../../engine/schedule/job-plan.ts';
import { Ledger, type RunContext } from '../../engine/schedule/ledger.ts';
import { prepare } from '../../engine/schedule/prepare.ts';
import { deliverResult } from '../../engine/schedule/result.ts';
import { SMALL_READS_AT_ONCE } from '../../engine/schedule/stage-log.ts';
import type { MissingTask } from '../../engine/schedule/survey.ts';
import { writeReceipt } from '../../engine/schedule/write-receipt.ts';
import { makeCopies } from '../../engine/sinks/index.ts';
import { runPath } from '../../engine/store/work-area.ts';
import { type Call, outcomePath, readAssignment, tasksIn } from '../../engine/task/turn.ts';
import { sum } from '../../engine/units.ts';
import { definition } from '../../statemachine/definition.ts';
import { PLANNING_CASES } from './cases.ts';
import { Clock, type Handler } from './clock.ts';
import { Pretender } from './pretend.ts';
import { INPUT, OUTPUT, syntheticStore, WORK } from './synthetic-store.ts';

export interface Rehearsal {
  /** A case's name, or the path of a job file. */
  readonly job: string;
  readonly express: boolean;
  readonly otherRegion: boolean;
}

export interface Figures {
  readonly inputBytes: number;
  readonly stages: readonly { readonly title: string; readonly tasks: number }[];
  readonly timeline: Clock['timeline'];
  readonly seconds: number;
  readonly dollars: number;
  readonly explained: { readonly seconds: number; readonly dollars: number };
  /** The most of any one Plan, Advance or Publish. */
  readonly cpuSeconds: number;
  readonly headBytes: number;
  /** Of this whole process, which also stands in for the tasks and for S3. */
  readonly memoryBytes: number;
}

const LAMBDA = { kind: 'lambda', cores: 2, memoryBytes: AWS.functionBytes, concurrency: AWS.concurrency } as const;
/** Of a task: the halt marker and its spec, and then its outcome and its cache entry. */
const REQUESTS_PER_TASK = { get: 4, put: 2 };

const rehearsal: Rehearsal = JSON.parse(known(process.argv[2]));
const folder = mkdtempSync(join(tmpdir(), 'fanjoin-planning-'));
process.once('exit', () => rmSync(folder, { recursive: true }));
const builtIn = PLANNING_CASES.find(({ name }) => name === rehearsal.job);
const store = syntheticStore(builtIn?.tables ?? {}, folder, rehearsal.otherRegion);
const run = { id: 'planning', work: rehearsal.express ? `${WORK}--use1-az4--x-s3` : WORK };
const storage = storageOf(run.work);
const pretender = new Pretender(store, storage);
const request = { job: await jobOf(rehearsal.job), cache: true, audit: false };
const most = { cpuSeconds: 0, headBytes: 0 };
const partBytes = new Map<string, number>();
let turn: { head: Head; items: readonly TurnItem[] };

const handler: Handler = async (invocation) => {
  if (invocation.handler === 'task') return { result: 0, seconds: await runCall(invocation.event) };
  if (invocation.handler === 'publish') return step(await load(), publish);
  if (invocation.handler === 'advance') return step(await load(), advanceOnClock);
  return step(new Ledger(newHead(run, request, LAMBDA), store), async (context, wait) => {
    await prepare(context);
    return advanceOnClock(context, wait);
  });
};
const clock = new Clock(handler, storage);
const seconds = await clock.execute(definition({ resource: String, timeoutSeconds: 900 }), {}, run.id);
const memoryBytes = process.resourceUsage().maxRSS * 1024;
const { head } = await load();
const figures: Figures = {
  inputBytes: sum(Object.values(head.tables), ({ bytes }) => bytes),
  stages: head.stages.map(({ id, title }) => ({ title, tasks: head.entries[id]?.shares ?? 0 })),
  timeline: clock.timeline,
  seconds,
  dollars: priceOf(clock.used, storage),
  explained: await explained(),
  ...most,
  memoryBytes,
};
console.log(JSON.stringify(figures));

async function jobOf(name: string): Promise<Job> {
  if (!builtIn) {
    const { input, folder } = await loadJobFile(name);
    const job = checkJob(input, folder);
    // Its real outputs must not be touched.
    const steps = job.steps.map((step, at) => (step.output ? { ...step, output: { path: `${OUTPUT}${at}/` } } : step));
    return { ...job, steps, output: { path: `${OUTPUT}result/` } };
  }
  const used = Object.entries(builtIn.tables).filter(([table]) => new RegExp(`\\b${table}\\b`).test(builtIn.sql));
  const tables = used.map(([table, { columns }]) => [table, { path: `${INPUT}${table}/`, columns, delimiter: '\t' }]);
  return checkJob({ sql: builtIn.sql, tables: Object.fromEntries(tables), output: `${OUTPUT}result/` }, folder);
}

function load(): Promise<Ledger> {
  return Ledger.load(run, store);
}

type Work = (context: RunContext, wait: (seconds: number) => void) => Promise<unknown>;

/** A step takes the CPU time that it takes here, and what its requests would take on AWS. */
async function step(ledger: Ledger, work: Work): ReturnType<Handler> {
  const [cpu, usage, written] = [process.cpuUsage(), { ...store.usage }, store.written.bytes];
  let waited = 0;
  using session = await openSession();
  const result = await work({ store, session, ledger }, (seconds) => {
    waited += seconds;
  });
  await ledger.save();
  const { user, system } = process.cpuUsage(cpu);
  const [get, put, list] = [store.usage.get - usage.get, store.usage.put - usage.put, store.usage.list - usage.list];
  const bytes = store.usage.bytesRead - usage.bytesRead + store.written.bytes - written;
  clock.used.get += get;
  clock.used.put += put;
  clock.used.list += list;
  most.cpuSeconds = Math.max(most.cpuSeconds, (user + system) / 1e6);
  most.headBytes = Math.max(most.headBytes, known(await store.head(runPath(run, 'head.json'))).bytes);
  turn = { head: ledger.head, items: ledger.head.turn ? await ledger.get(ledger.head.turn.items) : [] };
  const reading = get * Math.max(S3.requestSeconds / SMALL_READS_AT_ONCE, 1 / S3.readsPerSecond);
  const requests = reading + list * AWS.listing.seconds + bytes / AWS.networkBytesPerSecond;
  return { result, seconds: AWS.stepOverheadSeconds + (user + system) / 1e6 + requests + waited };
}

function advanceOnClock(...[context, wait]: Parameters<Work>): Promise<unknown> {
  return advance(context, async (task) => {
    const { stage, batch, id } = task as MissingTask;
    const outcome = await pretend(
      task.spec,
      { stage: stage.id, batch, task: id, kind: kindOf(stage) },
      context.ledger.head,
    );
    wait(outcome.milliseconds / 1000);
    return outcome;
  });
}

async function publish(...[context, wait]: Parameters<Work>): Promise<unknown> {
  store.written.copies.length = 0;
  await deliverResult(context);
  wait(copySeconds(store.written.copies.map((path) => ({ bytes: partBytes.get(path.replace(/.*\//, '')) ?? 0 }))));
  return (await writeReceipt(context.ledger, undefined)).status;
}

async function runCall(call: Call): Promise<number> {
  let seconds = 0;
  for (const ref of tasksIn(call)) {
    const assignment = await readAssignment(ref, store);
    clock.used.get += REQUESTS_PER_TASK.get;
    if ('copies' in assignment) {
      await makeCopies(assignment.copies, store);
      clock.used.put += assignment.copies.length;
      seconds += AWS.taskOverheadSeconds + copySeconds(assignment.copies);
      continue;
    }
    const outcome = await pretend(assignment.spec, known(turn.items[ref.item]), turn.head);
    store.outcomes.set(outcomePath(ref), Buffer.from(JSON.stringify(outcome)));
    clock.used.put += REQUESTS_PER_TASK.put;
    seconds += outcome.milliseconds / 1000;
  }
  return seconds;
}

async function pretend(spec: TaskSpec, item: TurnItem, head: Head): ReturnType<Pretender['outcome']> {
  const outcome = await pretender.outcome(spec, item, head);
  const { used } = clock;
  used.get += outcome.usage.get - outcome.shuffleRanges;
  used.shuffle.get += outcome.shuffleRanges;
  used.shuffle.put++;
  used.shuffle.bytes += sum(objectsOf(outcome), ({ bytes }) => bytes);
  if (rehearsal.otherRegion) used.remoteBytes += sum(tableInputs(spec), ({ scan }) => scanBytes(scan));
  for (const { name, bytes } of outcome.parts ?? []) partBytes.set(name, bytes);
  return outcome;
}

async function explained(): Promise<Figures['explained']> {
  using session = await openSession();
  const ledger = new Ledger(newHead(run, request, LAMBDA), store);
  await prepare({ store, session, ledger });
  const { seconds, dollars } = await forecast({ store, session, ledger });
  return { seconds, dollars };
}
