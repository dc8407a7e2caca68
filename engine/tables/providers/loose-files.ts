import { FanjoinError } from '../../errors.ts';
import type { Store } from '../../store/store.ts';
import { formatCount } from '../../units.ts';
import { folderValues } from '../folders.ts';
import { isHidden, selections } from '../paths.ts';
import type { DataFile, Listing } from './provider.ts';
import { TABLE_KINDS, type TableKind } from './registry.ts';

const MAX_OBJECTS = 2_000_000;

export interface MarkedListing extends Listing {
  /** The folders in which a marker was seen. */
  readonly marked: ReadonlyMap<string, TableKind>;
}

/** Undefined if the path matches nothing at all. */
export async function listPath(name: string, pattern: string, store: Store): Promise<MarkedListing | undefined> {
  const file = pattern.endsWith('/') ? undefined : await store.head(pattern);
  if (file) {
    const { path, bytes, version } = file;
    const files = new Map(bytes > 0 ? [[path, { path, bytes, version }]] : []);
    return { files, skipped: new Map(bytes > 0 ? [] : [[path, 'empty']]), marked: new Map(), matches: () => false };
  }
  for (const { root, matches } of selections(pattern)) {
    const files = new Map<string, DataFile>();
    const skipped = new Map<string, 'hidden' | 'empty'>();
    const marked = new Map<string, TableKind>();
    for await (const { path, bytes, version } of store.list(root)) {
      const relative = path.slice(root.length);
      for (const kind of TABLE_KINDS) {
        const at = path.search(kind.marker);
        if (at >= 0 && !isHidden(`${path.slice(root.length, at)}x`)) marked.set(path.slice(0, at), kind);
      }
      if (!matches(relative)) continue;
      if (isHidden(relative)) skipped.set(path, 'hidden');
      else if (bytes === 0) skipped.set(path, 'empty');
      else files.set(path, { path, bytes, version, partition: folderValues(path, root) });
      checkCount(name, files.size);
    }
    if (files.size + skipped.size > 0)
      return { files, skipped, marked, matches: (path) => matches(path.slice(root.length)) };
  }
}

export function checkCount(name: string, count: number): void {
  if (count <= MAX_OBJECTS) return;
  const limit = `the limit of ${formatCount(MAX_OBJECTS)} objects`;
  throw new FanjoinError('job', `Table ${name} has more than ${limit}. Narrow tables.${name}.path.`);
}
