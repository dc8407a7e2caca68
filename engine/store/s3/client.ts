import { setTimeout as sleep } from 'node:timers/promises';
import { S3Client, type S3ClientConfig } from '@aws-sdk/client-s3';
import { FanjoinError } from '../../errors.ts';
import { paysFor } from './buckets.ts';
import { Hedger } from './hedge.ts';
import { Pool } from './pool.ts';

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

const SESSION_PATIENCE_MS = 5000;

export interface Location {
  readonly Bucket: string;
  readonly Key: string;
}

export function locate(path: string): Location {
  const [, Bucket, Key = ''] = /^s3:\/\/([^/]+)(?:\/(.*))?$/s.exec(path) ?? [];
  if (Bucket === undefined) throw new FanjoinError('job', `${path} names no bucket. Write it as s3://bucket/key.`);
  return { Bucket, Key };
}

/** The SDK's clients for one set of AWS settings, and what has been learnt about the service behind them. */
export class Service {
  /** Once it has answered, a refused connection is a passing fault and not a wrong address. */
  hasAnswered = false;
  readonly pool = new Pool();
  /** One each, since a laptop's uploads are far slower than its downloads. */
  readonly hedgers = { down: new Hedger(), up: new Hedger() };
  readonly #bucketRegions = new Map<string, string>();
  readonly #clients = new Map<string, S3Client>();
  readonly #region: string;
  readonly endpoint: string | undefined;

  constructor(region: string, endpoint: string | undefined) {
    this.#region = region;
    this.endpoint = endpoint;
  }

  regionOf(bucket: string): string {
    return this.#bucketRegions.get(bucket) ?? this.#region;
  }

  /** In another region than this process, as is known once the bucket has answered. */
  isRemote(bucket: string): boolean {
    return this.regionOf(bucket) !== this.#region;
  }

  /** The SDK can follow a redirect, but forgets it, and so would pay for one on every request. */
  moveBucket(bucket: string, region: string): void {
    this.#bucketRegions.set(bucket, region);
  }

  clientFor(bucket: string): S3Client {
    const region = this.regionOf(bucket);
    const client =
      this.#clients.get(region) ??
      createClient({ region, forcePathStyle: this.endpoint !== undefined, requestHandler: this.pool.agents });
    this.#clients.set(region, client);
    return client;
  }
}

function createClient(config: S3ClientConfig): S3Client {
  const client = new S3Client({
    ...config,
    // The SDK's retries run out in a burst and do not cover bodies, so `request` does all of that.
    maxAttempts: 1,
    expectContinueHeader: false,
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
  });
  client.middlewareStack.add(
    (next, { commandName }) =>
      (args) => {
        const { method, headers } = args.request as { method: string; headers: Record<string, string> };
        // Uploads carry a signed checksum. A SHA-256 of each as well would cost more than all the rest of the upload.
        if (method === 'PUT') headers['x-amz-content-sha256'] = 'UNSIGNED-PAYLOAD';
        if (paysFor((args.input as Location).Bucket)) headers['x-amz-request-payer'] = 'requester';
        // The SDK opens a directory bucket's session by itself, out of the reach of our deadlines.
        return commandName === 'CreateSessionCommand' ? Promise.race([next(args), sessionTimeout()]) : next(args);
      },
    { step: 'build' },
  );
  return client;
}

async function sessionTimeout(): Promise<never> {
  await sleep(SESSION_PATIENCE_MS, undefined, { ref: false });
  throw new Error('no answer in time');
}

const services = new Map<string, Promise<Service>>();

/** Stores with the same settings share connections and credentials. */
export function currentService(): Promise<Service> {
  const settings = JSON.stringify(Object.entries(process.env).filter(([name]) => name.startsWith('AWS_')));
  const service = services.get(settings) ?? discover();
  services.set(settings, service);
  return service;
}

async function discover(): Promise<Service> {
  const { config } = new S3Client({});
  // With no region set any will do, since S3 says where a bucket is.
  const region = await config.region().catch(() => process.env.AWS_DEFAULT_REGION ?? 'us-east-1');
  const endpoint = await config.serviceConfiguredEndpoint?.();
  if (endpoint && !/^https?:\/\//i.test(endpoint)) {
    throw new FanjoinError('job', `AWS_ENDPOINT_URL is "${endpoint}", but must start with http:// or https://.`);
  }
  return new Service(region, endpoint || undefined);
}
