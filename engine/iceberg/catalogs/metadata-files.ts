import { basename } from 'node:path/posix';
import { FanjoinError } from '../../errors.ts';
import type { Store } from '../../store/store.ts';
import { type IcebergTable, readMetadata, tableAround } from '../table.ts';

export const VERSION_HINT = 'version-hint.text';
export const METADATA_FILE = /\.metadata\.json(\.gz)?$/;
/** Only one writer can create each such name, so the highest is current. */
const NUMBERED = /^v\d+(\.gz)?\.metadata\.json(\.gz)?$/;
/** A catalog's writers give such names, and only the catalog knows which of them were committed. */
const CATALOGUED = /^\d+-/;

export interface MetadataFiles {
  /** With a trailing slash. */
  readonly folder: string;
  /** The highest version first. */
  readonly names: readonly string[];
  readonly hint?: string;
}

export function versionOf(file: string): number {
  return Number(/^v?(\d+)[-.]/.exec(basename(file))?.[1] ?? -1);
}

export async function listMetadataFiles(table: string, store: Store): Promise<MetadataFiles> {
  const folder = `${table}/metadata/`;
  // Before the listing, which then has at least the version that it names.
  const hint = (await store.get(folder + VERSION_HINT))?.body.toString().trim();
  const names: string[] = [];
  for await (const { path } of store.list(folder)) {
    const name = path.slice(folder.length);
    if (METADATA_FILE.test(name) && !/^\.|\//.test(name)) names.push(name);
  }
  return { folder, names: names.sort((a, b) => versionOf(b) - versionOf(a)), hint };
}

/** Whether commits are made by creating the next numbered file, and not through a catalog. */
export function isSelfContained({ names, hint }: MetadataFiles): boolean {
  return hint !== undefined && names.some((name) => NUMBERED.test(name)) && !names.some((one) => CATALOGUED.test(one));
}

/** The table at its current metadata file, which must be beyond doubt. */
export async function currentTable(files: MetadataFiles, store: Store): Promise<IcebergTable | undefined> {
  const { folder, names, hint = '' } = files;
  if (names.length === 0) return undefined;
  const inDoubt = (reason: string): FanjoinError =>
    new FanjoinError(
      'job',
      `Which metadata file in ${folder} is current is in doubt: ${reason}.\nName the table by its catalog, or give the path of one metadata file.`,
    );
  const numbered = hint === '' ? undefined : names.find((name) => NUMBERED.test(name));
  const latest = numbered ?? (names[0] as string);
  const hinted = /^\d+$/.test(hint) ? Number(hint) : versionOf(`${hint}.`);
  if (versionOf(latest) < hinted) throw inDoubt(`${VERSION_HINT} says ${hint}, which is missing`);
  const named = names.find((name) => name === hint || name.replace(METADATA_FILE, '') === hint);
  if (named && versionOf(named) === versionOf(latest)) return tableAround(folder + named, store);

  const table = await tableAround(folder + latest, store);
  const others = names.filter((name) => name !== latest && (!numbered || CATALOGUED.test(name)));
  const stranger = await findStranger(table, folder, others, store);
  if (stranger) throw inDoubt(`${latest} does not descend from ${stranger}`);
  return table;
}

/** One of the other files that is not an earlier link of the table's chain. */
async function findStranger(
  { metadata }: IcebergTable,
  folder: string,
  others: readonly string[],
  store: Store,
): Promise<string | undefined> {
  const logged = new Set(metadata['metadata-log'].map((entry) => basename(entry['metadata-file'])));
  const [unlogged] = others.filter((name) => !logged.has(name));
  if (unlogged === undefined) return undefined;
  // The log holds only the latest files, so one from before it is judged by what it says itself.
  const [oldest] = metadata['metadata-log'];
  if (!oldest || versionOf(unlogged) >= versionOf(oldest['metadata-file'])) return unlogged;
  const earlier = await readMetadata(folder + unlogged, store);
  const isAncestor =
    earlier['table-uuid'] === metadata['table-uuid'] && earlier['last-updated-ms'] <= oldest['timestamp-ms'];
  return isAncestor ? undefined : unlogged;
}
