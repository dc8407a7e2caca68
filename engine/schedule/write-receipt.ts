import type { Failure } from '../errors.ts';
import type { DoneOutcome } from '../model/outcome.ts';
import type { Receipt, StageReceipt, TableReceipt } from '../model/receipt.ts';
import { priceOf, taskSeconds } from '../receipt/cost-model.ts';
import type { Store } from '../store/store.ts';
import { receiptPath } from '../store/work-area.ts';
import { sum } from '../units.ts';
import { isOrMerges } from './merging.ts';
import { countersOf, resultOutcomes } from './result.ts';
import type { RunState, StageRecord } from './state.ts';

export async function writeReceipt(state: RunState, failure: Failure | undefined, store: Store): Promise<Receipt> {
  const receipt = receiptOf(state, failure);
  const text = JSON.stringify(receipt);
  await store.write(receiptPath(state.run), text);
  if (state.request.receiptPath) await store.write(state.request.receiptPath, text);
  return receipt;
}

function receiptOf(state: RunState, failure: Failure | undefined): Receipt {
  const { get, put, list } = state.spent;
  const tables = Object.entries(state.snapshots).map(([name, { files }]): [string, TableReceipt] => [
    name,
    {
      objects: files.length,
      bytes: sum(files, ({ bytes }) => bytes),
      ...state.remarks[name],
      versions: Object.fromEntries(files.map(({ path, version }) => [path, version])),
    },
  ]);
  return {
    formatVersion: 1,
    run: state.run.id,
    status: failure ? 'failed' : state.superseded ? 'superseded' : 'succeeded',
    error: failure,
    startedAt: new Date(state.startedAt).toISOString(),
    seconds: (Date.now() - state.startedAt) / 1000,
    rows: failure ? 0 : sum(resultOutcomes(state), ({ rowsOut }) => rowsOut),
    output: state.request.job.output?.path,
    tables: Object.fromEntries(tables),
    stages: state.stages.map((record, position) => stageReceipt(record, position + 1, state)),
    joins: state.joins,
    counters: countersOf(state),
    requests: { get, put, list },
    estimatedCost: Number(costOf(state).toPrecision(3)),
  };
}

function stageReceipt(record: StageRecord, number: number, { stages, outcomes, startedAt }: RunState): StageReceipt {
  const done = record.tasks.map((id) => outcomes[id]).filter((outcome) => outcome?.status === 'done');
  const ran = done.filter(({ reused }) => !reused);
  const start = ran.reduce((earliest, task) => Math.min(earliest, task.startedAt), Infinity);
  const end = ran.reduce((latest, task) => Math.max(latest, task.startedAt + task.milliseconds), 0);
  const numberOf = (id: string): number =>
    stages.slice(0, number - 1).findLastIndex((other) => isOrMerges(other.id, id)) + 1;
  return {
    number,
    kind: record.kind,
    title: record.title,
    reads: [...new Set([...record.tables, ...record.stages.map(numberOf)])],
    tasks: record.tasks.length,
    reused: done.length - ran.length,
    bytesRead: sum(ran, ({ usage }) => usage.bytesRead),
    rowsIn: sum(done, ({ rowsIn }) => rowsIn),
    rowsOut: sum(done, ({ rowsOut }) => rowsOut),
    largestTaskRowsIn: done.reduce((largest, { rowsIn }) => Math.max(largest, rowsIn), 0),
    seconds: Math.max(0, end - start) / 1000,
    partitionBytes: record.buckets === undefined ? undefined : bytesByBucket(done, record.buckets),
    timeline: ran.map((task) => [task.startedAt - startedAt, task.milliseconds, task.rowsIn]),
  };
}

function bytesByBucket(outcomes: readonly DoneOutcome[], buckets: number): number[] {
  const totals = Array<number>(buckets).fill(0);
  for (const { shuffle } of outcomes) {
    for (const [bucket, bytes] of shuffle?.index ?? []) totals[bucket] = (totals[bucket] ?? 0) + bytes;
  }
  return totals;
}

/** On Lambda the time is known. Elsewhere it is what the same reads would take there. */
function costOf({ platform, spent, turns, stages, outcomes }: RunState): number {
  const onLambda = platform.kind === 'lambda';
  const modelled = sum(stages, ({ kind, tasks }) =>
    sum(tasks, (id) => (outcomes[id] && !outcomes[id].reused ? taskSeconds(kind, outcomes[id].usage.bytesRead) : 0)),
  );
  const seconds = onLambda ? spent.milliseconds / 1000 : modelled;
  return priceOf({ ...spent, seconds, turns }, onLambda ? platform.memoryBytes : undefined);
}
