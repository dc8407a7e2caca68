import type { Readable } from 'node:stream';
import { GetObjectCommand, type GetObjectCommandOutput, type S3Client } from '@aws-sdk/client-s3';
import { locate } from './client.ts';
import type { Attempt } from './request.ts';

type Reply = Pick<GetObjectCommandOutput, 'ContentRange' | 'ContentLength' | 'ETag'> & { readonly Body?: unknown };
type Signed = { readonly headers: Readonly<Record<string, string>> };

/** Far less than a signature lasts, or the credentials that the SDK hands out. */
const REUSED_MS = 10_000;

const recent = new WeakMap<S3Client, { readonly since: number; readonly requests: Map<string, Signed> }>();

/**
 * GetObject for a range. A Parquet file takes hundreds, and the SDK spends longer on making one than its bytes take. A
 * signature need not cover the range, so a request that has succeeded is sent again with the next.
 */
export async function getRange(attempt: Attempt, path: string, range: string, version?: string): Promise<Reply> {
  const requests = recentRequests(attempt.client);
  const key = `${version} ${path}`;
  const earlier = requests.get(key);
  const quick = earlier && (await sendAgain(earlier, range, attempt));
  if (quick) return quick;
  requests.delete(key);

  const command = new GetObjectCommand({ ...locate(path), IfMatch: version });
  command.middlewareStack.add(
    (next) => async (args) => {
      const signed = args.request as Signed;
      const result = await next({ ...args, request: withRange(signed, range) });
      requests.set(key, signed);
      return result;
    },
    { step: 'deserialize', priority: 'high' },
  );
  return attempt.client.send(command, attempt.options);
}

function recentRequests(client: S3Client): Map<string, Signed> {
  const { since = 0, requests = new Map() } = recent.get(client) ?? {};
  if (Date.now() - since < REUSED_MS) return requests;
  const fresh = { since: Date.now(), requests: new Map() };
  recent.set(client, fresh);
  return fresh.requests;
}

/** Undefined for any answer but the bytes, which is the SDK's to ask for again and to explain. */
async function sendAgain(signed: Signed, range: string, { client, options }: Attempt): Promise<Reply | undefined> {
  const { response } = await client.config.requestHandler.handle(withRange(signed, range), options);
  const { statusCode, headers, body } = response as { statusCode: number; headers: Signed['headers']; body: Readable };
  if (statusCode !== 206) return void body.destroy();
  return {
    Body: body,
    ContentRange: headers['content-range'],
    ContentLength: Number(headers['content-length']),
    ETag: headers.etag,
  };
}

function withRange(signed: Signed, range: string): Signed {
  return Object.assign(Object.create(signed), { headers: { ...signed.headers, range } });
}
