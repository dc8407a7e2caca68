import type { Store } from '../store/store.ts';
import type { Catalog } from './catalogs/catalog.ts';
import { commit } from './commit.ts';
import type { Metadata, Snapshot } from './metadata.ts';
import { ancestry } from './snapshots.ts';
import { filesNamedBy, sweep } from './sweep.ts';
import type { IcebergTable } from './table.ts';

export interface Expiry {
  readonly snapshots: number;
  readonly files: number;
  readonly bytes: number;
}

export const DEFAULT_KEEP_MS = 7 * 86_400_000;

/** Removes the snapshots that ceased to be current more than `keepMs` ago, and then the files that only they named. */
export async function expire(catalog: Catalog, keepMs: number | undefined, store: Store): Promise<Expiry> {
  const expired = new Set<bigint>();
  const candidates = new Set<string>();
  const propose = async (base: IcebergTable | undefined) => {
    const snapshots = base ? expiredSnapshots(base.metadata, keepMs) : [];
    if (!base || snapshots.length === 0) return undefined;
    for (const path of await filesNamedBy(base, snapshots, store)) candidates.add(path);
    const ids = snapshots.map((snapshot) => snapshot['snapshot-id']);
    for (const id of ids) expired.add(id);
    return { base, updates: [{ action: 'remove-snapshots', 'snapshot-ids': ids } as const], written: [] };
  };
  // After a lost reply, there is simply nothing left to expire.
  await commit(catalog, { isIn: () => false, propose }, store);
  const table = await catalog.load('write');
  if (!table || !mayCollect(table.metadata)) return { snapshots: 0, files: 0, bytes: 0 };
  for (const snapshot of table.metadata.snapshots) expired.delete(snapshot['snapshot-id']);
  const strayBefore = Date.now() - Math.max(keepMs ?? 0, DEFAULT_KEEP_MS);
  return { snapshots: expired.size, ...(await sweep(table, candidates, strayBefore, store)) };
}

/** A table that shares its files with another says so. */
function mayCollect({ properties }: Metadata): boolean {
  return properties['gc.enabled']?.toLowerCase() !== 'false';
}

function expiredSnapshots(metadata: Metadata, keepMs: number | undefined): Snapshot[] {
  if (!mayCollect(metadata)) return [];
  const { properties, snapshots, refs, 'snapshot-log': log, 'current-snapshot-id': current } = metadata;
  const now = Math.max(Date.now(), metadata['last-updated-ms']);
  const keep = keepMs ?? Math.max(DEFAULT_KEEP_MS, Number(properties['history.expire.max-snapshot-age-ms']) || 0);
  const isRecent = (dated: { readonly 'timestamp-ms': number }, age = keep): boolean =>
    dated['timestamp-ms'] > now - age;
  // What a recent commit replaced may still have readers.
  const kept = new Set([
    ...snapshots.filter((one) => isRecent(one)).flatMap((one) => [one['snapshot-id'], one['parent-snapshot-id']]),
    ...log.flatMap((entry, position) =>
      isRecent(entry) ? [entry['snapshot-id'], log[position - 1]?.['snapshot-id']] : [],
    ),
  ]);
  const fewest = Number(properties['history.expire.min-snapshots-to-keep']) || 1;
  for (const ref of Object.values({ main: { 'snapshot-id': current }, ...refs }) as Metadata['refs'][string][]) {
    const count = ref.type === 'tag' ? 1 : (ref['min-snapshots-to-keep'] ?? fewest);
    for (const [position, snapshot] of ancestry(metadata, ref['snapshot-id']).entries()) {
      if (position < count || isRecent(snapshot, ref['max-snapshot-age-ms'] ?? 0)) kept.add(snapshot['snapshot-id']);
    }
  }
  return snapshots.filter((snapshot) => !kept.has(snapshot['snapshot-id']));
}
