import pMap from 'p-map';
import type { Store } from '../store/store.ts';
import { MB } from '../units.ts';
import { DeleteIndex } from './deletes.ts';
import { DATA, DELETED, EXISTING, type ManifestFile } from './manifest-schemas.ts';
import { type Entry, isSpent, MANIFESTS_AT_ONCE, readLiveEntries, readManifestList } from './manifests.ts';
import { currentSnapshot } from './metadata.ts';
import type { IcebergTable } from './table.ts';

/** What the next snapshot takes over from the current one. */
export interface Revision {
  /** The manifests that stay as they are. */
  readonly kept: readonly ManifestFile[];
  /** The entries of the others, each `EXISTING` or `DELETED`. */
  readonly entries: readonly Entry[];
}

/** Of the data files of one manifest, those to remove. */
export type Selector = (entries: readonly Entry[], deletes: DeleteIndex) => Promise<Entry[]> | Entry[];

/** Once a table has this many small manifests, a commit merges them. */
const MOST_SMALL_MANIFESTS = 100;
const SMALL_MANIFEST_BYTES = MB / 4;

/** Without a selector nothing is removed, and only manifests that are to be merged are read. */
export async function revise(table: IcebergTable, select: Selector | undefined, store: Store): Promise<Revision> {
  const listed = await readManifestList(table, currentSnapshot(table.metadata), store);
  const manifests = listed.filter((manifest) => !isSpent(manifest));
  const small = manifests.filter((manifest) => manifest.manifest_length < SMALL_MANIFEST_BYTES);
  const merged = new Set([...(small.length >= MOST_SMALL_MANIFESTS ? small : []), ...manifests.filter(lacksCounts)]);
  const read = async (manifest: ManifestFile): Promise<Entry[]> =>
    select || merged.has(manifest) ? readLiveEntries(table, manifest, store) : [];
  const revised = (manifest: ManifestFile, entries: readonly Entry[], removed: ReadonlySet<Entry>): Revision =>
    removed.size === 0 && !merged.has(manifest)
      ? { kept: [manifest], entries: [] }
      : { kept: [], entries: entries.map((one) => ({ ...one, status: removed.has(one) ? DELETED : EXISTING })) };

  const concurrency = MANIFESTS_AT_ONCE;
  const deleteManifests = manifests.filter(({ content }) => content !== DATA);
  const deletes = await pMap(deleteManifests, read, { concurrency });
  const index = new DeleteIndex(table.metadata, deletes.flat());
  const unneeded = new Set(select ? deletes.flat() : []);
  const reviseData = async (manifest: ManifestFile): Promise<Revision> => {
    const entries = await read(manifest);
    const removed = new Set(entries.length > 0 ? await select?.(entries, index) : []);
    for (const entry of entries.filter((one) => !removed.has(one))) {
      for (const needed of index.of(entry)) unneeded.delete(needed);
    }
    return revised(manifest, entries, removed);
  };
  const dataManifests = manifests.filter(({ content }) => content === DATA);
  const revisions = await pMap(dataManifests, reviseData, { concurrency });
  for (const [position, entries] of deletes.entries()) {
    const removed = new Set(entries.filter((entry) => unneeded.has(entry)));
    revisions.push(revised(deleteManifests[position] as ManifestFile, entries, removed));
  }
  return { kept: revisions.flatMap(({ kept }) => kept), entries: revisions.flatMap(({ entries }) => entries) };
}

export function removedBy({ entries }: Revision): Entry[] {
  return entries.filter(({ status, file }) => status === DELETED && file.content === DATA);
}

/** Format version 1 let a list leave them out, and version 2 does not. */
function lacksCounts(manifest: ManifestFile): boolean {
  return typeof manifest.added_files_count !== 'number' || typeof manifest.added_rows_count !== 'bigint';
}
