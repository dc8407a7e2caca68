import pMap from 'p-map';
import { digest } from '../../digest.ts';
import { DATA, EXISTING } from '../../iceberg/manifest-schemas.ts';
import { MANIFESTS_AT_ONCE, readEntries, readManifestList } from '../../iceberg/manifests.ts';
import type { Metadata, Snapshot } from '../../iceberg/metadata.ts';
import { ancestry } from '../../iceberg/snapshots.ts';
import type { IcebergTable } from '../../iceberg/table.ts';
import { partitionKey } from '../../iceberg/transforms.ts';
import type { Store } from '../../store/store.ts';
import { replacesEverything } from '../layout.ts';
import type { Destination } from '../sink.ts';
import type { Base } from './base.ts';

/** What a run notes in its snapshot's summary, for the runs that race with it and follow it. */
const STAMP = 'fanjoin.stamp';
const SCOPE = 'fanjoin.replaces';
const PARAMS = 'fanjoin.params';
const EVERYTHING = 'everything';

export function notesOf(destination: Destination): Record<string, string> {
  const { output, paramsHash } = destination;
  const overwrites = output.mode !== 'append' && output.mode !== 'upsert';
  const scope = replacesEverything(output) ? EVERYTHING : output.where && digest(output.where);
  return {
    ...(overwrites && { [STAMP]: stampOf(destination) }),
    ...(scope && { [SCOPE]: scope }),
    ...(paramsHash && { [PARAMS]: paramsHash }),
  };
}

export function latestStamp(metadata: Metadata | undefined): number {
  const stamps = metadata?.snapshots.map(({ summary }) => Number.parseInt(summary?.[STAMP] ?? '', 10) || 0) ?? [];
  return stamps.reduce((latest, stamp) => Math.max(latest, stamp), 0);
}

/** By snapshot id, the hash of the params of the run that made it. */
export function paramsHashes({ snapshots }: Metadata): Map<bigint, string | undefined> {
  return new Map(snapshots.map((snapshot) => [snapshot['snapshot-id'], snapshot.summary?.[PARAMS]]));
}

/** The commits since a run began. Undefined if some have expired, or the table has been rolled back. */
export function commitsSince({ snapshotId }: Base, metadata: Metadata): Snapshot[] | undefined {
  const current = metadata['current-snapshot-id'];
  if (current?.toString() === snapshotId) return [];
  const chain = ancestry(metadata, current);
  const first = chain.findIndex((snapshot) => snapshot['parent-snapshot-id']?.toString() === snapshotId);
  return first < 0 ? undefined : chain.slice(0, first + 1);
}

/** The keys of the partitions that overwrites which began later have replaced, or `all` that this one would. */
export async function takenByLaterRuns(
  destination: Destination,
  table: IcebergTable,
  commits: readonly Snapshot[],
  store: Store,
): Promise<Set<string> | 'all'> {
  const { [STAMP]: stamp, [SCOPE]: scope = EVERYTHING } = notesOf(destination);
  const later = commits.filter(({ summary }) => stamp !== undefined && (summary?.[STAMP] ?? '') > stamp);
  if (later.some(({ summary }) => summary?.[SCOPE] === EVERYTHING || summary?.[SCOPE] === scope)) return 'all';
  const keysOf = async (snapshot: Snapshot): Promise<string[]> => {
    const manifests = await readManifestList(table, snapshot, store);
    const own = manifests.filter((one) => one.added_snapshot_id === snapshot['snapshot-id'] && one.content === DATA);
    const entries = await pMap(own, (one) => readEntries(table, one, store), { concurrency: MANIFESTS_AT_ONCE });
    const changed = entries.flat().filter(({ status }) => status !== EXISTING);
    return changed.map(({ specId, partition }) => partitionKey(specId, partition));
  };
  return new Set((await pMap(later, keysOf, { concurrency: 1 })).flat());
}

function stampOf({ stamp, nonce }: Destination): string {
  return `${stamp}-${nonce.slice(0, 8)}`;
}
