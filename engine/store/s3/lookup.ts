import type { Readable } from 'node:stream';
import {
  GetObjectCommand,
  HeadObjectCommand,
  type HeadObjectOutput,
  ListObjectsV2Command,
  type ListObjectsV2Request,
} from '@aws-sdk/client-s3';
import type { ObjectInfo } from '../../model/object.ts';
import type { StampedObject } from '../store.ts';
import { isDirectoryBucket } from './buckets.ts';
import { type Location, locate } from './client.ts';
import { AccessDenied, statusOf } from './refusals.ts';
import { type Attempt, type Connection, request, undefinedOn } from './request.ts';

export interface Page {
  readonly objects: ObjectInfo[];
  readonly folders: string[];
  readonly next: string | undefined;
}

/** Up to 1,000 of the objects whose paths start with `prefix`. */
export async function listPage(s3: Connection, prefix: string, more: Partial<ListObjectsV2Request>): Promise<Page> {
  const { Bucket, Key: Prefix } = locate(prefix);
  const page = await request(s3, {
    action: 'list',
    path: prefix,
    hedgeBytes: () => 0,
    send: ({ client, options }) =>
      client.send(new ListObjectsV2Command({ Bucket, Prefix, EncodingType: 'url', ...more }), options),
  });
  // XML cannot carry every character of a key.
  const pathOf = (key = ''): string =>
    `s3://${Bucket}/${page.EncodingType === 'url' ? decodeURIComponent(key.replaceAll('+', ' ')) : key}`;
  return {
    objects: (page.Contents ?? []).map(({ Key, Size, ETag, LastModified }) => ({
      path: pathOf(Key),
      bytes: Size ?? 0,
      version: ETag ?? '',
      modified: Number(LastModified),
    })),
    folders: (page.CommonPrefixes ?? []).map(({ Prefix }) => pathOf(Prefix)),
    next: page.IsTruncated ? page.NextContinuationToken : undefined,
  };
}

/** `writeId` says which write made the object. */
export async function headObject(
  s3: Connection,
  path: string,
): Promise<(StampedObject & { readonly writeId: string | undefined }) | undefined> {
  const location = locate(path);
  if (location.Key === '' || location.Key.endsWith('/')) return undefined;
  const head = await unlessMissing(s3, path, () =>
    request(s3, {
      action: 'read',
      path,
      hedgeBytes: () => 0,
      send: (attempt) =>
        attempt.client
          .send(new HeadObjectCommand(location), attempt.options)
          .catch((error) => (statusOf(error) === 400 ? headByGet(attempt, location) : Promise.reject(error)))
          .catch(undefinedOn(404)),
    }),
  );
  return (
    head && {
      path,
      bytes: head.ContentLength ?? 0,
      version: head.ETag ?? '',
      modified: Number(head.LastModified),
      stamp: Number(head.Metadata?.['fanjoin-stamp']) || 0,
      writeId: head.Metadata?.['fanjoin-write'],
    }
  );
}

/** The reply to HEAD has no body to say what is wrong, so this asks in a way that has. */
async function headByGet({ client, options }: Attempt, location: Location): Promise<HeadObjectOutput> {
  const reply = await client.send(new GetObjectCommand(location), options);
  (reply.Body as Readable).destroy();
  return reply;
}

/**
 * S3 says "denied" for a missing key to callers who may list only some prefixes. A listing of that key tells which it
 * is, or one of the folder of that name where the grant begins there.
 */
export async function unlessMissing<T>(s3: Connection, path: string, read: () => Promise<T>): Promise<T | undefined> {
  try {
    return await read();
  } catch (denial) {
    if (!(denial instanceof AccessDenied) || isDirectoryBucket(locate(path).Bucket)) throw denial;
    for (const prefix of [path, `${path}/`]) {
      const page = await listPage(s3, prefix, { MaxKeys: 1 }).catch((error) => {
        if (!(error instanceof AccessDenied)) throw error;
      });
      // If it is there, it may have arrived since.
      if (page) return page.objects[0]?.path === path ? read() : undefined;
    }
    throw denial;
  }
}
