// A table with a log keeps files that it has removed, so its folder must never be read as loose files.
import { FanjoinError } from '../../errors.ts';
import { foldersAbove } from '../../store/paths.ts';
import type { Store } from '../../store/store.ts';
import { markerAt, TABLE_KINDS, type TableKind } from './registry.ts';

/** Folders that such tables make below their own: partitions, `data`, and the short prefixes that spread load. */
const INNER_FOLDER = /\/([^/]+=[^/]*|[^/]{1,2}|\d+|data)\/$/;
const PAGE_NAMES = 1000;

export function isColumnar(path: string): boolean {
  return /\.(parquet|orc|avro)$/.test(path);
}

/** Refuses loose files that lie in a table with a log, whether that is at or below `root`, and so `marked`, or above. */
export async function refusePartsOfTables(
  name: string,
  { root, isPartial }: { readonly root: string; readonly isPartial: boolean },
  paths: readonly string[],
  marked: ReadonlyMap<string, TableKind>,
  store: Store,
): Promise<void> {
  const tables = new Map([...marked].filter(([, kind]) => kind.log));
  const probe = async (folder: string): Promise<unknown> => {
    const kind = await loggedKindAt(folder, store);
    return kind && tables.set(folder, kind);
  };
  const first = paths.find(isColumnar);
  const homes = new Set(first === undefined ? [] : possibleHomes(root));
  // A listing of some partitions has not met the log beside them.
  const home = isPartial && first?.replace(/(?<=\/)(data\/)?([^/]+=[^/]*\/)+[^/]*$/, '');
  if (home && home !== first) homes.add(home);
  await Promise.all([...homes].map(probe));
  if (tables.size === 0) return;
  for (const path of paths) {
    for (const folder of foldersAbove(path)) {
      const kind = tables.get(folder);
      // The log's own files may be read as what they are.
      if (kind && !root.startsWith(folder + kind.log)) throw notLooseFiles(name, folder, kind);
    }
  }
}

export function notLooseFiles(name: string, folder: string, { title, load }: TableKind): FanjoinError {
  const advice = load
    ? `To read the table, set tables.${name}.path to that folder alone.`
    : 'fanjoin does not read such tables. Export it to Parquet first.';
  return new FanjoinError(
    'job',
    `Table ${name}: ${folder} is ${title}, whose folder also holds rows that were changed or deleted.\n${advice}`,
  );
}

/** Looks for a log in a folder, in one request if it has none and few names. */
export async function loggedKindAt(folder: string, store: Store): Promise<TableKind | undefined> {
  // Listing may be allowed only below the table's own prefix and, on a stack, in `possibleLogs`.
  const namesIn = (path: string): Promise<string[] | undefined> => store.children(path).catch(() => undefined);
  const names = await namesIn(folder);
  for (const kind of TABLE_KINDS) {
    if (!kind.log || (names && names.length < PAGE_NAMES && !names.includes(kind.log))) continue;
    const log = folder + kind.log;
    if ((await namesIn(log))?.some((name) => markerAt(log + name)?.kind === kind)) return kind;
  }
}

/** Where a table that this folder is part of would have its log. */
export function possibleLogs(root: string): string[] {
  return possibleHomes(root).flatMap((home) => TABLE_KINDS.flatMap(({ log }) => (log ? home + log : [])));
}

/** The folder above, and those that a table's own way of naming folders leads up to. */
function possibleHomes(root: string): string[] {
  const folders = foldersAbove(root);
  const inner = folders.findIndex((folder) => !INNER_FOLDER.test(folder));
  const data = folders.findIndex((folder) => folder.endsWith('/data/'));
  return folders.filter((_, up) => up > 0 && (up === 1 || up <= inner || inner < 0 || up === data + 1));
}
