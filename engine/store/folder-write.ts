import {
  chmodSync,
  closeSync,
  constants,
  linkSync,
  mkdirSync,
  openSync,
  readSync,
  realpathSync,
  renameSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { copyFile, open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { FanjoinError } from '../errors.ts';
import { KB } from '../units.ts';
import { codeOf, openFile, secondsOfStamp, statOf, versionOf } from './local-files.ts';
import { isS3 } from './paths.ts';
import { type Body, MissingObject, type Store, type WriteOptions } from './store.ts';
import { lockBeside, temporaryBeside } from './temporary-files.ts';

const MOST_CREATE_ATTEMPTS = 5;
/** Of a new file, before the umask. */
const OPEN_MODE = 0o666;

const transfer = Buffer.allocUnsafeSlow(512 * KB);

/** Fills a hidden file and gives it its name in one step. Segments are read from `sources`. */
export async function writeAtomically(
  path: string,
  body: Body,
  options: WriteOptions,
  sources: Store,
): Promise<boolean> {
  const previous = statOf(path);
  if (previous && !previous.isFile()) throw new FanjoinError('run', `Cannot write ${path}: it is not a plain file.`);
  // A file that is replaced keeps its permissions, and a link to it stays a link.
  const target = previous ? realpathSync.native(path) : path;
  const mode = previous && Number(previous.mode) & 0o777;
  using temporary = temporaryBeside(target);
  await inFolder(temporary.path, () => fill(temporary.path, body, mode === undefined ? OPEN_MODE : 0o600, sources));
  if (options.stamp !== undefined) utimesSync(temporary.path, new Date(), secondsOfStamp(options.stamp));
  if (options.durable) await flush(temporary.path);
  if (mode !== undefined) chmodSync(temporary.path, mode);
  const written = await commit(temporary.path, target, options.ifVersion);
  // Not every file system can flush a folder.
  if (options.durable) await flush(dirname(target)).catch(() => {});
  return written;
}

/** Makes the folder only when it is missing, and again if another process removes it for being empty. */
async function inFolder(path: string, create: () => Promise<void>): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      if (attempt > 1) mkdirSync(dirname(path), { recursive: true });
      return await create();
    } catch (error) {
      if (codeOf(error) !== 'ENOENT' || attempt === MOST_CREATE_ATTEMPTS) throw error;
    }
  }
}

/** The kernel copies a lone local file, unless the permissions that come with it could be too wide. */
async function fill(path: string, body: Body, mode: number, sources: Store): Promise<void> {
  if (typeof body === 'string' || body instanceof Uint8Array) return writeFileSync(path, body, { mode });
  const [first, second] = body.concat;
  if (second === undefined && typeof first === 'string' && !isS3(first) && mode === OPEN_MODE) {
    // Without EXCL it is truncated first, and ext4 then writes it to the disk at once.
    return copyFile(first, path, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL).catch((error) => {
      throw statOf(first)?.isFile() ? error : new MissingObject(first);
    });
  }
  const descriptor = openSync(path, 'wx', mode);
  try {
    for (const segment of body.concat) {
      if (typeof segment !== 'string') writeFileSync(descriptor, segment);
      else if (isS3(segment)) for await (const chunk of sources.read(segment)) writeFileSync(descriptor, chunk);
      else await appendLocal(descriptor, segment);
    }
  } finally {
    closeSync(descriptor);
  }
}

/** One buffer that stays in the processor's cache is twice as fast as a stream. Signals get a turn now and then. */
async function appendLocal(descriptor: number, path: string): Promise<void> {
  using file = openFile(path);
  if (!file) throw new MissingObject(path);
  for (let reads = 1; ; reads++) {
    const length = readSync(file.descriptor, transfer);
    if (length === 0) return;
    writeFileSync(descriptor, transfer.subarray(0, length));
    if (reads % 32 === 0) await setImmediate();
  }
}

async function flush(path: string): Promise<void> {
  const file = await open(path, 'r');
  await file.sync().finally(() => file.close());
}

async function commit(temporary: string, path: string, ifVersion: string | null | undefined): Promise<boolean> {
  if (ifVersion === undefined) {
    renameSync(temporary, path);
    return true;
  }
  if (ifVersion === null) {
    try {
      linkSync(temporary, path);
      return true;
    } catch (error) {
      if (codeOf(error) === 'EEXIST') return false;
      // This file system has no hard links, so the lock must do.
    }
  }
  const { default: lockfile } = await import('proper-lockfile');
  const unlock = await lockfile.lock(path, {
    lockfilePath: lockBeside(path),
    realpath: false,
    stale: 5000,
    retries: { retries: 200, minTimeout: 2, maxTimeout: 100, randomize: true },
  });
  try {
    const current = statOf(path);
    if ((current ? versionOf(current) : null) !== ifVersion) return false;
    renameSync(temporary, path);
    return true;
  } finally {
    await unlock();
  }
}
