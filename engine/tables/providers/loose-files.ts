import { FanjoinError } from '../../errors.ts';
import type { Store } from '../../store/store.ts';
import { formatCount } from '../../units.ts';
import { folderValues } from '../folders.ts';
import { isHidden, type Selection, selections } from '../paths.ts';
import { isColumnar, loggedKindAt, refusePartsOfTables } from './logged-tables.ts';
import type { DataFile, Listing } from './provider.ts';
import { markerAt, TABLE_KINDS, type TableKind } from './registry.ts';

const MAX_OBJECTS = 2_000_000;
/** What one request lists. */
const PAGE_OBJECTS = 1000;

export interface MarkedListing extends Listing {
  /** The folders in which a marker was seen. */
  readonly marked: ReadonlyMap<string, TableKind>;
}

/** Undefined if the path matches nothing at all. It stops as soon as the path proves to be a table with a log. */
export async function listPath(name: string, pattern: string, store: Store): Promise<MarkedListing | undefined> {
  const file = pattern.endsWith('/') ? undefined : await store.head(pattern);
  if (file) {
    const { path, bytes, version } = file;
    const kind = TABLE_KINDS.find(({ opensFrom }) => opensFrom?.test(path));
    if (kind) return wholeTable(path.slice(0, path.search(kind.marker)), kind);
    const files = new Map(bytes > 0 ? [[path, { path, bytes, version }]] : []);
    return { files, skipped: new Map(bytes > 0 ? [] : [[path, 'empty']]), marked: new Map(), matches: () => false };
  }
  for (const selection of selections(pattern)) {
    const listing = await listSelection(name, selection, store);
    if (listing.files.size + listing.skipped.size + listing.marked.size > 0) return listing;
  }
}

async function listSelection(name: string, selection: Selection, store: Store): Promise<MarkedListing> {
  const { root, matches, isWholeFolder } = selection;
  const files = new Map<string, DataFile>();
  const skipped = new Map<string, 'hidden' | 'empty'>();
  const marked = new Map<string, TableKind>();
  let count = 0;
  for await (const { path, bytes, version } of store.list(root)) {
    const relative = path.slice(root.length);
    const marker = markerAt(path);
    if (marker && !isHidden(`${marker.folder.slice(root.length)}x`) && marker.folder.startsWith(root)) {
      // A Delta table may keep Iceberg's metadata too, and it is the Delta log that is never behind.
      if (!marked.has(marker.folder) || marker.kind === TABLE_KINDS[0]) marked.set(marker.folder, marker.kind);
    }
    if (++count === PAGE_OBJECTS && isWholeFolder) {
      const kind =
        marked.get(root) ?? ([...files.keys()].some(isColumnar) ? await loggedKindAt(root, store) : undefined);
      if (kind?.log) return wholeTable(root, kind);
    }
    if (!matches(relative)) continue;
    if (isHidden(relative)) skipped.set(path, 'hidden');
    else if (bytes === 0) skipped.set(path, 'empty');
    else files.set(path, { path, bytes, version, partition: folderValues(path, root) });
    checkCount(name, files.size);
  }
  const kind = marked.get(root);
  if (kind?.log && isWholeFolder) return wholeTable(root, kind);
  await refusePartsOfTables(name, root, [...files.keys()], marked, store);
  const read = [...marked].filter(([, { log }]) => !log && files.size + skipped.size > 0);
  return { files, skipped, marked: new Map(read), matches: (path) => matches(path.slice(root.length)) };
}

export function wholeTable(folder: string, kind: TableKind): MarkedListing {
  return { files: new Map(), skipped: new Map(), marked: new Map([[folder, kind]]), matches: () => true };
}

export function checkCount(name: string, count: number): void {
  if (count <= MAX_OBJECTS) return;
  const limit = `the limit of ${formatCount(MAX_OBJECTS)} objects`;
  throw new FanjoinError('job', `Table ${name} has more than ${limit}. Narrow tables.${name}.path.`);
}
