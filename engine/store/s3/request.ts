import { setTimeout as sleep } from 'node:timers/promises';
import type { S3Client } from '@aws-sdk/client-s3';
import { FanjoinError, messageOf } from '../../errors.ts';
import type { Usage } from '../../model/object.ts';
import { MissingObject } from '../store.ts';
import { locate, type Service } from './client.ts';
import { type Action, isPassing, isUnreachable, refusal, type S3Error, statusOf, unreachable } from './refusals.ts';

/** How long a request may make no headway before it is repeated. It doubles each time that happens. */
const DEFAULT_PATIENCE_MS = 3000;
/** The share of that after which a small request is hedged. */
const HEDGE_SHARE = 1 / 3;
/** Passing faults are retried until there have been this many in a row and for this long. */
const GIVE_UP = { attempts: 4, ms: 90_000 };
/** An endpoint that has never answered, and does not within this, is taken for a wrong address. */
const FIRST_ANSWER_MS = 20_000;
const BACKOFF = { firstMs: 25, longestMs: 5000 };
/** S3 charges nothing for a delete. */
const BILLED_AS = { read: 'get', write: 'put', list: 'list' } as const;

export interface Connection {
  readonly service: Service;
  readonly usage: Usage;
}

export interface Attempt {
  readonly client: S3Client;
  /** For `client.send`. Aborting closes the socket, so it ends the body too and the repeat gets another. */
  readonly options: { readonly abortSignal: AbortSignal };
  /** Says that a good stretch of the body has arrived, which starts the deadline afresh. */
  progressed(): void;
}

export interface Request<T> {
  readonly action: Action;
  readonly path: string;
  /** Time for work that shows no progress, such as an upload or a copy. */
  readonly extraMs?: number;
  /** About how much it moves. Given only if two of it may safely be under way at once, and one arrive late. */
  readonly hedgeBytes?: (() => number) | undefined;
  readonly signal?: AbortSignal | undefined;
  send(attempt: Attempt): Promise<T>;
}

/**
 * Sends a request under a deadline until it succeeds or is refused. A fault that outlasts the retries is a plain
 * error and not a `FanjoinError`, so that the whole task is tried again.
 */
export async function request<T>(s3: Connection, call: Request<T>): Promise<T> {
  const { service } = s3;
  const { action, path, extraMs = 0, signal } = call;
  const { Bucket } = locate(path);
  const startedAt = Date.now();
  for (let attempts = 1, timeouts = 0; ; attempts++) {
    signal?.throwIfAborted();
    const region = service.regionOf(Bucket);
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    const deadline = setTimeout(abort, (patienceMs() + extraMs) * 2 ** Math.min(timeouts, 5));
    signal?.addEventListener('abort', abort);
    const progressed = (): void => {
      service.hasAnswered = true;
      deadline.refresh();
    };
    try {
      const result = await attempt(s3, call, controller.signal, progressed);
      service.hasAnswered = true;
      return result;
    } catch (thrown) {
      if (thrown instanceof FanjoinError || thrown instanceof MissingObject || signal?.aborted) throw thrown;
      const error = thrown as S3Error;
      const timedOut = controller.signal.aborted;
      const elapsed = Date.now() - startedAt;
      if (statusOf(error) !== undefined) service.hasAnswered = true;
      else service.pool.dropIdle();
      const bucketRegion = error.$response?.headers?.['x-amz-bucket-region'] ?? error.Region;
      if (bucketRegion && bucketRegion !== region && attempts < GIVE_UP.attempts) {
        service.moveBucket(Bucket, bucketRegion);
        continue;
      }
      if (!isPassing(error)) throw refusal(error, action, path, service.endpoint);
      const reason = timedOut ? 'no answer in time' : messageOf(error) || error.code;
      const isSilent = isUnreachable(error) ? attempts >= GIVE_UP.attempts : elapsed > FIRST_ANSWER_MS + extraMs;
      if (isSilent && !service.hasAnswered) throw unreachable(reason, action, path, service.endpoint);
      if (attempts >= GIVE_UP.attempts && elapsed > GIVE_UP.ms) {
        throw new Error(`Cannot ${action} ${path}: S3 failed ${attempts} times in a row (${reason}).`);
      }
      if (timedOut) timeouts++;
      else await sleep(Math.random() * Math.min(BACKOFF.longestMs, BACKOFF.firstMs * 2 ** attempts));
    } finally {
      clearTimeout(deadline);
      signal?.removeEventListener('abort', abort);
    }
  }
}

function patienceMs(): number {
  return Number(process.env.FANJOIN_S3_PATIENCE_MS) || DEFAULT_PATIENCE_MS;
}

/** Sends a request once, or twice if it is slow and may be hedged. */
function attempt<T>(s3: Connection, call: Request<T>, signal: AbortSignal, progressed: () => void): Promise<T> {
  const { service, usage } = s3;
  const { action, path, hedgeBytes } = call;
  const client = service.clientFor(locate(path).Bucket);
  const send = (abortSignal: AbortSignal, isTwin: boolean): Promise<T> => {
    if (action !== 'delete') usage[BILLED_AS[action]]++;
    if (isTwin) service.pool.dropIdle();
    service.pool.touch();
    return call.send({ client, options: { abortSignal }, progressed }).finally(() => service.pool.touch());
  };
  if (hedgeBytes === undefined) return send(signal, false);
  const hedger = service.hedgers[action === 'write' ? 'up' : 'down'];
  return hedger.race({ bytes: hedgeBytes, latencyMs: HEDGE_SHARE * patienceMs(), signal, send });
}

/** For `.catch`: these statuses are answers, given as undefined. A missing bucket never is one. */
export function undefinedOn(...statuses: number[]): (error: S3Error) => undefined {
  return (error) => {
    if (error.name === 'NoSuchBucket' || !statuses.includes(statusOf(error) ?? 0)) throw error;
    return undefined;
  };
}
