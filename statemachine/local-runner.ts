import { once, setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { StateMachine, type StateMachineDefinition } from 'aws-local-stepfunctions';
import { stoppable } from '../engine/stopping.ts';
import { type ExecutionInput, FINAL_ERROR, type Invocation } from '../functions/events.ts';
import { type Environment, handle, StepError } from '../functions/handlers.ts';
import { definition } from './definition.ts';
import { invokeInWorker, warmWorkers } from './worker-pool.ts';

/** A local task is not held to Lambda's 15 minutes. */
const DEFAULT_TIMEOUT_SECONDS = 24 * 60 * 60;
/** Nothing here is throttled, so a retry need not wait as it does on AWS. */
const RETRY_WAIT_MS = 20;
const STOP_PATIENCE_MS = 500;

export interface RunnerOptions {
  readonly signal?: AbortSignal;
  /** After which a task's worker is killed and the task is tried again. */
  readonly timeoutSeconds?: number;
  /** Stands between the state machine and every handler, to watch calls or to inject faults. */
  readonly invoke?: (invocation: Invocation, proceed: () => Promise<unknown>) => Promise<unknown>;
}

/** Executes the state machine here: tasks in worker processes, and the other handlers in this one. */
export async function executeLocally(
  id: string,
  input: ExecutionInput,
  environment: Environment,
  options: RunnerOptions,
): Promise<void> {
  const { signal, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS, invoke = (_, proceed) => proceed() } = options;
  signal?.throwIfAborted();
  warmWorkers();
  const ended = new AbortController();
  setMaxListeners(0, ended.signal);
  const running = new Set<Promise<unknown>>();

  const proceed = (invocation: Invocation): Promise<unknown> => {
    // The runner starts a Map's queued iterations even after the execution has ended.
    if (ended.signal.aborted)
      return Promise.reject(Object.assign(new Error('The run has ended.'), { name: FINAL_ERROR }));
    const call =
      invocation.handler === 'task'
        ? invokeInWorker({ invocation, environment }, timeoutSeconds * 1000, ended.signal)
        : handleHere(invocation, environment, signal);
    running.add(call);
    return call.finally(() => running.delete(call));
  };
  const handler = (invocation: Invocation): Promise<unknown> => invoke(invocation, () => proceed(invocation));

  const machine = definition({ resource: (name) => name, timeoutSeconds: timeoutSeconds + 60 });
  const execution = start(machine as unknown as StateMachineDefinition, id, input, handler);
  signal?.addEventListener('abort', execution.abort, { signal: ended.signal });
  try {
    await execution.result;
  } catch (error) {
    signal?.throwIfAborted();
    throw rootCause(error);
  } finally {
    ended.abort();
    await Promise.allSettled(running);
  }
}

/** Planning can be stopped. Publishing, once begun, is seen through. */
async function handleHere(invocation: Invocation, environment: Environment, signal?: AbortSignal): Promise<unknown> {
  if (!signal || invocation.handler === 'publish') return handle(invocation, environment);
  const settled = new AbortController();
  // A listing, or a query that DuckDB is still binding, cannot be interrupted, and is left to end by itself.
  const givenUp = once(signal, 'abort', { signal: settled.signal })
    .then(() => sleep(STOP_PATIENCE_MS, undefined, { signal: settled.signal }))
    .then(() => signal.throwIfAborted());
  return Promise.race([stoppable(signal, () => handle(invocation, environment)), givenUp]).finally(() =>
    settled.abort(),
  );
}

function start(
  machine: StateMachineDefinition,
  id: string,
  input: ExecutionInput,
  handler: (invocation: Invocation) => Promise<unknown>,
): ReturnType<StateMachine['run']> {
  // Node 20 lacks only this of what the runner needs.
  if (!('withResolvers' in Promise))
    Object.defineProperty(Promise, 'withResolvers', { value: withResolvers, configurable: true, writable: true });
  // The runner looks its overrides up by state name, and every state gets the same one.
  const everyState = <T>(value: T): Record<string, T> => new Proxy({}, { get: () => value });
  return new StateMachine(machine, { validationOptions: { noValidate: true } }).run(JSON.parse(JSON.stringify(input)), {
    context: { Execution: { Name: id } },
    overrides: {
      taskResourceLocalHandlers: everyState(handler as never),
      retryIntervalOverrides: everyState(RETRY_WAIT_MS),
    },
  });
}

function withResolvers(): object {
  const resolvers = {};
  const promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
  return { promise, ...resolvers };
}

function rootCause(error: unknown): unknown {
  const cause = error instanceof Error && error.cause !== undefined ? error.cause : error;
  return cause instanceof StepError ? cause.original() : cause;
}
