import type { Type } from 'avsc';
import { type Header, readBlocks, readHeader } from '../formats/avro/container.ts';
import { avroType } from '../formats/avro/types.ts';
import type { Store } from '../store/store.ts';
import {
  type AvroField,
  type ContentFile,
  DATA,
  DELETED,
  MANIFEST_LIST,
  type ManifestFile,
  type Metrics,
  manifestSchema,
} from './manifest-schemas.ts';
import type { Snapshot } from './metadata.ts';
import { damaged, unsupported } from './refusals.ts';
import { type IcebergTable, readWhole, resolve } from './table.ts';
import { type PartitionValues, partitioningOf } from './transforms.ts';
import { fromBytes, type Value } from './values.ts';

/** A file in a manifest, with all that it inherits from the manifest list filled in. */
export interface Entry {
  readonly status: number;
  /** The snapshot that added the file, or that removed it. */
  readonly snapshotId: bigint;
  /** When its rows were committed, which decides the deletes that apply. */
  readonly sequence: bigint;
  readonly fileSequence: bigint | null;
  readonly specId: number;
  readonly partition: PartitionValues;
  readonly file: ContentFile;
}

interface StoredEntry {
  readonly status: number;
  readonly snapshot_id?: bigint | null;
  readonly sequence_number?: bigint | null;
  readonly file_sequence_number?: bigint | null;
  readonly data_file: Omit<ContentFile, 'content'> & { readonly partition: Readonly<Record<string, unknown>> };
}

export const MANIFESTS_AT_ONCE = 16;

/** Writers disagree about the names of fields, and agree about their ids. */
const FIELD_NAMES = new Map(avroFields([MANIFEST_LIST, manifestSchema([])]).map((one) => [one['field-id'], one.name]));

/** By the schema's text. Compiling one takes longer than reading a small manifest. */
const compiled = new Map<string, Type>();

export async function readManifestList(
  table: IcebergTable,
  snapshot: Snapshot | undefined,
  store: Store,
): Promise<ManifestFile[]> {
  if (!snapshot) return [];
  const list = snapshot['manifest-list'];
  if (!list && !snapshot.manifests) throw damaged(table.folder, 'a snapshot has no manifest list');
  const stored = list
    ? (await readAvro<Partial<ManifestFile>>(resolve(table, list), store)).records
    : (snapshot.manifests ?? []).map((manifest_path) => ({ manifest_path }));
  const ofVersion1 = { content: DATA, sequence_number: 0n, min_sequence_number: 0n };
  return stored.map((manifest) => ({ ...ofVersion1, ...manifest }) as ManifestFile);
}

/** Every entry, those of removed files too. */
export async function readEntries(table: IcebergTable, manifest: ManifestFile, store: Store): Promise<Entry[]> {
  const path = resolve(table, manifest.manifest_path);
  if (manifest.key_metadata) throw unsupported(path, 'Iceberg encryption');
  const { header, records } = await readAvro<StoredEntry>(path, store);
  const listed = (manifest.added_files_count ?? 0) + (manifest.existing_files_count ?? 0);
  // An Avro file that is cut between two blocks looks whole.
  if (records.length < listed) throw damaged(path, `it names ${records.length} files in place of ${listed}`);
  const specId = manifest.partition_spec_id ?? Number(header.metadata['partition-spec-id'] ?? 0);
  const partitioning = partitioningOf(table.metadata, specId);
  return records.map(({ status, data_file: { partition, ...file }, ...stored }) => {
    const inOrder = Object.values(partition);
    const inherits = stored.sequence_number === null || stored.sequence_number === undefined;
    return {
      status,
      snapshotId: stored.snapshot_id ?? manifest.added_snapshot_id,
      sequence: stored.sequence_number ?? manifest.sequence_number,
      fileSequence: stored.file_sequence_number ?? (inherits ? manifest.sequence_number : null),
      specId,
      partition: partitioning.map(({ type, 'field-id': id }, position) =>
        fromAvro(type, `field${id}` in partition ? partition[`field${id}`] : inOrder[position]),
      ),
      // pyiceberg has written field ids as longs.
      file: { content: DATA, ...file, equality_ids: file.equality_ids?.map(Number) ?? null },
    };
  });
}

export async function readLiveEntries(table: IcebergTable, manifest: ManifestFile, store: Store): Promise<Entry[]> {
  if (isSpent(manifest)) return [];
  return (await readEntries(table, manifest, store)).filter(({ status }) => status !== DELETED);
}

/** Whether it only records what a snapshot removed. */
export function isSpent(manifest: ManifestFile): boolean {
  return manifest.added_files_count === 0 && manifest.existing_files_count === 0;
}

export function metric<Metric>(metrics: Metrics<Metric> | undefined, id: number): Metric | undefined {
  return metrics?.find(({ key }) => key === id)?.value;
}

async function readAvro<Row>(path: string, store: Store): Promise<{ header: Header; records: Row[] }> {
  const file = await readWhole(path, store);
  const header = readHeader(file, path);
  const text = JSON.stringify(header.schema);
  const type = compiled.get(text) ?? avroType(withOurNames(header.schema));
  compiled.set(text, type);
  return { header, records: await readBlocks<Row>(file.subarray(header.bytes), header, type, path) };
}

function withOurNames(schema: unknown): unknown {
  const copy = structuredClone(schema);
  for (const field of avroFields(copy)) {
    const id = field['field-id'];
    Object.assign(field, { name: FIELD_NAMES.get(id) ?? `field${id}`, default: undefined });
  }
  return copy;
}

/** The fields that have ids, at any depth. */
function avroFields(schema: unknown): AvroField[] {
  if (typeof schema !== 'object' || schema === null) return [];
  const below = Object.values(schema).flatMap(avroFields);
  return 'field-id' in schema ? [schema as AvroField, ...below] : below;
}

function fromAvro(type: string, stored: unknown): Value | null {
  if (stored === null || stored === undefined) return null;
  if (Buffer.isBuffer(stored)) return fromBytes(type, stored);
  if (typeof stored === 'string') {
    return type === 'uuid' ? Buffer.from(stored.replaceAll('-', ''), 'hex') : Buffer.from(stored);
  }
  return typeof stored === 'number' && type !== 'float' && type !== 'double' ? BigInt(stored) : (stored as Value);
}
