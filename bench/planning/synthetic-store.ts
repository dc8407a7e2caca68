import { join } from 'node:path';
import type { ObjectInfo } from '../../engine/model/object.ts';
import { AWS } from '../../engine/receipt/aws-model.ts';
import { createStore, type Store } from '../../engine/store/index.ts';
import { KB } from '../../engine/units.ts';

export type Random = (below: number) => number;

export interface SyntheticTable {
  readonly objects: number;
  readonly objectBytes: number;
  /** The text of a row. `number` counts the rows of its object. */
  readonly row: (random: Random, number: number) => string;
}

/** Buckets that exist only here. */
export const INPUT = 's3://synthetic-input/';
export const OUTPUT = 's3://synthetic-output/';
export const WORK = 's3://synthetic-work';

export interface SyntheticStore extends Store {
  /** Bytes written, and those of each copy within S3. */
  readonly written: { bytes: number; readonly copies: string[] };
  /** Objects that need not reach the disk, since each is read once. */
  readonly outcomes: Map<string, Buffer>;
}

/**
 * A store in which each table's listing and first bytes are made up on demand, and the work area and the output are kept
 * in `folder`. A copy of a part that no task really wrote is empty. Every other path is a real one.
 */
export function syntheticStore(
  tables: Readonly<Record<string, SyntheticTable>>,
  folder: string,
  isRemote: boolean,
): SyntheticStore {
  const real = createStore();
  const written = { bytes: 0, copies: [] as string[] };
  const outcomes = new Map<string, Buffer>();
  const tableAt = (path: string): SyntheticTable | undefined =>
    path.startsWith(INPUT) ? tables[path.slice(INPUT.length).split('/')[0] ?? ''] : undefined;
  const onDisk = (path: string): string =>
    path.startsWith('s3://synthetic-') ? join(folder, path.slice('s3://'.length)) : path;
  return {
    ...real,
    written,
    outcomes,
    head: async (path) => (tableAt(path) ? undefined : real.head(onDisk(path))),
    children: async (path) => (tableAt(path) ? [] : real.children(onDisk(path))),
    delete: (paths) => real.delete(paths.map(onDisk)),
    async get(path) {
      const body = outcomes.get(path);
      if (!body) return real.get(onDisk(path));
      outcomes.delete(path);
      real.usage.get++;
      real.usage.bytesRead += body.length;
      return { body, version: '' };
    },
    write(path, body, options) {
      const isCopy = typeof body === 'object' && 'concat' in body;
      if (isCopy) written.copies.push(...body.concat.filter((segment) => typeof segment === 'string'));
      else written.bytes += body.length;
      return real.write(onDisk(path), isCopy ? '' : body, { ...options, durable: false });
    },
    async *list(path) {
      const table = tableAt(path);
      if (table) {
        real.usage.list += Math.ceil(table.objects / AWS.listing.objects);
        return yield* listing(path, table);
      }
      for await (const object of real.list(onDisk(path)))
        yield { ...object, path: object.path.replace(onDisk(path), path) };
    },
    async *read(path, options) {
      const table = tableAt(path);
      if (!table) return yield* real.read(onDisk(path), options);
      const { start = 0, end = table.objectBytes } = options?.range ?? {};
      const rows = textOf(table, path);
      real.usage.get++;
      real.usage.bytesRead += end - start;
      if (isRemote) real.usage.remoteBytes = (real.usage.remoteBytes ?? 0) + end - start;
      yield rows.subarray(start, end);
    },
  };
}

function* listing(folder: string, { objects, objectBytes }: SyntheticTable): Iterable<ObjectInfo> {
  for (let object = 0; object < objects; object++) {
    const path = `${folder}2026/${String(object % 365).padStart(3, '0')}/part-${String(object).padStart(7, '0')}.tsv`;
    yield { path, bytes: objectBytes, version: `"${object.toString(16).padStart(32, 'f')}"`, modified: 0 };
  }
}

/** The start of an object, which is as much as Plan's sample or a rehearsed scan reads. */
export function textOf({ row, objectBytes }: SyntheticTable, path: string): Buffer {
  let state = [...path].reduce((seed, letter) => Math.imul(seed, 31) + letter.charCodeAt(0), 7) | 1;
  const next = (): number => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const random: Random = (below) => Math.floor((next() + next() / 2 ** 32) * below);
  let text = '';
  for (let number = 0; text.length < Math.min(objectBytes, 128 * KB); number++) text += `${row(random, number)}\n`;
  return Buffer.from(text);
}
