import type { Failure } from '../engine/errors.ts';
import { FINAL_ERROR } from './events.ts';

/** How an execution ended, as Step Functions describes it. */
export interface Ending {
  readonly status?: string;
  readonly error?: string | null;
  readonly cause?: string | null;
}

const ADVICE: Readonly<Record<string, string>> = {
  'Runtime.OutOfMemory': 'Raise memorySize on the Fanjoin construct.',
  'Sandbox.Timedout': 'Raise timeout on the Fanjoin construct, or memorySize, which brings more CPU.',
  'Lambda.TooManyRequestsException': "Lower concurrency, or raise the account's Lambda quota.",
};

/** Why a run ended, where no handler of ours was there to say. Undefined if one was, and so wrote the receipt. */
export function unreportedFailure({ status, error, cause }: Ending): Failure | undefined {
  if (status === 'SUCCEEDED' || error === FINAL_ERROR) return undefined;
  if (status === 'ABORTED') return { kind: 'run', message: 'The run was stopped.' };
  if (status === 'TIMED_OUT') return { kind: 'run', message: 'The run took over a day. Run it again to go on.' };
  const advice = ADVICE[error ?? ''] ?? 'Redrive the execution, or run the job again, to go on from here.';
  return { kind: 'run', message: `The run failed with ${error}. ${advice}\n${cause ?? ''}`.trim() };
}
