import type { RunRequest } from '../engine/schedule/index.ts';
import type { RunRef } from '../engine/store/work-area.ts';
import type { Call } from '../engine/task/turn.ts';

/** What a local execution is started with, and what a deployed one's input becomes once it is admitted. */
export interface ExecutionInput {
  readonly request: RunRequest;
}

interface PlanEvent {
  /** The execution's name. */
  readonly id: string;
  readonly input: ExecutionInput;
}

/** A task whose retries ran out, with what the state machine caught. */
export interface CrashEvent extends Call {
  readonly error: { readonly Error: string; readonly Cause?: string };
}

/** The name of the error that the state machine does not retry. */
export const FINAL_ERROR = 'Fanjoin.Failed';
/** The name of any other error in Plan, Advance or Publish. */
export const FAULT_ERROR = 'Fanjoin.Fault';
/** Lambda's names for a function that it has killed. Local workers are given the same. */
export const MEMORY_ERROR = 'Runtime.OutOfMemory';
export const TIMEOUT_ERROR = 'Sandbox.Timedout';

/** What a Task state passes to its function. */
export type Invocation =
  | { readonly handler: 'plan'; readonly event: PlanEvent }
  | { readonly handler: 'advance' | 'publish'; readonly event: { readonly run: RunRef } }
  | { readonly handler: 'task'; readonly event: Call }
  | { readonly handler: 'crashed'; readonly event: CrashEvent };

export type HandlerName = Invocation['handler'];
