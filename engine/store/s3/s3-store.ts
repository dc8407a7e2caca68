import { DeleteObjectCommand, DeleteObjectsCommand } from '@aws-sdk/client-s3';
import pMap from 'p-map';
import type { ObjectInfo, Usage } from '../../model/object.ts';
import { joinPath } from '../paths.ts';
import type { Body, ListOptions, ReadOptions, StampedObject, Store, WriteOptions } from '../store.ts';
import { currentService, locate } from './client.ts';
import { getObject, readObject } from './download.ts';
import { headObject, listPage } from './lookup.ts';
import { type Attempt, type Connection, request } from './request.ts';
import { Upload } from './upload.ts';

const DELETE_BATCH = 1000;

/** Objects in S3 or a server like it. `sources` reads the segments of a body, wherever they are, and keeps the counts. */
export async function createS3Store(sources: Store): Promise<Store> {
  const usage: Usage = sources.usage;
  const s3: Connection = { service: await currentService(), usage };
  return {
    usage,
    async *list(folder: string, { startingWith = '', shallow }: ListOptions = {}): AsyncIterable<ObjectInfo> {
      let ContinuationToken: string | undefined;
      do {
        const page = await listPage(s3, joinPath(folder, startingWith), {
          ContinuationToken,
          Delimiter: shallow ? '/' : undefined,
        });
        // The console makes a folder by writing an empty object of that name.
        yield* page.objects.filter(({ path }) => !path.endsWith('/'));
        yield* page.folders.map((path) => ({ path, bytes: 0, version: '', modified: 0 }));
        ContinuationToken = page.next;
      } while (ContinuationToken !== undefined);
    },
    async children(folder: string): Promise<string[]> {
      const prefix = joinPath(folder, '');
      const { objects, folders } = await listPage(s3, prefix, { Delimiter: '/' });
      return [...objects.map(({ path }) => path), ...folders].map((path) => path.slice(prefix.length)).filter(Boolean);
    },
    head: (path: string): Promise<StampedObject | undefined> => headObject(s3, path),
    read: (path: string, options: ReadOptions = {}) => readObject(s3, path, options),
    get: async (path: string) => (locate(path).Key === '' ? undefined : getObject(s3, path)),
    write: (path: string, body: Body, options: WriteOptions = {}) => new Upload(s3, sources, path, options).write(body),
    async delete(paths: readonly string[]): Promise<void> {
      await pMap(batchesOf(paths), (batch) => deleteBatch(s3, batch), { concurrency: 3 });
    },
  };
}

/** One request deletes from one bucket. */
function* batchesOf(paths: readonly string[]): Iterable<string[]> {
  for (const bucket of new Set(paths.map((path) => locate(path).Bucket))) {
    const own = paths.filter((path) => locate(path).Bucket === bucket);
    for (let start = 0; start < own.length; start += DELETE_BATCH) yield own.slice(start, start + DELETE_BATCH);
  }
}

/** A batch succeeds although some of its keys fail. Those are deleted singly, which retries or explains each. */
async function deleteBatch(s3: Connection, paths: readonly string[]): Promise<void> {
  let left = paths;
  if (paths.length > 1) {
    const path = paths[0] as string;
    const { Bucket } = locate(path);
    const Delete = { Objects: paths.map((each) => ({ Key: locate(each).Key })), Quiet: true };
    const send = ({ client, options }: Attempt) => client.send(new DeleteObjectsCommand({ Bucket, Delete }), options);
    const { Errors = [] } = await request(s3, { action: 'delete', path, extraMs: 10 * paths.length, send });
    left = Errors.map(({ Key }) => `s3://${Bucket}/${Key}`);
  }
  const deleteOne = (path: string): Promise<unknown> =>
    request(s3, {
      action: 'delete',
      path,
      send: ({ client, options }) => client.send(new DeleteObjectCommand(locate(path)), options),
    });
  await pMap(left, deleteOne, { concurrency: 16 });
}
