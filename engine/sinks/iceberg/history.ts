import pMap from 'p-map';
import type { Session } from '../../duckdb/session.ts';
import { ADDED } from '../../iceberg/manifest-schemas.ts';
import { MANIFESTS_AT_ONCE, readEntries, readManifestList } from '../../iceberg/manifests.ts';
import { currentSchema, type Metadata, type Snapshot } from '../../iceberg/metadata.ts';
import type { NewFile } from '../../iceberg/next-snapshot.ts';
import { ancestry } from '../../iceberg/snapshots.ts';
import type { IcebergTable } from '../../iceberg/table.ts';
import { partitioningOf, partitionKey } from '../../iceberg/transforms.ts';
import type { OutputSpec } from '../../model/job.ts';
import type { Store } from '../../store/store.ts';
import { replacesEverything } from '../layout.ts';
import { isSibling } from '../siblings.ts';
import type { Destination } from '../sink.ts';
import type { Base } from './base.ts';
import { meetsWhere } from './where.ts';

/** What a run notes in its snapshot's summary, for the runs that race with it and follow it. */
const STAMP = 'fanjoin.stamp';
const WHERE = 'fanjoin.where';
const PARAMS = 'fanjoin.params';
const BACKFILL = 'fanjoin.backfill';
const EVERYTHING = 'true';

export function notesOf(destination: Destination): Record<string, string> {
  const { output, paramsHash, backfill } = destination;
  const overwrites = output.mode !== 'append' && output.mode !== 'upsert';
  const where = replacesEverything(output) ? EVERYTHING : output.where;
  return {
    ...(overwrites && { [STAMP]: stampOf(destination) }),
    ...(where && { [WHERE]: where }),
    ...(paramsHash && { [PARAMS]: paramsHash }),
    ...(backfill && { [BACKFILL]: backfill }),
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

/** The ids of the snapshots that other values of a run's backfill have made. */
export function siblingsOf(own: Destination, snapshots: readonly Snapshot[]): Set<bigint> {
  const siblings = snapshots.filter(({ summary }) =>
    isSibling(own, { backfill: summary?.[BACKFILL], params: summary?.[PARAMS] }),
  );
  return new Set(siblings.map((snapshot) => snapshot['snapshot-id']));
}

/** The commits since a run began. Undefined if some have expired, or the table has been rolled back. */
export function commitsSince({ snapshotId }: Base, metadata: Metadata): Snapshot[] | undefined {
  const current = metadata['current-snapshot-id'];
  if (current?.toString() === snapshotId) return [];
  const chain = ancestry(metadata, current);
  const first = chain.findIndex((snapshot) => snapshot['parent-snapshot-id']?.toString() === snapshotId);
  return first < 0 ? undefined : chain.slice(0, first + 1);
}

/** What overwrites that began later than a run, and committed first, have replaced. That run must leave it alone. */
export class LaterRuns {
  readonly count: number;
  /** One of them had other params than this run. */
  readonly hasOtherParams: boolean;
  /** One of them was for another value of this run's backfill. */
  readonly hasSibling: boolean;
  readonly #conditions: readonly string[];
  readonly #keys: ReadonlySet<string>;

  private constructor(later: readonly Snapshot[], keys: readonly string[], own: Destination) {
    this.hasSibling = siblingsOf(own, later).size > 0;
    this.hasOtherParams = later.some(({ summary }) => summary?.[PARAMS] !== own.paramsHash);
    this.count = later.length;
    this.#conditions = later.flatMap(({ summary }) => summary?.[WHERE] ?? []);
    this.#keys = new Set(keys);
  }

  static async among(
    commits: readonly Snapshot[],
    own: Destination,
    table: IcebergTable,
    store: Store,
  ): Promise<LaterRuns> {
    const stamp = notesOf(own)[STAMP];
    const later = commits.filter(({ summary }) => stamp !== undefined && (summary?.[STAMP] ?? '') > stamp);
    const keysOf = async (snapshot: Snapshot): Promise<string[]> => {
      const manifests = await readManifestList(table, snapshot, store);
      const written = manifests.filter((one) => one.added_snapshot_id === snapshot['snapshot-id']);
      const entries = await pMap(written, (one) => readEntries(table, one, store), { concurrency: MANIFESTS_AT_ONCE });
      return entries
        .flat()
        .flatMap((entry) => (entry.status === ADDED ? partitionKey(entry.specId, entry.partition) : []));
    };
    const byPartition = later.filter(({ summary }) => summary?.[WHERE] === undefined);
    return new LaterRuns(later, (await pMap(byPartition, keysOf, { concurrency: 1 })).flat(), own);
  }

  get replacedEverything(): boolean {
    return this.#conditions.includes(EVERYTHING);
  }

  /** Whether one of them had the same scope as this output, or a wider. */
  haveReplaced({ where }: OutputSpec): boolean {
    return this.replacedEverything || this.#conditions.some((condition) => condition === where);
  }

  /** Of some files of one spec, those in partitions that no later run has replaced. */
  async untouched<File extends NewFile>(files: readonly File[], metadata: Metadata, session: Session): Promise<File[]> {
    const others = files.filter(({ specId, partition }) => !this.#keys.has(partitionKey(specId, partition)));
    if (others[0] === undefined || this.#conditions.length === 0) return others;
    const where = this.#conditions.map((condition) => `(${condition})`).join(' OR ');
    const partitions = others.map(({ partition }) => partition);
    const partitioning = partitioningOf(metadata, others[0].specId);
    const isTaken = await meetsWhere(where, partitions, partitioning, currentSchema(metadata).fields, session);
    return others.filter((_, position) => !isTaken[position]);
  }
}

function stampOf({ stamp, nonce }: Destination): string {
  return `${stamp}-${nonce.slice(0, 8)}`;
}
