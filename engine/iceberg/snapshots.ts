import { FanjoinError } from '../errors.ts';
import { currentSchema, currentSnapshot, type Metadata, type Snapshot, snapshotWithId } from './metadata.ts';
import type { Schema } from './schema.ts';

export interface Moment {
  /** A snapshot's id or sequence number, or a branch or tag. */
  readonly version?: string;
  /** Milliseconds since the epoch. */
  readonly asOf?: number;
}

const SNAPSHOTS_TO_SHOW = 5;

/** The snapshot to read, if the table has any. An earlier one has the columns of its own time. */
export function chooseSnapshot(
  metadata: Metadata,
  { version, asOf }: Moment,
  table: string,
): { snapshot: Snapshot | undefined; schema: Schema } {
  if (version === undefined && asOf === undefined) {
    return { snapshot: currentSnapshot(metadata), schema: currentSchema(metadata) };
  }
  const snapshot = version === undefined ? snapshotAt(metadata, asOf as number) : snapshotNamed(metadata, version);
  if (!snapshot) {
    const wanted = version ?? `as old as ${new Date(asOf as number).toISOString()}`;
    const key = `tables.${table}.${version === undefined ? 'asOf' : 'version'}`;
    throw new FanjoinError('job', `${key}: the table has no snapshot ${wanted}. ${describeSnapshots(metadata)}`);
  }
  const isBranch = version !== undefined && metadata.refs[version]?.type === 'branch';
  const ofItsTime = isBranch ? undefined : metadata.schemas.find((one) => one['schema-id'] === snapshot['schema-id']);
  return { snapshot, schema: ofItsTime ?? currentSchema(metadata) };
}

/** A snapshot and those that it came from, newest first, as far as they have not expired. */
export function ancestry(metadata: Metadata, id: bigint | undefined): Snapshot[] {
  const unseen = new Map(metadata.snapshots.map((snapshot) => [snapshot['snapshot-id'] as typeof id, snapshot]));
  const chain: Snapshot[] = [];
  for (let snapshot = unseen.get(id); snapshot; snapshot = unseen.get(snapshot['parent-snapshot-id'])) {
    unseen.delete(snapshot['snapshot-id']);
    chain.push(snapshot);
  }
  return chain;
}

function snapshotAt(metadata: Metadata, time: number): Snapshot | undefined {
  const logged = metadata['snapshot-log'].findLast((entry) => entry['timestamp-ms'] <= time);
  return snapshotWithId(metadata, logged?.['snapshot-id']);
}

function snapshotNamed(metadata: Metadata, version: string): Snapshot | undefined {
  if (!/^-?\d+$/.test(version)) return snapshotWithId(metadata, metadata.refs[version]?.['snapshot-id']);
  return (
    snapshotWithId(metadata, BigInt(version)) ??
    metadata.snapshots.find((snapshot) => snapshot['sequence-number'] === Number(version) && Number(version) > 0)
  );
}

function describeSnapshots({ snapshots }: Metadata): string {
  const latest = snapshots.toSorted((a, b) => b['timestamp-ms'] - a['timestamp-ms']).slice(0, SNAPSHOTS_TO_SHOW);
  const texts = latest.map((one) => `${one['snapshot-id']} (${new Date(one['timestamp-ms']).toISOString()})`);
  return texts.length > 0 ? `Its latest are ${texts.join(', ')}.` : 'It has none at all.';
}
