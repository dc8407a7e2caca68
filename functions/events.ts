import type { RunRequest } from '../engine/schedule/index.ts';
import type { TaskRef } from '../engine/task/turn.ts';
import type { RunRef } from '../engine/work-area.ts';

/** What an execution is started with. */
export interface ExecutionInput {
  readonly request: RunRequest;
  /** ISO 8601. The inputs are listed only after this, so that one run can stand for a burst of uploads. */
  readonly notBefore?: string;
}

export interface PlanEvent {
  /** The execution's name. */
  readonly id: string;
  readonly input: ExecutionInput;
}

export interface RunEvent {
  readonly run: RunRef;
}

/** A task whose retries ran out, with what the state machine caught. */
export interface CrashEvent extends TaskRef {
  readonly error: { readonly Error: string; readonly Cause?: string };
}

/** The name of the error that the state machine does not retry. */
export const FINAL_ERROR = 'Fanjoin.Failed';

/** What a Task state passes to its function. */
export type Invocation =
  | { readonly handler: 'plan'; readonly event: PlanEvent }
  | { readonly handler: 'advance' | 'publish'; readonly event: RunEvent }
  | { readonly handler: 'task'; readonly event: TaskRef }
  | { readonly handler: 'crashed'; readonly event: CrashEvent };

export type HandlerName = Invocation['handler'];
