import { writeContainer } from '../formats/avro/container.ts';
import { sum } from '../units.ts';
import { jsonText } from './json.ts';
import {
  ADDED,
  avroName,
  DATA,
  DELETED,
  decimalBytes,
  EXISTING,
  type FieldSummary,
  MANIFEST_LIST,
  type ManifestFile,
  manifestSchema,
} from './manifest-schemas.ts';
import type { Entry } from './manifests.ts';
import { currentSchema, type Metadata, type Snapshot, specWithId } from './metadata.ts';
import { decimalOf } from './schema.ts';
import { partitioningOf } from './transforms.ts';
import { compareValues, toBytes, twosComplement, type Value } from './values.ts';

/** A manifest of some entries that share a spec and are all data or all deletes, and its line in the list. */
export function encodeManifest(
  metadata: Metadata,
  snapshot: Snapshot,
  location: string,
  entries: readonly Entry[],
): { bytes: Buffer; manifest: ManifestFile } {
  const { specId, file } = entries[0] as Entry;
  const partitioning = partitioningOf(metadata, specId);
  const records = entries.map((entry) => {
    const values = partitioning.map(({ name, type }, at) => [avroName(name), toAvro(type, entry.partition[at])]);
    return {
      status: entry.status,
      snapshot_id: entry.snapshotId,
      sequence_number: entry.status === ADDED ? null : entry.sequence,
      file_sequence_number: entry.status === ADDED ? null : entry.fileSequence,
      data_file: { ...entry.file, partition: Object.fromEntries(values) },
    };
  });
  const bytes = writeContainer(manifestSchema(partitioning), records, {
    schema: jsonText(currentSchema(metadata)),
    'schema-id': String(metadata['current-schema-id']),
    'partition-spec': jsonText(specWithId(metadata, specId).fields),
    'partition-spec-id': String(specId),
    'format-version': '2',
    content: file.content === DATA ? 'data' : 'deletes',
  });
  const having = (status: number): Entry[] => entries.filter((entry) => entry.status === status);
  const rowsOf = (status: number): bigint => BigInt(sum(having(status), (entry) => Number(entry.file.record_count)));
  const sequence = BigInt(snapshot['sequence-number'] as number);
  const manifest: ManifestFile = {
    manifest_path: location,
    manifest_length: BigInt(bytes.length),
    partition_spec_id: specId,
    content: file.content === DATA ? DATA : 1,
    sequence_number: sequence,
    min_sequence_number: [sequence, ...having(EXISTING).map((entry) => entry.sequence)].sort(
      compareValues,
    )[0] as bigint,
    added_snapshot_id: snapshot['snapshot-id'],
    added_files_count: having(ADDED).length,
    existing_files_count: having(EXISTING).length,
    deleted_files_count: having(DELETED).length,
    added_rows_count: rowsOf(ADDED),
    existing_rows_count: rowsOf(EXISTING),
    deleted_rows_count: rowsOf(DELETED),
    partitions: partitioning.map(({ type }, at) =>
      summarize(
        type,
        entries.map(({ partition }) => partition[at] ?? null),
      ),
    ),
  };
  return { bytes, manifest };
}

export function encodeManifestList(snapshot: Snapshot, manifests: readonly ManifestFile[]): Buffer {
  return writeContainer(MANIFEST_LIST, manifests, {
    'snapshot-id': String(snapshot['snapshot-id']),
    'parent-snapshot-id': String(snapshot['parent-snapshot-id'] ?? null),
    'sequence-number': String(snapshot['sequence-number']),
    'format-version': '2',
  });
}

function summarize(type: string, values: readonly (Value | null)[]): FieldSummary {
  const ordered = values.filter((value): value is Value => value !== null && !Number.isNaN(value)).sort(compareValues);
  const [least, greatest] = [ordered[0], ordered.at(-1)];
  return {
    contains_null: values.includes(null),
    contains_nan: values.includes(Number.NaN),
    lower_bound: least === undefined ? null : boundBytes(type, least, 'lower'),
    upper_bound: greatest === undefined ? null : boundBytes(type, greatest, 'upper'),
  };
}

/** Iceberg puts -0.0 below 0.0, and SQL takes either for the other. */
export function boundBytes(type: string, value: Value, end: 'lower' | 'upper'): Buffer {
  const zero = end === 'lower' ? -0 : 0;
  return toBytes(type, value === 0 ? zero : value);
}

function toAvro(type: string, value: Value | null = null): unknown {
  if (value === null) return null;
  const decimal = decimalOf(type);
  if (decimal) return twosComplement(value as bigint, decimalBytes(decimal.precision));
  if (type === 'int' || type === 'date') return Number(value);
  return type === 'string' ? value.toString() : value;
}
