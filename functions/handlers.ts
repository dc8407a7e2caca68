import { FanjoinError } from '../engine/errors.ts';
import type { Resource } from '../engine/model/outcome.ts';
import type { Receipt } from '../engine/model/receipt.ts';
import { advanceRun, finishRun, type Platform, startRun, type Turn } from '../engine/schedule/index.ts';
import { type RunRef, receiptPath } from '../engine/store/work-area.ts';
import type { Call } from '../engine/task/turn.ts';
import { recordCrash, runCall } from '../engine/task/worker.ts';
import {
  type CrashEvent,
  FAULT_ERROR,
  FINAL_ERROR,
  type Invocation,
  MEMORY_ERROR,
  type PlanEvent,
  type RunEvent,
  TIMEOUT_ERROR,
} from './events.ts';

const LACKING: Readonly<Record<string, Resource>> = {
  [MEMORY_ERROR]: 'memory',
  [TIMEOUT_ERROR]: 'time',
  'States.Timeout': 'time',
};

/** What differs between a deployed stack and a laptop. */
export interface Environment {
  readonly work: string;
  readonly platform: Platform;
  /** When a task must give up, so as to say that it is too large before its function is killed. */
  readonly deadline?: number;
}

export function handle({ handler, event }: Invocation, environment: Environment): Promise<unknown> {
  switch (handler) {
    case 'plan':
      return plan(event, environment);
    case 'advance':
      return advance(event);
    case 'publish':
      return publish(event);
    case 'task':
      return task(event, environment);
    case 'crashed':
      return crashed(event);
  }
}

function plan({ id, input }: PlanEvent, { work, platform }: Environment): Promise<Turn> {
  return withoutRowValues({ id, work }, startRun({ id, work }, input.request, platform));
}

function advance({ run }: RunEvent): Promise<Turn> {
  return withoutRowValues(run, advanceRun(run));
}

async function publish({ run }: RunEvent): Promise<Pick<Receipt, 'status' | 'rows'>> {
  const { status, rows } = await withoutRowValues(run, finishRun(run));
  return { status, rows };
}

/** A mapper or a reducer. It returns 0 because a Map gathers its children's results into one payload. */
async function task(event: Call, { deadline }: Environment): Promise<0> {
  await runCall(event, deadline);
  return 0;
}

async function crashed({ error, ...ref }: CrashEvent): Promise<0> {
  const message = `${error.Error}: ${error.Cause ?? ''}`;
  // Lambda reports some kills for memory as a plain exit.
  const lacking = LACKING[error.Error] ?? (message.includes('signal: killed') ? 'memory' : undefined);
  await recordCrash(ref, { lacking, message });
  return 0;
}

/** Stands in for an error whose message may quote rows, which logs and execution history must not hold. */
export class StepError extends Error {
  readonly #original: unknown;

  constructor(original: unknown, run: RunRef) {
    super(`The run failed. ${receiptPath(run)} says why.`);
    this.name = original instanceof FanjoinError ? FINAL_ERROR : FAULT_ERROR;
    this.#original = original;
  }

  /** For a caller in the same process. No logger or serialiser sees it. */
  original(): unknown {
    return this.#original;
  }
}

function withoutRowValues<T>(run: RunRef, step: Promise<T>): Promise<T> {
  return step.catch((error: unknown) => Promise.reject(new StepError(error, run)));
}
