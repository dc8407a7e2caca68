import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { removeAbandonedScratch } from '../engine/duckdb/scratch.ts';
import { bundleFolder } from '../engine/job/code/bundle-folder.ts';
import { type Invocation, MEMORY_ERROR, TIMEOUT_ERROR } from '../functions/events.ts';
import type { Environment } from '../functions/handlers.ts';

export interface WorkerRequest {
  readonly invocation: Invocation;
  readonly environment: Environment;
}

export type WorkerReply = { readonly result: unknown } | { readonly error: { name: string; message: string } };

/** Warm workers wait this long for the next turn, or the next run of the same program. */
const IDLE_MS = 10_000;

interface Worker {
  readonly child: ChildProcess;
  /** The variables that it was started with, such as S3 settings, which a program may change between runs. */
  readonly variables: string;
  retirement?: NodeJS.Timeout;
}

const idle = new Set<Worker>();

/**
 * Runs an invocation in a worker process, as Lambda would: a crash or a timeout ends only that worker, and comes back
 * under Lambda's name for it. On abort the worker is killed, and is gone by the time this settles.
 */
export async function invokeInWorker(request: WorkerRequest, timeoutMs: number, signal: AbortSignal): Promise<unknown> {
  signal.throwIfAborted();
  const worker = takeWorker();
  const { child } = worker;
  let timedOut = false;
  const kill = (): boolean => child.kill('SIGKILL');
  const timeout = setTimeout(() => {
    timedOut = true;
    kill();
  }, timeoutMs);
  const settled = new AbortController();
  signal.addEventListener('abort', kill, { signal: settled.signal });
  try {
    // A failed send means that the worker has died, which `exit` reports.
    child.send(request, () => {});
    const [reply] = await Promise.race([
      once(child, 'message', { signal: settled.signal }) as Promise<[WorkerReply]>,
      once(child, 'exit', { signal: settled.signal }).then(([code, cause]) =>
        Promise.reject(deathOf(code, cause, timedOut)),
      ),
    ]);
    if (!child.killed) rest(worker);
    if ('error' in reply) throw Object.assign(new Error(), reply.error);
    return reply.result;
  } finally {
    clearTimeout(timeout);
    settled.abort();
  }
}

/** Has workers get ready while the run is being planned: those that are waiting, or else a new one. */
export function warmWorkers(): void {
  rest(takeWorker());
  for (const { child } of idle) child.send('warm up', () => {});
}

/** Ends the waiting workers now, for a program that must leave no process behind. */
export async function stopIdleWorkers(): Promise<void> {
  const exits = [...idle].map(({ child }) => {
    child.ref();
    child.kill('SIGKILL');
    return once(child, 'exit');
  });
  idle.clear();
  await Promise.all(exits);
}

function takeWorker(): Worker {
  const variables = JSON.stringify(process.env);
  const worker = [...idle].find((candidate) => candidate.variables === variables) ?? startWorker(variables);
  idle.delete(worker);
  clearTimeout(worker.retirement);
  worker.child.ref();
  return worker;
}

function startWorker(variables: string): Worker {
  // Standard output carries only the result, so whatever a job's own code prints goes to standard error.
  const child = fork(new URL('./worker.js', import.meta.url), {
    // Node 24 would let the young heap grow by 150 MB, which a task's memory does not allow for.
    execArgv: ['--max-semi-space-size=16'],
    env: { ...process.env, FANJOIN_CODE: bundleFolder() },
    stdio: ['ignore', 2, 2, 'ipc'],
  });
  const worker = { child, variables };
  child.channel?.unref();
  child.once('exit', () => {
    idle.delete(worker);
    removeAbandonedScratch();
  });
  return worker;
}

function rest(worker: Worker): void {
  idle.add(worker);
  worker.child.unref();
  worker.retirement = setTimeout(() => {
    idle.delete(worker);
    worker.child.kill('SIGKILL');
  }, IDLE_MS).unref();
}

function deathOf(code: number | null, cause: string | null, timedOut: boolean): Error {
  const error = new Error(`The worker process ended with ${cause ?? `status ${code}`}.`);
  return Object.assign(error, { name: timedOut ? TIMEOUT_ERROR : nameOfCrash(cause) });
}

/** The kernel kills with SIGKILL when memory runs out, and V8 aborts. */
function nameOfCrash(cause: string | null): string {
  return cause === 'SIGKILL' || cause === 'SIGABRT' ? MEMORY_ERROR : 'Runtime.ExitError';
}
