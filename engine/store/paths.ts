import { homedir } from 'node:os';
import { resolve } from 'node:path';

export function isS3(path: string): boolean {
  return path.startsWith('s3://');
}

/** Whether it is in S3 Tables, whose objects can be read and written, but not listed, copied or deleted. */
export function isTableBucket(path: string): boolean {
  return /^s3:\/\/[^/]+--table-s3(\/|$)/.test(path);
}

/** All of a path up to its last slash, and that slash. */
export function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf('/') + 1);
}

/** The folders that hold a path, innermost first, each with its trailing slash. A folder holds itself. */
export function foldersAbove(path: string): string[] {
  const top = isS3(path) ? 's3://'.length : 0;
  const folders: string[] = [];
  for (let at = path.indexOf('/', top); at >= 0; at = path.indexOf('/', at + 1)) folders.push(path.slice(0, at + 1));
  return folders.reverse();
}

/** Joins with single slashes and normalises nothing else, since `.` and `..` are ordinary in an S3 key. */
export function joinPath(folder: string, ...names: readonly string[]): string {
  return [folder.replace(/\/$/, ''), ...names].join('/');
}

/** Makes a path as a user typed it absolute, from a local or S3 folder. A trailing slash is kept. */
export function resolvePath(folder: string, path: string): string {
  // Hadoop's names for S3.
  if (/^s3[an]?:\/\//.test(path)) return path.replace(/^s3[an]/, 's3');
  if (isS3(folder) && !path.startsWith('/')) {
    const [bucket, ...prefix] = folder.slice('s3://'.length).split('/');
    return `s3://${bucket}${resolvePath(`/${prefix.join('/')}`, path)}`;
  }
  const absolute = resolve(folder, path.replace(/^~(?=\/|$)/, homedir()));
  return path.endsWith('/') && !absolute.endsWith('/') ? `${absolute}/` : absolute;
}
