import { FanjoinError } from '../engine/errors.ts';
import type { Resource } from '../engine/model/outcome.ts';
import { advanceRun, finishRun, type Platform, startRun } from '../engine/schedule/index.ts';
import { type RunRef, receiptPath } from '../engine/store/work-area.ts';
import { recordCrash, runCall } from '../engine/task/worker.ts';
import { type CrashEvent, FAULT_ERROR, FINAL_ERROR, type Invocation, MEMORY_ERROR, TIMEOUT_ERROR } from './events.ts';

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

/** A task's handlers return 0, because a Map gathers its children's results into one payload. */
export async function handle({ handler, event }: Invocation, environment: Environment): Promise<unknown> {
  switch (handler) {
    case 'plan': {
      const run = { id: event.id, work: environment.work };
      return withoutRowValues(run, startRun(run, event.input.request, environment.platform));
    }
    case 'advance':
      return withoutRowValues(event.run, advanceRun(event.run));
    case 'publish': {
      const { status, rows } = await withoutRowValues(event.run, finishRun(event.run));
      return { status, rows };
    }
    case 'task':
      await runCall(event, environment.deadline);
      return 0;
    case 'crashed':
      await crashed(event);
      return 0;
  }
}

function crashed({ error, ...call }: CrashEvent): Promise<void> {
  const message = `${error.Error}: ${error.Cause ?? ''}`;
  // Lambda reports some kills for memory as a plain exit.
  const lacking = LACKING[error.Error] ?? (message.includes('signal: killed') ? 'memory' : undefined);
  return recordCrash(call, { lacking, message });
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
