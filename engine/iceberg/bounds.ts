import type { ManifestFile } from './manifest-schemas.ts';
import { type Entry, metric } from './manifests.ts';
import { type Partitioning, type Range, sourceRange, TIME_TRANSFORMS } from './transforms.ts';
import { compareValues, fromBytes, type Value } from './values.ts';

/** A column of a primitive type. */
export interface Bounded {
  readonly id: number;
  readonly type: string;
}

/** What a file can hold in a column, NULL aside, by its statistics and its partition. */
export function rangeInFile({ file, partition }: Entry, partitioning: readonly Partitioning[], column: Bounded): Range {
  const { id, type } = column;
  const hasNan = metric(file.nan_value_counts, id) !== 0n;
  const ofStatistics = decode(type, metric(file.lower_bounds, id), metric(file.upper_bounds, id), hasNan);
  return narrowest(ofStatistics, partitioning, id, (position) => {
    const value = partition[position] ?? undefined;
    return Number.isNaN(value) ? {} : { min: value, max: value };
  });
}

/** The same for all of a manifest's files. */
export function rangeInManifest(manifest: ManifestFile, partitioning: readonly Partitioning[], id: number): Range {
  return narrowest({}, partitioning, id, (position) => partitionRange(manifest, partitioning, position));
}

export function partitionRange(manifest: ManifestFile, partitioning: readonly Partitioning[], position: number): Range {
  const summary = manifest.partitions?.[position];
  const { type } = partitioning[position] as Partitioning;
  return decode(type, summary?.lower_bound, summary?.upper_bound, summary?.contains_nan !== false);
}

export function overlaps(a: Range, b: Range): boolean {
  const isAbove = (min?: Value, max?: Value): boolean =>
    min !== undefined && max !== undefined && compareValues(min, max) > 0;
  return !isAbove(a.min, b.max) && !isAbove(b.min, a.max);
}

/** Bounds leave out NaN, which SQL puts above every number. Writers have disagreed about the order of UUIDs. */
function decode(type: string, lower?: Buffer | null, upper?: Buffer | null, mayHaveNan = true): Range {
  if (type === 'uuid') return {};
  const [min, max] = [lower, upper].map((bytes) => (bytes ? fromBytes(type, bytes) : undefined));
  if (type !== 'float' && type !== 'double') return { min, max };
  return Number.isNaN(min) || Number.isNaN(max) ? {} : { min, max: mayHaveNan ? undefined : max };
}

function narrowest(
  known: Range,
  partitioning: readonly Partitioning[],
  id: number,
  rangeAt: (position: number) => Range,
): Range {
  let { min, max } = known;
  for (const [position, field] of partitioning.entries()) {
    if (field['source-id'] !== id) continue;
    const range = sourceRange(field, allowingForOldWriters(field, rangeAt(position)));
    if (range.min !== undefined && (min === undefined || compareValues(range.min, min) > 0)) min = range.min;
    if (range.max !== undefined && (max === undefined || compareValues(range.max, max) < 0)) max = range.max;
  }
  return { min, max };
}

/** Iceberg 0.10 and before put times before 1970 in the partition after their own. */
function allowingForOldWriters({ kind }: Partitioning, { min, max }: Range): Range {
  return TIME_TRANSFORMS.includes(kind) && typeof min === 'bigint' && min <= 0n ? { min: min - 1n, max } : { min, max };
}
