import { damaged, unsupported } from './refusals.ts';
import { allFields, type Field, primitiveSqlType, type Schema } from './schema.ts';

/** A metadata file, by the specification's own names. Whatever else it holds is kept through a commit. */
export interface Metadata {
  readonly 'format-version': number;
  readonly 'table-uuid': string;
  readonly location: string;
  readonly 'last-sequence-number': number;
  readonly 'last-updated-ms': number;
  readonly 'last-column-id': number;
  readonly schemas: readonly Schema[];
  readonly 'current-schema-id': number;
  readonly 'partition-specs': readonly PartitionSpec[];
  readonly 'default-spec-id': number;
  readonly 'last-partition-id': number;
  readonly 'sort-orders': readonly { readonly 'order-id': number; readonly fields: readonly SourcedField[] }[];
  readonly 'default-sort-order-id': number;
  readonly properties: Readonly<Record<string, string>>;
  readonly 'current-snapshot-id'?: bigint;
  readonly snapshots: readonly Snapshot[];
  readonly refs: Readonly<Record<string, Ref>>;
  readonly 'snapshot-log': readonly { readonly 'snapshot-id': bigint; readonly 'timestamp-ms': number }[];
  readonly 'metadata-log': readonly { readonly 'metadata-file': string; readonly 'timestamp-ms': number }[];
  readonly statistics?: readonly { readonly 'snapshot-id': bigint }[];
  readonly 'partition-statistics'?: readonly { readonly 'snapshot-id': bigint }[];
}

export interface PartitionSpec {
  readonly 'spec-id': number;
  readonly fields: readonly PartitionField[];
}

interface SourcedField {
  readonly 'source-id': number;
  readonly transform: string;
}

export interface PartitionField extends SourcedField {
  readonly 'field-id': number;
  readonly name: string;
}

export interface Snapshot {
  readonly 'snapshot-id': bigint;
  readonly 'parent-snapshot-id'?: bigint;
  /** Absent in format version 1. */
  readonly 'sequence-number'?: number;
  readonly 'timestamp-ms': number;
  readonly 'manifest-list'?: string;
  /** In place of a manifest list, in the oldest tables. */
  readonly manifests?: readonly string[];
  readonly summary?: Readonly<Record<string, string>>;
  readonly 'schema-id'?: number;
}

/** A branch or a tag. */
export interface Ref {
  readonly 'snapshot-id': bigint;
  readonly type: 'branch' | 'tag';
  readonly 'min-snapshots-to-keep'?: number;
  readonly 'max-snapshot-age-ms'?: number;
}

/** What format version 1 may have in place of the lists of schemas and specs. */
interface StoredMetadata extends Partial<Metadata> {
  readonly schema?: Schema;
  readonly 'partition-spec'?: readonly PartitionField[];
}

export const FIRST_PARTITION_ID = 1000;

/** Refuses what fanjoin cannot read, and fills in all that a writer may leave out. */
export function normalizeMetadata(value: unknown, place: string): Metadata {
  const present = Object.entries(value ?? {}).filter(([, member]) => member !== null);
  const { schema, 'partition-spec': onlySpec = [], ...stored } = Object.fromEntries(present) as StoredMetadata;
  const version = stored['format-version'];
  if (typeof version !== 'number' || typeof stored.location !== 'string') {
    throw damaged(place, 'it has no format-version or no location');
  }
  if (version !== 1 && version !== 2) throw unsupported(place, `Iceberg format version ${version}`);
  const schemas = (stored.schemas ?? (schema ? [schema] : [])).map((one) => ({
    ...one,
    'schema-id': one['schema-id'] ?? 0,
  }));
  const specs = (stored['partition-specs'] ?? [{ 'spec-id': 0, fields: onlySpec }]).map(withFieldIds);
  const current = stored['current-snapshot-id'];
  const metadata: Metadata = {
    'table-uuid': '',
    'last-sequence-number': 0,
    'last-updated-ms': 0,
    'last-column-id': 0,
    'current-schema-id': schema?.['schema-id'] ?? 0,
    'default-spec-id': 0,
    'last-partition-id': lastPartitionId(specs),
    'sort-orders': [{ 'order-id': 0, fields: [] }],
    'default-sort-order-id': 0,
    properties: {},
    snapshots: [],
    refs: {},
    'snapshot-log': [],
    'metadata-log': [],
    ...stored,
    'format-version': version,
    location: stored.location.replace(/\/+$/, ''),
    schemas,
    'partition-specs': specs,
    'current-snapshot-id': current === -1n ? undefined : current,
  };
  check(metadata, place);
  return metadata;
}

function withFieldIds(spec: PartitionSpec): PartitionSpec {
  const fields = (spec.fields ?? []).map((field, position) => ({
    ...field,
    'field-id': field['field-id'] ?? FIRST_PARTITION_ID + position,
  }));
  return { ...spec, fields };
}

function check(metadata: Metadata, place: string): void {
  if (!currentSchema(metadata)) throw damaged(place, 'its current schema is missing');
  if (metadata['current-snapshot-id'] !== undefined && !currentSnapshot(metadata)) {
    throw damaged(place, 'its current snapshot is missing');
  }
  if (metadata.properties['encryption.key-id']) throw unsupported(place, 'Iceberg encryption');
  for (const { name, type } of metadata.schemas.flatMap(allFields)) {
    if (typeof type !== 'string' || primitiveSqlType(type)) continue;
    throw unsupported(place, `the Iceberg type ${type}, in ${name}`);
  }
}

export function lastPartitionId(specs: readonly PartitionSpec[]): number {
  return Math.max(FIRST_PARTITION_ID - 1, ...specs.flatMap(({ fields }) => fields.map((field) => field['field-id'])));
}

export function currentSchema(metadata: Metadata): Schema {
  return metadata.schemas.find((schema) => schema['schema-id'] === metadata['current-schema-id']) as Schema;
}

export function currentSnapshot(metadata: Metadata): Snapshot | undefined {
  return snapshotWithId(metadata, metadata['current-snapshot-id']);
}

export function snapshotWithId({ snapshots }: Metadata, id: bigint | undefined): Snapshot | undefined {
  return snapshots.find((snapshot) => snapshot['snapshot-id'] === id);
}

export function specWithId(metadata: Metadata, id = metadata['default-spec-id']): PartitionSpec {
  const spec = metadata['partition-specs'].find((one) => one['spec-id'] === id);
  if (!spec) throw damaged(metadata.location, `its partition spec ${id} is missing`);
  return spec;
}

/** The current schema, or else the last, that has a field. Deletes and old partitions may name one that was dropped. */
export function schemaWithField(metadata: Metadata, id: number): { schema: Schema; field: Field } {
  for (const schema of [currentSchema(metadata), ...metadata.schemas.toReversed()]) {
    const field = allFields(schema).find((one) => one.id === id);
    if (field) return { schema, field };
  }
  throw damaged(metadata.location, `no schema has the field ${id}`);
}
