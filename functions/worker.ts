// The Lambda function behind every Task state. One function for all of them, so that reducers start warm.
import { fileURLToPath } from 'node:url';
import type { Context, EventBridgeEvent } from 'aws-lambda';
import { scratchRoot } from '../engine/duckdb/scratch.ts';
import { type Failure, FanjoinError, toFailure } from '../engine/errors.ts';
import type { Receipt } from '../engine/model/receipt.ts';
import { readReceipt } from '../engine/receipt/run-result.ts';
import { abandonRun } from '../engine/schedule/index.ts';
import { confineLocalPaths, createStore } from '../engine/store/index.ts';
import { MB, sum } from '../engine/units.ts';
import { CODE_FOLDER, readDeployment } from './deployment.ts';
import { type ExecutionEnd, unrecordedFailure } from './ending.ts';
import type { Invocation } from './events.ts';
import { type Environment, handle, StepError } from './handlers.ts';
import { log, logMetrics } from './log.ts';
import { admit, blankRequest } from './stack-input.ts';

type StatusChange = EventBridgeEvent<
  string,
  ExecutionEnd & { name: string; stateMachineArn: string; input?: string | null }
>;

/** Lambda shows more cores than it gives. */
const MB_PER_CORE = 1769;
/** For a task that has been interrupted to end and record it, or one that has not to upload its rows. */
const LAST_WORDS_MS = 10_000;

const deployment = readDeployment();
const { work, concurrency } = deployment;
const memoryMb = Number(process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE);
const environment: Environment = {
  work,
  platform: {
    kind: 'lambda',
    cores: Math.max(1, Math.round(memoryMb / MB_PER_CORE)),
    memoryBytes: memoryMb * MB,
    concurrency,
  },
};

process.env.FANJOIN_CODE = fileURLToPath(new URL(CODE_FOLDER, import.meta.url));
// /tmp outlives a crash or a timeout. Taking a scratch folder clears what the last process left.
confineLocalPaths(scratchRoot());

export async function handler(invocation: Invocation | StatusChange, context: Context): Promise<unknown> {
  if ('detail' in invocation) return ended(invocation.detail);
  const { event } = invocation;
  const startedAt = Date.now();
  const deadline = startedAt + context.getRemainingTimeInMillis() - LAST_WORDS_MS;
  let error: string | undefined;
  try {
    return await handle(await admitted(invocation), { ...environment, deadline });
  } catch (thrown) {
    error = (thrown as Error).name;
    throw thrown;
  } finally {
    const task = 'item' in event ? { turn: event.turn, item: event.item } : {};
    const run = 'run' in event ? event.run.id : event.id;
    const level = error ? 'ERROR' : 'INFO';
    log({ level, handler: invocation.handler, run, ...task, milliseconds: Date.now() - startedAt, error });
  }
}

/** An execution's input comes from outside. Every later event is made by Plan or Advance. */
async function admitted(invocation: Invocation): Promise<Invocation> {
  if (invocation.handler !== 'plan') return invocation;
  const { id, input } = invocation.event;
  try {
    return { handler: 'plan', event: { id, input: { request: await admit(input, deployment) } } };
  } catch (error) {
    await abandon(id, input, toFailure(error));
    throw new StepError(error, { id, work });
  }
}

/** Sees that every run has a receipt, also one that was stopped or whose scheduler died, and records its metrics. */
async function ended(detail: StatusChange['detail']): Promise<void> {
  const { name: id, input } = detail;
  let receipt = await readReceipt({ id, work }, createStore());
  const failure = unrecordedFailure(detail, receipt);
  if (failure) receipt = await abandon(id, JSON.parse(input ?? '{}'), failure);
  if (!receipt) throw new FanjoinError('run', `Run ${id} ended with no receipt.`);
  logMetrics(
    detail.stateMachineArn.replace(/.*:/, ''),
    {
      Seconds: [receipt.seconds, 'Seconds'],
      Rows: [receipt.rows, 'Count'],
      Tasks: [sum(receipt.stages, ({ tasks, reused }) => tasks - reused), 'Count'],
      BytesRead: [sum(receipt.stages, ({ bytesRead }) => bytesRead), 'Bytes'],
      EstimatedCost: [receipt.estimatedCost, 'None'],
    },
    { level: 'INFO', handler: 'ended', run: id, status: receipt.status, kind: receipt.error?.kind },
  );
}

function abandon(id: string, input: unknown, failure: Failure): Promise<Receipt> {
  return abandonRun({ id, work }, blankRequest(input, deployment), environment.platform, failure);
}
