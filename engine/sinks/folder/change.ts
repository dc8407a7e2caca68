import { FanjoinError, known } from '../../errors.ts';
import type { Column } from '../../model/column.ts';
import type { OutputSpec } from '../../model/job.ts';
import type { Clearing, Manifest } from '../../store/manifest.ts';
import { uniqueNames } from '../encoding.ts';
import { folderLayout, partitionColumns, replacesEverything } from '../layout.ts';
import { isSibling, overlapError } from '../siblings.ts';
import type { SinkContext, Write } from '../sink.ts';
import { conformKeys, meeting } from './keys.ts';
import { clearingsOf, identityOf, type Partition, stampOf, storedPartitions, writtenPartitions } from './partitions.ts';

/**
 * What a run does to the version of a folder that it finds. Each partition ends as it would if the runs had published
 * in the order of their stamps, whatever order they come in.
 */
export interface Change {
  /** The partition columns. */
  readonly keys: readonly Column[];
  readonly kept: readonly Partition[];
  readonly removed: readonly Partition[];
  readonly added: readonly Partition[];
  /** Set if the run also replaces partitions for which it has no rows. */
  readonly clearing?: Clearing;
  /** Whether the parts that are there have the same format and partition columns. */
  readonly isSameLayout: boolean;
  /** Later runs have replaced all that it would. */
  readonly isSuperseded: boolean;
}

/** A verdict in place of a change means that the manifest stays as it is. */
export async function changeOf(
  write: Write,
  manifest: Manifest | undefined,
  { session }: SinkContext,
): Promise<Change | 'committed' | 'superseded'> {
  const { output, paramsHash: params } = write;
  const { path, where } = output;
  const stamp = stampOf(write);
  const stored = storedPartitions(manifest, path);
  let keys: readonly Column[] = partitionColumns(folderLayout(output), uniqueNames(write.columns));
  let written: readonly Partition[] = writtenPartitions(write);

  const later = clearingsOf(manifest).filter((clearing) => clearing.stamp >= stamp);
  const covering = later.find((clearing) => clearing.where === undefined || clearing.where === where);
  if (covering?.stamp === stamp) return 'committed';
  if (covering) {
    if (written[0] && isSibling(write, covering)) throw overlapError(write, written[0].folder);
    if (covering.params !== params) refuseLoss(output, missingFrom(stored, written));
    return 'superseded';
  }
  const isSameLayout = manifest !== undefined && hasLayout(manifest, output);
  const hasLater = manifest !== undefined && manifest.stamp >= stamp;
  refuseOtherLayout(manifest, output);
  if (hasLater && !isSameLayout) return 'superseded';

  if (isSameLayout && stored.length > 0 && (hasLater || !replacesEverything(output))) {
    const own = { keys: partitionColumns(folderLayout(output), manifest.columns), partitions: stored };
    ({ keys, partitions: written } = await conformKeys({ keys, partitions: written }, own, path, session));
  }
  const covered = where === undefined ? undefined : await meeting(where, [...stored, ...written], keys, session);
  const outside = written.find((partition) => covered?.has(partition) === false);
  if (outside) throw outsideCondition(outside, output);

  const taken = stored.filter((partition) => partition.stamp >= stamp);
  let added = missingFrom(taken, written);
  for (const clearing of later) {
    const cleared = await meeting(known(clearing.where), added, keys, session);
    const [lost] = cleared;
    if (lost && isSibling(write, clearing)) throw overlapError(write, lost.folder);
    added = added.filter((partition) => !cleared.has(partition));
  }
  const isClearing = output.mode !== 'overwrite-partitions';
  const unwritten = new Set(missingFrom(written, stored));
  const isReplaced = (partition: Partition): boolean =>
    isClearing ? (covered?.has(partition) ?? true) : !unwritten.has(partition);
  const removed = new Set(stored.filter((partition) => partition.stamp < stamp && isReplaced(partition)));
  const ofSibling = [...removed].find((partition) => isSibling(write, partition));
  if (ofSibling) throw overlapError(write, ofSibling.folder);
  refuseLoss(
    output,
    [...removed].filter((partition) => unwritten.has(partition) && partition.params !== params),
  );

  const hasEffect = added.length + removed.size > 0;
  const isOvertaken = written.length > 0 || taken.some(isReplaced);
  const isSuperseded = !hasEffect && isOvertaken && !taken.some((partition) => partition.stamp === stamp);
  if (manifest && !hasEffect && !isClearing) return isSuperseded ? 'superseded' : 'committed';
  const kept = stored.filter((partition) => !removed.has(partition));
  const clearing = isClearing ? { stamp, params, backfill: write.backfill, where } : undefined;
  return { keys, kept, removed: [...removed], added, clearing, isSameLayout, isSuperseded };
}

/** A run that keeps some partitions must write its own in the same way. */
export function refuseOtherLayout(manifest: Manifest | undefined, output: OutputSpec): void {
  if (!manifest || replacesEverything(output) || hasLayout(manifest, output)) return;
  if (manifest.files.every(({ rows }) => rows === 0)) return;
  const keys = `output.format: ${manifest.format} and output.partitionBy: [${manifest.partitionBy.join(', ')}]`;
  throw new FanjoinError(
    'job',
    `output ${output.path} was written with ${keys}, so it cannot be replaced in part with others.\n` +
      'Set those, or replace the whole output with output.mode: overwrite and no where.',
  );
}

function hasLayout(manifest: Manifest, output: OutputSpec): boolean {
  const { format, partitionBy } = folderLayout(output);
  const spell = (names: readonly string[]): string => JSON.stringify(names).toLowerCase();
  return manifest.format === format && spell(manifest.partitionBy) === spell(partitionBy);
}

/** Those of `partitions` that are not among `others`. */
function missingFrom(others: readonly Partition[], partitions: readonly Partition[]): Partition[] {
  const identities = new Set(others.map(identityOf));
  return partitions.filter((partition) => !identities.has(identityOf(partition)));
}

/** A job that runs on one day at a time must not lose the other days unless it says so. */
function refuseLoss({ mode, path }: OutputSpec, lost: readonly Partition[]): void {
  const folder = lost.find((partition) => partition.folder !== '')?.folder;
  if (mode !== undefined || folder === undefined) return;
  throw new FanjoinError(
    'job',
    `output.mode is not set, and ${path} would lose ${folder}, because runs with different params each replace all of it.\n` +
      'To keep the other partitions set output.mode: overwrite-partitions, and to remove them, overwrite.',
  );
}

function outsideCondition({ folder }: Partition, { path, where }: OutputSpec): FanjoinError {
  return new FanjoinError(
    'data',
    `output.where is ${where}, but the result has rows for ${folder} in ${path}.\n` +
      'Leave them out in the SQL, or widen the condition.',
  );
}
