import type { Failure } from '../errors.ts';
import type { DoneOutcome } from '../model/outcome.ts';
import type { Receipt, StageReceipt, TableReceipt } from '../model/receipt.ts';
import { priceOf, taskSeconds } from '../receipt/cost-model.ts';
import { receiptPath } from '../store/work-area.ts';
import { sum } from '../units.ts';
import type { Head, StageLog, StageRecord } from './head.ts';
import type { Ledger } from './ledger.ts';
import { doneIn } from './stage-log.ts';

export async function writeReceipt(ledger: Ledger, failure: Failure | undefined): Promise<Receipt> {
  const { run, request } = ledger.head;
  const receipt = await receiptOf(ledger, failure);
  const text = JSON.stringify(receipt);
  await ledger.store.write(receiptPath(run), text);
  if (request.receiptPath) await ledger.store.write(request.receiptPath, text);
  return receipt;
}

async function receiptOf(ledger: Ledger, failure: Failure | undefined): Promise<Receipt> {
  const { head } = ledger;
  const { get, put, list } = head.spent;
  const tables = Object.keys(head.tables).map(async (name) => [name, await tableReceipt(name, ledger)] as const);
  const logs = await Promise.all(head.stages.map(({ id }) => ledger.log(id)));
  const stages = head.stages.map((record, position) => stageReceipt(record, logs[position] as StageLog, head));
  return {
    formatVersion: 1,
    run: head.run.id,
    status: failure ? 'failed' : head.superseded ? 'superseded' : 'succeeded',
    error: failure,
    startedAt: new Date(head.startedAt).toISOString(),
    seconds: (Date.now() - head.startedAt) / 1000,
    rows: failure ? 0 : (stages[numberOf(head.plan?.result.stage, head) - 1]?.rowsOut ?? 0),
    output: head.request.job.output?.path,
    tables: Object.fromEntries(await Promise.all(tables)),
    stages,
    joins: head.joins,
    counters: countersOf(logs.flatMap(doneIn)),
    requests: { get, put, list },
    estimatedCost: Number(costOf(head, stages).toPrecision(3)),
  };
}

async function tableReceipt(name: string, ledger: Ledger): Promise<TableReceipt> {
  const { files } = await ledger.snapshot(name);
  return {
    objects: files.length,
    bytes: sum(files, ({ bytes }) => bytes),
    ...ledger.head.remarks[name],
    versions: Object.fromEntries(files.map(({ path, version }) => [path, version])),
  };
}

function numberOf(stage: string | undefined, { stages }: Head): number {
  return stages.findIndex(({ id }) => id === stage) + 1;
}

function stageReceipt(record: StageRecord, log: StageLog, head: Head): StageReceipt {
  const done = doneIn(log);
  const ran = done.filter(({ reused }) => !reused);
  const start = ran.reduce((earliest, task) => Math.min(earliest, task.startedAt), Infinity);
  const end = ran.reduce((latest, task) => Math.max(latest, task.startedAt + task.milliseconds), 0);
  return {
    number: numberOf(record.id, head),
    kind: record.kind,
    title: record.title,
    reads: [...new Set([...record.tables, ...record.stages.map((id) => numberOf(id, head))])],
    tasks: log.tasks.length,
    reused: done.length - ran.length,
    bytesRead: sum(ran, ({ usage }) => usage.bytesRead),
    rowsIn: sum(done, ({ rowsIn }) => rowsIn),
    rowsOut: sum(done, ({ rowsOut }) => rowsOut),
    largestTaskRowsIn: done.reduce((largest, { rowsIn }) => Math.max(largest, rowsIn), 0),
    seconds: Math.max(0, end - start) / 1000,
    partitionBytes: record.buckets === undefined ? undefined : bytesByBucket(done, record.buckets),
    timeline: ran.map((task) => [task.startedAt - head.startedAt, task.milliseconds, task.rowsIn]),
  };
}

function bytesByBucket(outcomes: readonly DoneOutcome[], buckets: number): number[] {
  const totals = Array<number>(buckets).fill(0);
  for (const { shuffle } of outcomes) {
    for (const [bucket, bytes] of shuffle?.index ?? []) totals[bucket] = (totals[bucket] ?? 0) + bytes;
  }
  return totals;
}

/** From one outcome per task, so that neither a retry nor reuse changes them. */
function countersOf(outcomes: readonly DoneOutcome[]): Record<string, number> | undefined {
  const totals = new Map<string, number>();
  for (const { counters = {} } of outcomes) {
    for (const [name, count] of Object.entries(counters)) totals.set(name, (totals.get(name) ?? 0) + count);
  }
  return totals.size > 0 ? Object.fromEntries([...totals].sort(([a], [b]) => (a < b ? -1 : 1))) : undefined;
}

/** On Lambda the time is known. Elsewhere it is what the same reads would take there. */
function costOf({ platform, spent, turns }: Head, stages: readonly StageReceipt[]): number {
  if (platform.kind === 'lambda')
    return priceOf({ ...spent, seconds: spent.milliseconds / 1000, turns }, platform.memoryBytes);
  const seconds = sum(
    stages,
    ({ kind, timeline: { length }, bytesRead }) => length && length * taskSeconds(kind, bytesRead / length),
  );
  return priceOf({ ...spent, seconds, turns });
}
