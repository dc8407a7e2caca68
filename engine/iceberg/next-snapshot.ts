import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import { digest } from '../digest.ts';
import type { Store } from '../store/store.ts';
import { sum } from '../units.ts';
import { ADDED, DATA, DELETED, EQUALITY_DELETES, POSITION_DELETES } from './manifest-schemas.ts';
import { type Entry, MANIFESTS_AT_ONCE } from './manifests.ts';
import { currentSnapshot, type Snapshot } from './metadata.ts';
import type { Revision } from './revision.ts';
import { type IcebergTable, newLocation, resolve } from './table.ts';
import { applyUpdate, timeAfter, type Update } from './updates.ts';
import { encodeManifest, encodeManifestList } from './write-manifests.ts';

export type NewFile = Pick<Entry, 'specId' | 'partition' | 'file'>;

export interface Change {
  readonly id: bigint;
  /** To the schema and the partition spec. */
  readonly updates: readonly Update[];
  readonly revision: Revision;
  readonly added: readonly NewFile[];
  readonly summary: { readonly operation: 'append' | 'overwrite' | 'replace' } & Readonly<Record<string, string>>;
}

/** A commit whose files are all written. */
export interface Proposal {
  readonly base: IcebergTable;
  readonly updates: readonly Update[];
  /** The files that serve no other attempt. */
  readonly written: readonly string[];
}

const ENTRIES_PER_MANIFEST = 10_000;

/** Is in the name of each file that fanjoin writes, so that those of a failed commit can be told from any other's. */
export function namePrefix({ metadata }: IcebergTable): string {
  return `${digest(metadata['table-uuid']).slice(0, 8)}-`;
}

/** Writes the manifests of the snapshot that makes a change. */
export async function propose(base: IcebergTable, change: Change, store: Store): Promise<Proposal> {
  const metadata = change.updates.reduce(applyUpdate, base.metadata);
  const sequence = metadata['last-sequence-number'] + 1;
  const ofThis = { status: ADDED, snapshotId: change.id, sequence: BigInt(sequence), fileSequence: null };
  const entries: Entry[] = [
    ...change.added.map((file) => ({ ...file, ...ofThis })),
    ...change.revision.entries.map((one) => (one.status === DELETED ? { ...one, snapshotId: change.id } : one)),
  ];
  // Some stores take only the usual names, each with a UUID.
  const attempt = randomUUID().replace(/^\w+-/, namePrefix(base));
  const list = newLocation(base, 'metadata', `snap-${change.id}-0-${attempt}.avro`);
  const snapshot: Snapshot = {
    'snapshot-id': change.id,
    'parent-snapshot-id': metadata['current-snapshot-id'],
    'sequence-number': sequence,
    'timestamp-ms': timeAfter(metadata),
    'manifest-list': list,
    summary: { ...change.summary, ...countsOf(entries, currentSnapshot(metadata)) },
    'schema-id': metadata['current-schema-id'],
  };

  const written: string[] = [];
  const write = async (location: string, bytes: Buffer): Promise<void> => {
    written.push(resolve(base, location));
    await store.write(resolve(base, location), bytes, { durable: true });
  };
  const manifests = await pMap(
    groupsOf(entries),
    async (group, position) => {
      const location = newLocation(base, 'metadata', `${attempt}-m${position}.avro`);
      const { bytes, manifest } = encodeManifest(metadata, snapshot, location, group);
      await write(location, bytes);
      return manifest;
    },
    { concurrency: MANIFESTS_AT_ONCE },
  );
  await write(list, encodeManifestList(snapshot, [...manifests, ...change.revision.kept]));
  const main = { ...metadata.refs.main, type: 'branch', 'snapshot-id': change.id } as const;
  const updates: Update[] = [
    ...change.updates,
    { action: 'add-snapshot', snapshot },
    { action: 'set-snapshot-ref', 'ref-name': 'main', ...main },
  ];
  return { base, updates, written };
}

/** The entries of each manifest. Removed files have manifests of their own, which no reader has to open. */
function groupsOf(entries: readonly Entry[]): Entry[][] {
  const open = new Map<string, Entry[]>();
  const groups: Entry[][] = [];
  for (const entry of entries) {
    const key = [entry.specId, entry.file.content === DATA, entry.status === DELETED].join();
    const group = open.get(key);
    if (group && group.length < ENTRIES_PER_MANIFEST) {
      group.push(entry);
    } else {
      groups.push([entry]);
      open.set(key, groups.at(-1) as Entry[]);
    }
  }
  return groups;
}

type Measure = (file: Entry['file']) => number;

const rowsIf =
  (content: number): Measure =>
  (file) =>
    file.content === content ? Number(file.record_count) : 0;

/** What a summary counts, and its word for taking some away. */
const COUNTS: readonly (readonly [name: string, removed: string, measure: Measure])[] = [
  ['data-files', 'deleted', (file) => Number(file.content === DATA)],
  ['records', 'deleted', rowsIf(DATA)],
  ['files-size', 'removed', (file) => Number(file.file_size_in_bytes)],
  ['delete-files', 'removed', (file) => Number(file.content !== DATA)],
  ['position-deletes', 'removed', rowsIf(POSITION_DELETES)],
  ['equality-deletes', 'removed', rowsIf(EQUALITY_DELETES)],
];

function countsOf(entries: readonly Entry[], parent: Snapshot | undefined): Record<string, string> {
  const counts: Record<string, string> = {};
  for (const [name, removedWord, measure] of COUNTS) {
    const amount = (wanted: number): number =>
      sum(entries, ({ status, file }) => (status === wanted ? measure(file) : 0));
    const [added, removed] = [amount(ADDED), amount(DELETED)];
    const before = parent ? parent.summary?.[`total-${name}`] : '0';
    if (added > 0) counts[`added-${name}`] = String(added);
    if (removed > 0) counts[`${removedWord}-${name}`] = String(removed);
    if (before !== undefined) counts[`total-${name}`] = String(Number(before) + added - removed);
  }
  return counts;
}
