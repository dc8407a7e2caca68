import type { ObjectInfo } from '../engine/model/object.ts';
import { createStore, type Store } from '../engine/store/index.ts';
import { KB } from '../engine/units.ts';

export interface SyntheticTable {
  readonly objects: number;
  readonly objectBytes: number;
  /** The text of a row, from a random number generator. */
  readonly row: (random: (below: number) => number) => string;
}

export const SYNTHETIC = 's3://synthetic/';

/** A store in which each table's listing and first bytes are made up on demand. Every other path is a real one. */
export function syntheticStore(tables: Readonly<Record<string, SyntheticTable>>): Store {
  const real = createStore();
  const tableAt = (path: string): SyntheticTable | undefined =>
    path.startsWith(SYNTHETIC) ? tables[path.slice(SYNTHETIC.length).split('/')[0] ?? ''] : undefined;
  return {
    ...real,
    head: async (path) => (tableAt(path) ? undefined : real.head(path)),
    async *list(folder) {
      const table = tableAt(folder);
      yield* table ? listing(folder, table) : real.list(folder);
    },
    async *read(path, options) {
      const table = tableAt(path);
      if (!table) return yield* real.read(path, options);
      const { start = 0, end = table.objectBytes } = options?.range ?? {};
      const rows = Buffer.from(
        Array.from({ length: 8 * KB }, () => `${table.row((below) => Math.floor(Math.random() * below))}\n`).join(''),
      );
      for (let at = start; at < end; at += rows.length) yield rows.subarray(0, end - at);
    },
  };
}

function* listing(folder: string, { objects, objectBytes }: SyntheticTable): Iterable<ObjectInfo> {
  for (let object = 0; object < objects; object++) {
    const path = `${folder}2026/${String(object % 365).padStart(3, '0')}/part-${String(object).padStart(7, '0')}.tsv`;
    yield { path, bytes: objectBytes, version: `"${object.toString(16).padStart(32, 'f')}"`, modified: 0 };
  }
}
