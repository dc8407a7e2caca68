import type { Session } from '../../duckdb/session.ts';
import { FanjoinError, known } from '../../errors.ts';
import { Conflict } from '../../iceberg/commit.ts';
import { fileMayHold } from '../../iceberg/live-files.ts';
import type { Entry } from '../../iceberg/manifests.ts';
import { currentSchema, type Metadata } from '../../iceberg/metadata.ts';
import type { NewFile } from '../../iceberg/next-snapshot.ts';
import type { Restriction } from '../../iceberg/restrictions.ts';
import type { Selector } from '../../iceberg/revision.ts';
import { type IcebergTable, resolve } from '../../iceberg/table.ts';
import { partitioningOf, partitionKey } from '../../iceberg/transforms.ts';
import { describeAddress } from '../../model/job.ts';
import type { Destination } from '../sink.ts';
import type { Base } from './base.ts';
import { paramsHashes } from './history.ts';
import { describePartition, meetsWhere } from './where.ts';

export function keyOf({ specId, partition }: NewFile): string {
  return partitionKey(specId, partition);
}

/** The files that an overwrite replaces. `metadata` has this run's own spec, `specId`. */
export function overwritten(
  destination: Destination,
  metadata: Metadata,
  specId: number,
  added: readonly NewFile[],
  session: Session,
): Selector {
  const { output, paramsHash } = destination;
  const { mode, where } = output;
  const written = new Set(added.map(keyOf));
  const ofEarlierSpec = (): FanjoinError =>
    new FanjoinError(
      'job',
      `${describeAddress(output)} has files from before its partitioning changed, which cannot be replaced by partition.\nRun fanjoin compact on it first.`,
    );
  if (where !== undefined) {
    return async (entries) => {
      const ofManifest = known(entries[0]).specId;
      const partitions = entries.map(({ partition }) => partition);
      const { fields } = currentSchema(metadata);
      const meets = await meetsWhere(where, partitions, partitioningOf(metadata, ofManifest), fields, session).catch(
        (error: unknown) => Promise.reject(ofManifest === specId ? error : ofEarlierSpec()),
      );
      return entries.filter((_, position) => meets[position]);
    };
  }
  if (mode === 'overwrite-partitions') {
    return (entries) => {
      if (written.size > 0 && entries[0]?.specId !== specId) throw ofEarlierSpec();
      return entries.filter((entry) => written.has(keyOf(entry)));
    };
  }
  const hashes = paramsHashes(metadata);
  const isOthers = (entry: Entry): boolean =>
    entry.partition.length > 0 && !written.has(keyOf(entry)) && hashes.get(entry.snapshotId) !== paramsHash;
  return (entries) => {
    const others = mode === undefined ? entries.find(isOthers) : undefined;
    if (!others) return [...entries];
    const partition = describePartition(partitioningOf(metadata, others.specId), others.partition);
    throw new FanjoinError(
      'job',
      `This run would remove ${partition} from ${describeAddress(output)}, which a run with other params wrote.\nSet output.mode to overwrite-partitions to keep such partitions, or to overwrite to replace them all.`,
    );
  };
}

/**
 * The files whose rows a run has written again. It conflicts with a newer commit that has deleted any of those rows, or
 * added a file that may hold one of `keys`.
 */
export function rewritten(
  table: IcebergTable,
  base: Base,
  paths: readonly string[],
  keys: readonly Restriction[] | undefined,
  name: string,
): Selector {
  const wanted = new Set(paths);
  const isNewer = ({ sequence }: Entry): boolean => sequence > base.sequence;
  return (entries, deletes) => {
    const partitioning = partitioningOf(table.metadata, entries[0]?.specId);
    if (entries.some((entry) => isNewer(entry) && keys?.every((key) => fileMayHold(entry, partitioning, key)))) {
      throw new Conflict(name, 'another writer has added rows that may have the same keys');
    }
    const removed = entries.filter(({ file }) => wanted.has(resolve(table, file.file_path)));
    if (removed.some((entry) => deletes.of(entry).some(isNewer))) {
      throw new Conflict(name, 'another writer has deleted rows of a file that this run rewrites');
    }
    return removed;
  };
}

export function checkAllRemoved(paths: readonly string[], removed: readonly Entry[], name: string): void {
  if (removed.length < paths.length)
    throw new Conflict(name, 'another writer has replaced a file that this run rewrites');
}
