/**
 * Why a run cannot go on. Every kind is final: no retry would help.
 *
 * - `job`: the job, a flag or the SQL is wrong.
 * - `data`: an input is wrong.
 * - `contract`: a check, an `expect` or `maxCost` is broken.
 * - `changed`: an input changed while the run was reading it.
 * - `run`: anything else, such as too little memory, a denied request or an exception in a job's own code.
 */
export type ErrorKind = 'job' | 'data' | 'contract' | 'changed' | 'run';

const EXIT_STATUS: Record<ErrorKind, number> = { job: 2, data: 2, contract: 3, changed: 1, run: 1 };

/** An error as plain data. The message may quote rows, so it goes to the work area and the user, never to a log. */
export interface Failure {
  readonly kind: ErrorKind;
  readonly message: string;
}

/** An error for the user: the message says what is wrong, the value given and what to change. */
export class FanjoinError extends Error implements Failure {
  override readonly name: string = 'FanjoinError';
  readonly kind: ErrorKind;

  constructor(kind: ErrorKind, message: string, options?: ErrorOptions) {
    super(message, options);
    this.kind = kind;
  }

  get exitStatus(): number {
    return EXIT_STATUS[this.kind];
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function toFailure(error: unknown): Failure {
  return { kind: error instanceof FanjoinError ? error.kind : 'run', message: messageOf(error) };
}

/** For a value that our own plan vouches for, so that its absence is a fault of ours. */
export function known<T>(value: T | undefined): T {
  if (value === undefined) throw new Error('The plan names something that does not exist. This is a fault in fanjoin.');
  return value;
}
