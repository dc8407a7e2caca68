import { type BigIntStats, fstatSync, readdirSync, readFileSync, readSync, unlinkSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import type { ObjectInfo, Usage } from '../model/object.ts';
import { MB } from '../units.ts';
import { newChunk } from './chunks.ts';
import { writeAtomically } from './folder-write.ts';
import { explainRefusal, ifPresent, openFile, realPathOf, stampOf, statOf, versionOf } from './local-files.ts';
import { fromNative, toNative } from './native-paths.ts';
import { joinPath } from './paths.ts';
import {
  type Body,
  changedError,
  type ListOptions,
  MissingObject,
  type ReadOptions,
  type StampedObject,
  type Store,
  type WriteOptions,
} from './store.ts';
import { isTemporary } from './temporary-files.ts';

const CHUNK_BYTES = 2 * MB;
/** What one request lists on S3. */
const PAGE_OBJECTS = 1000;

/** Objects as local files. Calls block, since a trip through Node's thread pool costs more when the cores are busy. */
export class FolderStore implements Store {
  readonly usage: Usage;
  readonly #sources: Store;

  /** `sources` reads the segments of a body, wherever they are, and keeps the counts. */
  constructor(sources: Store) {
    this.usage = sources.usage;
    this.#sources = sources;
  }

  async *list(folder: string, options: ListOptions = {}): AsyncIterable<ObjectInfo> {
    let count = 0;
    this.usage.list++;
    for (const object of walk(folder, [], options)) {
      count++;
      if (count % PAGE_OBJECTS === 0) this.usage.list++;
      yield object;
    }
  }

  async children(folder: string): Promise<string[]> {
    this.usage.list++;
    const names = namesIn(folder).slice(0, PAGE_OBJECTS);
    return names.map((name) => (statOf(joinPath(folder, name))?.isDirectory() ? `${name}/` : name));
  }

  async head(path: string): Promise<StampedObject | undefined> {
    this.usage.get++;
    const stats = statOf(path);
    return stats?.isFile() ? { ...describe(path, stats), stamp: stampOf(stats) } : undefined;
  }

  async *read(path: string, { range, version }: ReadOptions = {}): AsyncIterable<Buffer> {
    if (range && range.end <= range.start) return;
    this.usage.get++;
    using file = openFile(path);
    if (!file) throw version === undefined ? new MissingObject(path) : changedError(path);
    if (version !== undefined && versionOf(file.stats) !== version) throw changedError(path);
    const end = Math.min(range?.end ?? Infinity, Number(file.stats.size));
    for (let position = range?.start ?? 0; position < end; ) {
      const chunk = newChunk(Math.min(CHUNK_BYTES, end - position));
      const length = readSync(file.descriptor, chunk, 0, chunk.length, position);
      // Checked for each chunk, since a caller may stop before the last.
      const changed = version !== undefined && versionOf(fstatSync(file.descriptor, { bigint: true })) !== version;
      if (changed || length === 0) throw changedError(path);
      position += length;
      this.usage.bytesRead += length;
      yield chunk.subarray(0, length);
      // Signals and finished queries get a turn.
      if (length === CHUNK_BYTES) await setImmediate();
    }
  }

  async get(path: string): Promise<{ body: Buffer; version: string } | undefined> {
    this.usage.get++;
    using file = openFile(path);
    if (!file) return undefined;
    const body = readFileSync(file.descriptor);
    this.usage.bytesRead += body.length;
    return { body, version: versionOf(file.stats) };
  }

  async write(path: string, body: Body, options: WriteOptions = {}): Promise<boolean> {
    this.usage.put++;
    return writeAtomically(path, body, options, this.#sources).catch((error) => {
      throw explainRefusal(error, 'write', path);
    });
  }

  async delete(paths: readonly string[]): Promise<void> {
    for (const path of paths) ifPresent('delete', path, () => unlinkSync(path));
  }
}

function describe(path: string, stats: BigIntStats): ObjectInfo {
  return { path, bytes: Number(stats.size), version: versionOf(stats), modified: Number(stats.mtimeMs) };
}

function namesIn(folder: string): string[] {
  const names = ifPresent('list', folder, () => readdirSync(toNative(folder), 'buffer')) ?? [];
  return names.map(fromNative).filter((name) => !isTemporary(name));
}

/** Follows links, except to a folder that holds one already on the way here. */
function* walk(
  folder: string,
  above: readonly string[],
  { startingWith = '', shallow }: ListOptions = {},
): Iterable<ObjectInfo> {
  const real = joinPath(realPathOf(folder), '');
  if (above.some((ancestor) => ancestor.startsWith(real))) return;
  for (const name of namesIn(folder)) {
    if (!name.startsWith(startingWith)) continue;
    const path = joinPath(folder, name);
    const stats = statOf(path);
    if (stats?.isFile()) yield describe(path, stats);
    else if (stats?.isDirectory() && shallow) yield { path: `${path}/`, bytes: 0, version: '', modified: 0 };
    else if (stats?.isDirectory()) yield* walk(path, [...above, real]);
  }
}
