import { lastPartitionId, type Metadata, type PartitionSpec, type Ref, type Snapshot } from './metadata.ts';
import type { Schema } from './schema.ts';

/** A change to a table's metadata, as the REST protocol spells it. */
export type Update =
  | { readonly action: 'add-schema'; readonly schema: Schema; readonly 'last-column-id': number }
  | { readonly action: 'set-current-schema'; readonly 'schema-id': number }
  | { readonly action: 'add-spec'; readonly spec: PartitionSpec }
  | { readonly action: 'set-default-spec'; readonly 'spec-id': number }
  | { readonly action: 'add-snapshot'; readonly snapshot: Snapshot }
  | ({ readonly action: 'set-snapshot-ref'; readonly 'ref-name': 'main' } & Ref)
  | { readonly action: 'remove-snapshots'; readonly 'snapshot-ids': readonly bigint[] };

const LOGGED_FILES = 100;

/** The metadata that follows. `previous` is how its log is to name the file that it replaces. */
export function nextMetadata(base: Metadata, updates: readonly Update[], previous: string | undefined): Metadata {
  const logged = previous ? [{ 'metadata-file': previous, 'timestamp-ms': base['last-updated-ms'] }] : [];
  const limit = Number(base.properties['write.metadata.previous-versions-max']) || LOGGED_FILES;
  const stamped = {
    ...base,
    'last-updated-ms': timeAfter(base),
    'metadata-log': [...base['metadata-log'], ...logged].slice(-limit),
  };
  return updates.reduce(applyUpdate, stamped);
}

/** Now, unless this clock is behind the last writer's. Readers refuse a log that goes back in time. */
export function timeAfter(metadata: Metadata): number {
  return Math.max(Date.now(), metadata['last-updated-ms'] + 1);
}

export function applyUpdate(metadata: Metadata, update: Update): Metadata {
  switch (update.action) {
    case 'add-schema':
      return { ...metadata, schemas: [...metadata.schemas, update.schema], 'last-column-id': update['last-column-id'] };
    case 'set-current-schema':
      return { ...metadata, 'current-schema-id': update['schema-id'] };
    case 'add-spec':
      return {
        ...metadata,
        'partition-specs': [...metadata['partition-specs'], update.spec],
        'last-partition-id': Math.max(metadata['last-partition-id'], lastPartitionId([update.spec])),
      };
    case 'set-default-spec':
      return { ...metadata, 'default-spec-id': update['spec-id'] };
    case 'add-snapshot':
      return {
        ...metadata,
        snapshots: [...metadata.snapshots, update.snapshot],
        'last-sequence-number': update.snapshot['sequence-number'] as number,
      };
    case 'set-snapshot-ref': {
      const { action: _, 'ref-name': name, ...ref } = update;
      const logged = { 'snapshot-id': ref['snapshot-id'], 'timestamp-ms': metadata['last-updated-ms'] };
      return {
        ...metadata,
        refs: { ...metadata.refs, [name]: ref },
        'current-snapshot-id': ref['snapshot-id'],
        'snapshot-log': [...metadata['snapshot-log'], logged],
      };
    }
    case 'remove-snapshots':
      return withoutSnapshots(metadata, new Set(update['snapshot-ids']));
  }
}

function withoutSnapshots(metadata: Metadata, removed: ReadonlySet<bigint>): Metadata {
  const isKept = (holder: { readonly 'snapshot-id': bigint }): boolean => !removed.has(holder['snapshot-id']);
  const log = metadata['snapshot-log'];
  return {
    ...metadata,
    snapshots: metadata.snapshots.filter(isKept),
    // A log with a gap would give the wrong snapshot for a time in the gap.
    'snapshot-log': log.slice(log.findLastIndex((entry) => !isKept(entry)) + 1),
    statistics: metadata.statistics?.filter(isKept),
    'partition-statistics': metadata['partition-statistics']?.filter(isKept),
  };
}
