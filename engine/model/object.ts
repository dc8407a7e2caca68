/** One version of one object. A path is an absolute local path or `s3://bucket/key`, never encoded. */
export interface ObjectInfo {
  readonly path: string;
  readonly bytes: number;
  /** Changes whenever the content does: the ETag on S3; inode, size, mtime and ctime in a folder. */
  readonly version: string;
  /** Milliseconds since the epoch. */
  readonly modified: number;
}

/** What a store has done so far. A folder counts as S3 would bill. */
export interface Usage {
  get: number;
  put: number;
  list: number;
  bytesRead: number;
  /** Of those, from buckets in another region. */
  remoteBytes?: number;
}

/** The version is empty for a file of a table that never changes one. */
export type Pinned = Pick<ObjectInfo, 'path' | 'bytes' | 'version'>;
