import type { Failure } from '../engine/errors.ts';
import type { Receipt } from '../engine/model/receipt.ts';
import { FAULT_ERROR, FINAL_ERROR, MEMORY_ERROR, TIMEOUT_ERROR } from './events.ts';

/** How an execution ended, as Step Functions describes it. */
export interface ExecutionEnd {
  readonly status?: string;
  readonly error?: string | null;
  readonly cause?: string | null;
}

export const STOPPED: Failure = { kind: 'run', message: 'The run was stopped.' };

const ADVICE: Readonly<Record<string, string>> = {
  [MEMORY_ERROR]: 'Raise memorySize on the Fanjoin construct.',
  [TIMEOUT_ERROR]: 'Raise timeout on the Fanjoin construct, or memorySize, which brings more CPU.',
  'Lambda.TooManyRequestsException': "Lower concurrency, or raise the account's Lambda quota.",
};

/** Why a run ended, unless its receipt already says. No handler of ours sees a stop, a timeout or its own death. */
export function unrecordedFailure(ending: ExecutionEnd, receipt: Receipt | undefined): Failure | undefined {
  if (ending.status === 'SUCCEEDED' || ending.error === FINAL_ERROR) return undefined;
  const failure = failureOf(ending);
  if (!receipt) return failure;
  // Publish may have outrun a stop, and a fault's own message says more than its name.
  const stands = !receipt.error || ending.error === FAULT_ERROR || receipt.error.message === failure.message;
  return stands ? undefined : failure;
}

function failureOf({ status, error, cause }: ExecutionEnd): Failure {
  if (status === 'ABORTED') return STOPPED;
  if (status === 'TIMED_OUT') return { kind: 'run', message: 'The run took over a day. Run it again to go on.' };
  const advice = ADVICE[error ?? ''] ?? 'Redrive the execution, or run the job again, to go on from here.';
  return { kind: 'run', message: `The run failed with ${error}. ${advice}\n${cause ?? ''}`.trim() };
}
