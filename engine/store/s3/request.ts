import { setTimeout as sleep } from 'node:timers/promises';
import type { S3Client } from '@aws-sdk/client-s3';
import { FanjoinError, messageOf } from '../../errors.ts';
import { MissingObject, type Usage } from '../store.ts';
import { locate, type Service } from './client.ts';
import { type Action, isPassing, isUnreachable, refusal, type S3Error } from './refusals.ts';

/** How long a request may make no headway before it is repeated. It doubles each time that happens. */
const DEFAULT_PATIENCE_MS = 3000;
/** Passing faults are retried until there have been this many in a row and for this long. */
const GIVE_UP = { attempts: 4, ms: 90_000 };
const UNREACHABLE_ATTEMPTS = 4;
const BACKOFF = { firstMs: 25, longestMs: 5000 };

export interface Connection {
  readonly service: Service;
  readonly usage: Usage;
}

export interface Attempt {
  readonly client: S3Client;
  /** For `client.send`. Aborting closes the socket, so it ends the body too and the repeat gets another. */
  readonly options: { readonly abortSignal: AbortSignal };
  /** Says that work has been done which a repeat will not lose, and so starts the deadline afresh. */
  progressed(): void;
}

export interface Request<T> {
  readonly action: Action;
  readonly path: string;
  /** Time for work that shows no progress, such as an upload or a copy. */
  readonly extraMs?: number;
  readonly signal?: AbortSignal | undefined;
  send(attempt: Attempt): Promise<T>;
}

/**
 * Sends a request under a deadline until it succeeds or is refused. A fault that outlasts the retries is a plain
 * error and not a `FanjoinError`, so that the whole task is tried again.
 */
export async function request<T>({ service, usage }: Connection, call: Request<T>): Promise<T> {
  const { action, path, extraMs = 0, signal } = call;
  const { Bucket } = locate(path);
  const patienceMs = Number(process.env.FANJOIN_S3_PATIENCE_MS) || DEFAULT_PATIENCE_MS;
  let streak = { since: Date.now(), failures: 0 };
  for (let timeouts = 0; ; ) {
    signal?.throwIfAborted();
    const region = service.regionOf(Bucket);
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    const deadline = setTimeout(abort, (patienceMs + extraMs) * 2 ** Math.min(timeouts, 5));
    signal?.addEventListener('abort', abort);
    const progressed = (): void => {
      deadline.refresh();
      streak = { since: Date.now(), failures: 0 };
    };
    if (action !== 'delete') usage[({ read: 'get', write: 'put', list: 'list' } as const)[action]]++;
    try {
      const client = service.clientFor(Bucket);
      const result = await call.send({ client, options: { abortSignal: controller.signal }, progressed });
      service.hasAnswered = true;
      return result;
    } catch (thrown) {
      if (thrown instanceof FanjoinError || thrown instanceof MissingObject || signal?.aborted) throw thrown;
      const error = thrown as S3Error;
      const timedOut = controller.signal.aborted;
      const failures = ++streak.failures;
      const home = error.$response?.headers?.['x-amz-bucket-region'] ?? error.Region;
      if (home && home !== region && failures < GIVE_UP.attempts) {
        service.moveBucket(Bucket, home);
        continue;
      }
      const isWrongAddress = isUnreachable(error) && !service.hasAnswered && failures >= UNREACHABLE_ATTEMPTS;
      if (isWrongAddress || !isPassing(error)) throw refusal(error, action, path, service.endpoint);
      if (failures >= GIVE_UP.attempts && Date.now() - streak.since > GIVE_UP.ms) {
        const last = timedOut ? 'no answer in time' : `${error.name}: ${messageOf(error)}`;
        throw new Error(`Cannot ${action} ${path}: S3 failed ${failures} times in a row (${last}).`);
      }
      if (timedOut) timeouts++;
      else await sleep(Math.random() * Math.min(BACKOFF.longestMs, BACKOFF.firstMs * 2 ** failures));
    } finally {
      clearTimeout(deadline);
      signal?.removeEventListener('abort', abort);
    }
  }
}

/** For `.catch`: these statuses are answers, given as undefined. A missing bucket never is one. */
export function undefinedOn(...statuses: number[]): (error: S3Error) => undefined {
  return (error) => {
    if (error.name === 'NoSuchBucket' || !statuses.includes(error.$metadata?.httpStatusCode ?? 0)) throw error;
    return undefined;
  };
}
