import { basename } from 'node:path/posix';
import pMap from 'p-map';
import type { ObjectInfo } from '../model/object.ts';
import { realLocationOf } from '../store/local-files.ts';
import { isS3 } from '../store/paths.ts';
import type { Store } from '../store/store.ts';
import { removeAbandonedFiles } from '../store/temporary-files.ts';
import { sum } from '../units.ts';
import { METADATA_FILE } from './catalogs/metadata-files.ts';
import type { ManifestFile } from './manifest-schemas.ts';
import { MANIFESTS_AT_ONCE, readLiveEntries, readManifestList } from './manifests.ts';
import type { Snapshot } from './metadata.ts';
import { namePrefix } from './next-snapshot.ts';
import { type IcebergTable, readMetadata, resolve } from './table.ts';

/** The manifest lists, manifests, data files and delete files of some snapshots. */
export async function filesNamedBy(
  table: IcebergTable,
  snapshots: readonly Snapshot[],
  store: Store,
): Promise<Set<string>> {
  const files = new Set<string>();
  const manifests = new Map<string, ManifestFile>();
  const addList = async (snapshot: Snapshot): Promise<void> => {
    if (snapshot['manifest-list']) files.add(resolve(table, snapshot['manifest-list']));
    for (const one of await readManifestList(table, snapshot, store)) manifests.set(one.manifest_path, one);
  };
  const addManifest = async (manifest: ManifestFile): Promise<void> => {
    files.add(resolve(table, manifest.manifest_path));
    for (const { file } of await readLiveEntries(table, manifest, store)) files.add(resolve(table, file.file_path));
  };
  await pMap(snapshots, addList, { concurrency: MANIFESTS_AT_ONCE });
  await pMap(manifests.values(), addManifest, { concurrency: MANIFESTS_AT_ONCE });
  return files;
}

/**
 * Deletes files in the table's own folder that none of its snapshots names: those that `expired` ones did, and strays
 * from before a time. A stray is what fanjoin wrote for this very table and never committed, or a metadata file that
 * has dropped out of the log. A newer one may belong to a writer that is still running.
 */
export async function sweep(
  table: IcebergTable,
  expired: ReadonlySet<string>,
  strayBefore: number,
  store: Store,
): Promise<{ files: number; bytes: number }> {
  const { metadata, folder, file = '' } = table;
  const named = new Set([...(await filesNamedBy(table, metadata.snapshots, store))].map(realLocationOf));
  const logged = new Set(
    [file, ...metadata['metadata-log'].map((one) => one['metadata-file'])].map((p) => basename(p)),
  );
  const isEarlierVersion = async (path: string): Promise<boolean> => {
    const earlier = await readMetadata(path, store).catch(() => undefined);
    const isOfTable = earlier?.['table-uuid'] === metadata['table-uuid'];
    return isOfTable && earlier['last-updated-ms'] < Math.min(strayBefore, metadata['last-updated-ms']);
  };
  const isDead = async ({ path, modified }: ObjectInfo): Promise<boolean> => {
    if (named.has(realLocationOf(path)) || !realLocationOf(path).startsWith(`${realLocationOf(folder)}/`)) return false;
    if (expired.has(path)) return true;
    if (modified >= strayBefore) return false;
    const name = basename(path);
    if (name.replace(/^snap-\d+-0-/, '').startsWith(namePrefix(table))) return true;
    return (
      path === `${folder}/metadata/${name}` && METADATA_FILE.test(name) && !logged.has(name) && isEarlierVersion(path)
    );
  };
  const dead: ObjectInfo[] = [];
  for await (const object of store.list(`${folder}/`)) if (await isDead(object)) dead.push(object);
  await store.delete(dead.map(({ path }) => path));
  if (!isS3(folder)) for (const name of ['data', 'metadata']) removeAbandonedFiles(`${folder}/${name}`);
  return { files: dead.length, bytes: sum(dead, ({ bytes }) => bytes) };
}
