import { decimalOf, fixedLength } from './schema.ts';
import type { Partitioning } from './transforms.ts';

export const [DATA, POSITION_DELETES, EQUALITY_DELETES] = [0, 1, 2];
export const [EXISTING, ADDED, DELETED] = [0, 1, 2];

/** A line of a manifest list. */
export interface ManifestFile {
  readonly manifest_path: string;
  readonly manifest_length: bigint;
  readonly partition_spec_id: number;
  /** `DATA`, or 1 for deletes of either kind. */
  readonly content: number;
  readonly sequence_number: bigint;
  readonly min_sequence_number: bigint;
  readonly added_snapshot_id: bigint;
  readonly added_files_count: number | null;
  readonly existing_files_count: number | null;
  readonly deleted_files_count: number | null;
  readonly added_rows_count: bigint | null;
  readonly existing_rows_count: bigint | null;
  readonly deleted_rows_count: bigint | null;
  readonly partitions?: readonly FieldSummary[] | null;
  readonly key_metadata?: Buffer | null;
}

export interface FieldSummary {
  readonly contains_null: boolean;
  readonly contains_nan?: boolean | null;
  readonly lower_bound?: Buffer | null;
  readonly upper_bound?: Buffer | null;
}

/** By field id. */
export type Metrics<Metric> = readonly { readonly key: number; readonly value: Metric }[] | null;

/** A data file or a delete file, as a manifest describes it. */
export interface ContentFile {
  readonly content: number;
  readonly file_path: string;
  readonly file_format: string;
  readonly record_count: bigint;
  readonly file_size_in_bytes: bigint;
  readonly column_sizes?: Metrics<bigint>;
  readonly value_counts?: Metrics<bigint>;
  readonly null_value_counts?: Metrics<bigint>;
  readonly nan_value_counts?: Metrics<bigint>;
  readonly lower_bounds?: Metrics<Buffer>;
  readonly upper_bounds?: Metrics<Buffer>;
  readonly key_metadata?: Buffer | null;
  readonly equality_ids?: readonly number[] | null;
  readonly referenced_data_file?: string | null;
}

export interface AvroField {
  readonly name: string;
  readonly type: unknown;
  readonly 'field-id'?: number;
  readonly default?: null;
}

const required = (id: number, name: string, type: unknown): AvroField => ({ name, type, 'field-id': id });
const optional = (id: number, name: string, type: unknown): AvroField => ({
  ...required(id, name, ['null', type]),
  default: null,
});
const record = (name: string, ...fields: AvroField[]): object => ({ type: 'record', name, fields });
const list = (id: number, items: unknown): object => ({ type: 'array', items, 'element-id': id });

function metrics(id: number, name: string, keyId: number, type: string): AvroField {
  const items = record(`k${keyId}_v${keyId + 1}`, required(keyId, 'key', 'int'), required(keyId + 1, 'value', type));
  return optional(id, name, { type: 'array', logicalType: 'map', items });
}

const FIELD_SUMMARY = record(
  'r508',
  required(509, 'contains_null', 'boolean'),
  optional(518, 'contains_nan', 'boolean'),
  optional(510, 'lower_bound', 'bytes'),
  optional(511, 'upper_bound', 'bytes'),
);

export const MANIFEST_LIST = record(
  'manifest_file',
  required(500, 'manifest_path', 'string'),
  required(501, 'manifest_length', 'long'),
  required(502, 'partition_spec_id', 'int'),
  required(517, 'content', 'int'),
  required(515, 'sequence_number', 'long'),
  required(516, 'min_sequence_number', 'long'),
  required(503, 'added_snapshot_id', 'long'),
  required(504, 'added_files_count', 'int'),
  required(505, 'existing_files_count', 'int'),
  required(506, 'deleted_files_count', 'int'),
  required(512, 'added_rows_count', 'long'),
  required(513, 'existing_rows_count', 'long'),
  required(514, 'deleted_rows_count', 'long'),
  optional(507, 'partitions', list(508, FIELD_SUMMARY)),
  optional(519, 'key_metadata', 'bytes'),
);

export function manifestSchema(partitioning: readonly Partitioning[]): object {
  const partition = partitioning.map((field) =>
    optional(field['field-id'], avroName(field.name), avroTypeOf(field.type, field['field-id'])),
  );
  const dataFile = record(
    'r2',
    required(134, 'content', 'int'),
    required(100, 'file_path', 'string'),
    required(101, 'file_format', 'string'),
    required(102, 'partition', record('r102', ...partition)),
    required(103, 'record_count', 'long'),
    required(104, 'file_size_in_bytes', 'long'),
    metrics(108, 'column_sizes', 117, 'long'),
    metrics(109, 'value_counts', 119, 'long'),
    metrics(110, 'null_value_counts', 121, 'long'),
    metrics(137, 'nan_value_counts', 138, 'long'),
    metrics(125, 'lower_bounds', 126, 'bytes'),
    metrics(128, 'upper_bounds', 129, 'bytes'),
    optional(131, 'key_metadata', 'bytes'),
    optional(132, 'split_offsets', list(133, 'long')),
    optional(135, 'equality_ids', list(136, 'int')),
    optional(140, 'sort_order_id', 'int'),
    optional(143, 'referenced_data_file', 'string'),
  );
  return record(
    'manifest_entry',
    required(0, 'status', 'int'),
    optional(1, 'snapshot_id', 'long'),
    optional(3, 'sequence_number', 'long'),
    optional(4, 'file_sequence_number', 'long'),
    required(2, 'data_file', dataFile),
  );
}

/** A name that Avro allows, changed as Iceberg's own library changes it. */
export function avroName(name: string): string {
  const escaped = (character: string): string => `_x${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return name.replace(/\W/g, escaped).replace(/^\d/, '_$&');
}

export function decimalBytes(precision: number): number {
  return Math.ceil((precision * Math.log2(10) + 1) / 8);
}

function avroTypeOf(type: string, id: number): unknown {
  const fixed = (size: number): object => ({ type: 'fixed', name: `fixed_${id}`, size });
  const [decimal, length] = [decimalOf(type), fixedLength(type)];
  if (decimal) return { ...fixed(decimalBytes(decimal.precision)), logicalType: 'decimal', ...decimal };
  if (length !== undefined) return fixed(length);
  const annotated: Record<string, unknown> = {
    date: { type: 'int', logicalType: 'date' },
    time: { type: 'long', logicalType: 'time-micros' },
    timestamp: { type: 'long', logicalType: 'timestamp-micros', 'adjust-to-utc': false },
    timestamptz: { type: 'long', logicalType: 'timestamp-micros', 'adjust-to-utc': true },
    uuid: { ...fixed(16), logicalType: 'uuid' },
    binary: 'bytes',
  };
  return annotated[type] ?? type;
}
