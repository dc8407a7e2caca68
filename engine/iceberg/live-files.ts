import pMap from 'p-map';
import type { Store } from '../store/store.ts';
import { overlaps, partitionRange, rangeInFile, rangeInManifest } from './bounds.ts';
import { DeleteIndex } from './deletes.ts';
import { DATA, type ManifestFile } from './manifest-schemas.ts';
import { type Entry, MANIFESTS_AT_ONCE, metric, readLiveEntries, readManifestList } from './manifests.ts';
import type { Snapshot } from './metadata.ts';
import type { Alternatives, Restriction } from './restrictions.ts';
import type { IcebergTable } from './table.ts';
import { bucketOf, type Partitioning, partitioningOf, type Range } from './transforms.ts';
import { compareValues, type Value } from './values.ts';

export interface LiveFile {
  readonly entry: Entry;
  readonly partitioning: readonly Partitioning[];
  readonly deletes: readonly Entry[];
}

/** What is kept of each data file of a snapshot that may hold a wanted row, the oldest first. */
export async function liveFiles<Kept>(
  table: IcebergTable,
  snapshot: Snapshot | undefined,
  wanted: Alternatives,
  keep: (file: LiveFile) => Kept,
  store: Store,
): Promise<Kept[]> {
  const partitionings = new Map<number, Partitioning[]>();
  const partitioningFor = (id: number): Partitioning[] => {
    if (!partitionings.has(id)) partitionings.set(id, partitioningOf(table.metadata, id));
    return partitionings.get(id) as Partitioning[];
  };
  const isWanted = (mayMeet: (one: Restriction) => boolean): boolean => wanted.some((all) => all.every(mayMeet));
  const mayMatch = (manifest: ManifestFile): boolean =>
    !manifest.partitions ||
    isWanted((one) => manifestMayHold(manifest, partitioningFor(manifest.partition_spec_id), one));
  const manifests = (await readManifestList(table, snapshot, store)).filter(mayMatch);
  const read = (manifest: ManifestFile): Promise<Entry[]> => readLiveEntries(table, manifest, store);
  const concurrency = MANIFESTS_AT_ONCE;

  const deleteManifests = manifests.filter(({ content }) => content !== DATA);
  const index = new DeleteIndex(table.metadata, (await pMap(deleteManifests, read, { concurrency })).flat());
  const keepOf = async (manifest: ManifestFile): Promise<{ order: string; kept: Kept }[]> =>
    (await read(manifest)).flatMap((entry) => {
      const partitioning = partitioningFor(entry.specId);
      if (!isWanted((one) => fileMayHold(entry, partitioning, one))) return [];
      const order = `${String(entry.sequence).padStart(19, '0')} ${entry.file.file_path}`;
      return { order, kept: keep({ entry, partitioning, deletes: index.of(entry) }) };
    });
  const dataManifests = manifests.filter(({ content }) => content === DATA);
  const files = (await pMap(dataManifests, keepOf, { concurrency })).flat();
  return files.sort((a, b) => (a.order < b.order ? -1 : 1)).map(({ kept }) => kept);
}

export function fileMayHold(entry: Entry, partitioning: readonly Partitioning[], restriction: Restriction): boolean {
  if (metric(entry.file.null_value_counts, restriction.id) === entry.file.record_count) return false;
  return mayHold(restriction, rangeInFile(entry, partitioning, restriction), partitioning, (position) => {
    const bucket = entry.partition[position] ?? undefined;
    return { min: bucket, max: bucket };
  });
}

function manifestMayHold(manifest: ManifestFile, partitioning: readonly Partitioning[], wanted: Restriction): boolean {
  const held = rangeInManifest(manifest, partitioning, wanted.id);
  return mayHold(wanted, held, partitioning, (position) => partitionRange(manifest, partitioning, position));
}

function mayHold(
  { id, ranges }: Restriction,
  held: Range,
  partitioning: readonly Partitioning[],
  bucketsAt: (position: number) => Range,
): boolean {
  const mayBeInBuckets = (value: Value): boolean =>
    partitioning.every((field, position) => {
      if (field['source-id'] !== id || field.kind !== 'bucket') return true;
      const bucket = BigInt(bucketOf(value, field.sourceType, field.width));
      return overlaps({ min: bucket, max: bucket }, bucketsAt(position));
    });
  return ranges.some(({ min, max }) => {
    const isOneValue = min !== undefined && max !== undefined && compareValues(min, max) === 0;
    return overlaps({ min, max }, held) && (!isOneValue || mayBeInBuckets(min));
  });
}
