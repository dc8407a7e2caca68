import type { Failure } from '../errors.ts';
import { describeAddress, outputsOf } from '../model/job.ts';
import type { Receipt, StageReceipt, TableReceipt } from '../model/receipt.ts';
import { receiptPath } from '../store/work-area.ts';
import { sum } from '../units.ts';
import type { Head, StageRecord } from './head.ts';
import type { Ledger } from './ledger.ts';
import { costSoFar } from './spending.ts';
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
  const stages: StageReceipt[] = [];
  const counters = new Map<string, number>();
  for (const record of head.stages) stages.push(await stageReceipt(record, ledger, counters));
  return {
    formatVersion: 1,
    run: head.run.id,
    status: failure ? 'failed' : head.superseded ? 'superseded' : 'succeeded',
    error: failure,
    reason: head.reason,
    startedAt: new Date(head.startedAt).toISOString(),
    seconds: (Date.now() - head.startedAt) / 1000,
    rows: failure ? 0 : (stages[numberOf(head.plan?.result.stage, head) - 1]?.rowsOut ?? 0),
    output: head.request.job.output && describeAddress(head.request.job.output),
    outputs: outputsOf(head.request.job).map((each) => ({
      output: describeAddress(each),
      mode: each.mode,
      where: each.where,
    })),
    queries: head.request.job.steps.flatMap((step) => (step.kind === 'sql' ? { step: step.name, sql: step.sql } : [])),
    tables: Object.fromEntries(await Promise.all(tables)),
    stages,
    joins: head.joins,
    counters: counters.size > 0 ? Object.fromEntries([...counters].sort(([a], [b]) => (a < b ? -1 : 1))) : undefined,
    requests: { get, put, list },
    estimatedCost: Number(costSoFar(head).toPrecision(3)),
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

/** Adds the stage's counters to `counters`, from one outcome per task, so that neither a retry nor reuse changes them. */
async function stageReceipt(record: StageRecord, ledger: Ledger, counters: Map<string, number>): Promise<StageReceipt> {
  const { head } = ledger;
  const partitionBytes = Array<number>(record.buckets ?? 0).fill(0);
  const done: ReturnType<typeof doneIn> = [];
  let tasks = 0;
  for await (const log of ledger.logs(record.id)) {
    tasks += log.tasks.length;
    // Without their indexes, which are most of a large stage's logs.
    for (const { shuffle, ...outcome } of doneIn(log)) {
      done.push(outcome);
      for (const [bucket, bytes] of shuffle?.index ?? [])
        partitionBytes[bucket] = (partitionBytes[bucket] ?? 0) + bytes;
      for (const [name, count] of Object.entries(outcome.counters ?? {}))
        counters.set(name, (counters.get(name) ?? 0) + count);
    }
  }
  const ran = done.filter(({ reused }) => !reused);
  const start = ran.reduce((earliest, task) => Math.min(earliest, task.startedAt), Infinity);
  const end = ran.reduce((latest, task) => Math.max(latest, task.startedAt + task.milliseconds), 0);
  return {
    number: numberOf(record.id, head),
    kind: record.kind,
    title: record.title,
    reads: [...new Set([...record.tables, ...record.stages.map((id) => numberOf(id, head))])],
    tasks,
    reused: done.length - ran.length,
    bytesRead: sum(ran, ({ usage }) => usage.bytesRead),
    rowsIn: sum(done, ({ rowsIn }) => rowsIn),
    rowsOut: sum(done, ({ rowsOut }) => rowsOut),
    largestTaskRowsIn: done.reduce((largest, { rowsIn }) => Math.max(largest, rowsIn), 0),
    seconds: Math.max(0, end - start) / 1000,
    partitionBytes: record.buckets === undefined ? undefined : partitionBytes,
    timeline: ran.map((task) => [task.startedAt - head.startedAt, task.milliseconds, task.rowsIn]),
  };
}
