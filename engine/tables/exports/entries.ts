import pMap from 'p-map';
import { FanjoinError } from '../../errors.ts';
import { folderOf, foldersAbove, isS3 } from '../../store/paths.ts';
import type { Store } from '../../store/store.ts';
import { MB } from '../../units.ts';
import { folderValues } from '../folders.ts';
import type { DataFile, Listing } from '../providers/provider.ts';

/** Room for a few hundred thousand entries. A larger file of such a name is data. */
const MAX_MANIFEST_BYTES = 64 * MB;
const HEADS_AT_ONCE = 16;

/** The JSON values in a file that may be a manifest: one, or one to a line. None if it holds anything else. */
export async function readRecords<T>({ path, bytes }: DataFile, store: Store): Promise<Partial<T>[]> {
  const text = bytes > MAX_MANIFEST_BYTES ? '' : String((await store.get(path))?.body ?? '').trim();
  for (const records of [[text], text.split('\n')]) {
    try {
      return records.map((record) => JSON.parse(record) ?? {});
    } catch {}
  }
  return [];
}

export interface Entries {
  readonly manifest: string;
  /** As they were where the export was made, without the bucket. */
  readonly keys: readonly string[];
  /** Its data may lie elsewhere in its bucket, or on a disk in the `data` folder beside its own. */
  readonly mayLieBeside?: boolean;
}

/**
 * The files that a manifest names, without the empty ones. The export may have been copied since, and anybody may have
 * written the manifest, so a key is only ever looked for in the manifest's own folder or bucket.
 */
export async function findEntries(entries: Entries, listing: Listing, store: Store): Promise<DataFile[]> {
  const find = async (key: string): Promise<DataFile | undefined> => {
    const places = placesOf(key, entries);
    const listed = places.find((path) => listing.files.has(path) || listing.skipped.get(path) === 'empty');
    if (listed !== undefined) return listing.files.get(listed);
    for (const place of places) {
      const object = await store.head(place);
      if (!object) continue;
      const { bytes, version } = object;
      return bytes > 0
        ? { path: place, bytes, version, partition: folderValues(place, folderOf(entries.manifest)) }
        : undefined;
    }
    const where = entries.mayLieBeside && isS3(entries.manifest) ? 'bucket' : 'folder';
    throw new FanjoinError(
      'data',
      `${entries.manifest} names ${key}, which is not in its ${where}. Copy the whole export.`,
    );
  };
  const files = await pMap(new Set(entries.keys), find, { concurrency: HEADS_AT_ONCE });
  return files.filter((file) => file !== undefined);
}

/** Likeliest first. */
function placesOf(key: string, { manifest, mayLieBeside }: Entries): string[] {
  const names = key.split('/');
  if (names.some((name) => ['', '.', '..'].includes(name))) return [];
  const folder = folderOf(manifest);
  const [, parent, ...higher] = foldersAbove(folder);
  const bucket = higher.at(-1) ?? parent ?? folder;
  const original = isS3(folder) && (mayLieBeside || (bucket + key).startsWith(folder)) ? [bucket + key] : [];
  // A partition's folders are part of a file's name: without them it would be another partition's file.
  const firstPartition = names.findIndex(
    (name, at) => name.includes('=') && !folder.includes(`/${name}/`) && at < names.length - 1,
  );
  const copied = names
    .slice(0, firstPartition < 0 ? undefined : firstPartition + 1)
    .map((_, at) => folder + names.slice(at).join('/'));
  const beside = mayLieBeside && parent && names.at(-2) === 'data' ? [`${parent}data/${names.at(-1)}`] : [];
  return [...new Set([...original, ...beside, ...copied])];
}
