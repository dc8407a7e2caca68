import { type BigIntStats, closeSync, fstatSync, openSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { FanjoinError, messageOf } from '../errors.ts';
import { fromNative, toNative } from './native-paths.ts';
import { isS3 } from './paths.ts';

const ABSENT = new Set(['ENOENT', 'ENOTDIR', 'EISDIR', 'ELOOP']);
const ADVICE: Record<string, string> = {
  EACCES: 'permission is denied. Check who owns it and the folders above it.',
  EPERM: 'permission is denied. Check who owns it and the folders above it.',
  EROFS: 'its file system is read-only.',
  ENOSPC: 'no space is left on its disk.',
  EDQUOT: 'no space is left in its disk quota.',
  ENAMETOOLONG: 'a name in it is too long for the file system.',
  ENOTDIR: 'one of the folders in its path is a file.',
  EEXIST: 'one of the folders in its path is a file.',
  EISDIR: 'it is a folder.',
};

export function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? '';
}

/** A file system's refusal in the user's terms. Other errors are left as they are. */
export function explainRefusal(error: unknown, verb: string, path: string): unknown {
  if (!(error as NodeJS.ErrnoException).syscall) return error;
  const reason = ADVICE[codeOf(error)] ?? messageOf(error);
  return new FanjoinError('run', `Cannot ${verb} ${path}: ${reason}`, { cause: error });
}

/** The result of a file system call, or undefined if there is nothing at the path. */
export function ifPresent<T>(verb: string, path: string, call: () => T): T | undefined {
  try {
    return call();
  } catch (error) {
    if (ABSENT.has(codeOf(error))) return undefined;
    throw explainRefusal(error, verb, path);
  }
}

export function statOf(path: string): BigIntStats | undefined {
  return ifPresent('read', path, () => statSync(toNative(path), { bigint: true, throwIfNoEntry: false }));
}

export function openFile(path: string): ({ descriptor: number; stats: BigIntStats } & Disposable) | undefined {
  // Looking first is cheaper than an exception, and opening a pipe would hang.
  const descriptor = statOf(path)?.isFile() ? ifPresent('read', path, () => openSync(toNative(path), 'r')) : undefined;
  if (descriptor === undefined) return undefined;
  return { descriptor, stats: fstatSync(descriptor, { bigint: true }), [Symbol.dispose]: () => closeSync(descriptor) };
}

/** A path with its links followed, as far as it exists. */
export function realPathOf(path: string): string {
  return statOf(path)
    ? fromNative(realpathSync.native(toNative(path), 'buffer'))
    : join(realPathOf(dirname(path)), basename(path));
}

/** As `realPathOf`, for a path that may be in S3, which has no links. */
export function realLocationOf(path: string): string {
  return isS3(path) ? path : realPathOf(path);
}

export function versionOf(stats: BigIntStats): string {
  return `${stats.ino}-${stats.size}-${stats.mtimeNs}-${stats.ctimeNs}`;
}

/**
 * A stamp is kept as the modification time plus half a millisecond. That needs no second file, moves with the
 * rename, and tells a stamp from the time at which somebody else saved the file.
 */
export function secondsOfStamp(stamp: number): number {
  return (stamp + 0.5) / 1000;
}

export function stampOf(stats: BigIntStats): number {
  const nanoseconds = Number(stats.mtimeNs % 1_000_000n);
  return Math.abs(nanoseconds - 500_000) <= 1000 ? Number(stats.mtimeNs / 1_000_000n) : 0;
}
