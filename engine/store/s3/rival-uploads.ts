import { AbortMultipartUploadCommand, ListMultipartUploadsCommand } from '@aws-sdk/client-s3';
import { locate } from './client.ts';
import { type Connection, request, undefinedOn } from './request.ts';

/**
 * Aborts every other upload to a path, and says whether this one is still open.
 *
 * An ETag depends on the bytes alone, so `If-Match` lets a late writer replace a newer object that has the same bytes
 * as the one it saw. Writers therefore open an upload, call this, look at the object and only then complete. Of two
 * that overlap, one finds the other's upload, so nothing comes between a look and a completion that succeeds.
 */
export async function abortRivals(s3: Connection, path: string, own: string | undefined): Promise<boolean> {
  const open = await openUploads(s3, path);
  if (open && !open.includes(own)) return false;
  for (const id of open ?? []) if (id !== own) await abortUpload(s3, path, id);
  return true;
}

/** Undefined if these credentials may not list uploads, or the server cannot. That leaves `If-Match` as the guard. */
export async function openUploads(s3: Connection, path: string): Promise<(string | undefined)[] | undefined> {
  const { Bucket, Key } = locate(path);
  const list = new ListMultipartUploadsCommand({ Bucket, Prefix: Key });
  const page = await request(s3, {
    action: 'list',
    path,
    send: ({ client, options }) => client.send(list, options).catch(undefinedOn(403, 501)),
  });
  return page && (page.Uploads ?? []).filter((upload) => upload.Key === Key).map(({ UploadId }) => UploadId);
}

export async function abortUpload(s3: Connection, path: string, UploadId: string | undefined): Promise<void> {
  const abort = new AbortMultipartUploadCommand({ ...locate(path), UploadId });
  await request(s3, {
    action: 'delete',
    path,
    send: ({ client, options }) => client.send(abort, options).catch(undefinedOn(404)),
  });
}
