import { type Metadata, type PartitionField, schemaWithField, specWithId } from './metadata.ts';
import { murmur3 } from './murmur3.ts';
import { decimalOf } from './schema.ts';
import { DAY_MICROS, daysOf, HOUR_MICROS, toBytes, type Value } from './values.ts';

/** A field of a partition spec, with its types. */
export interface Partitioning extends PartitionField {
  /** The transform's name, without its `[width]`. */
  readonly kind: string;
  readonly width: number;
  readonly sourceType: string;
  readonly type: string;
}

/** A file's value for each field of its spec. */
export type PartitionValues = readonly (Value | null)[];

/** No value is outside it. An end that is not known is left out. */
export interface Range {
  readonly min?: Value;
  readonly max?: Value;
}

export const TIME_TRANSFORMS = ['year', 'month', 'day', 'hour'];

export function partitioningOf(metadata: Metadata, specId?: number): Partitioning[] {
  return specWithId(metadata, specId).fields.map((field) =>
    withTypes(field, schemaWithField(metadata, field['source-id']).field.type as string),
  );
}

export function withTypes(field: PartitionField, sourceType: string): Partitioning {
  const [, kind = field.transform, width = 0] = /^(\w+)\[(\d+)\]$/.exec(field.transform) ?? [];
  const counts = kind === 'bucket' || TIME_TRANSFORMS.includes(kind);
  const type = kind === 'day' ? 'date' : counts ? 'int' : sourceType;
  return { ...field, kind, width: Number(width), sourceType, type };
}

/** Equal for the files of one partition. */
export function partitionKey(specId: number, values: PartitionValues): string {
  const texts = values.map((value) => {
    if (Buffer.isBuffer(value)) return `x${value.toString('hex')}`;
    return Object.is(value, -0) ? '-0' : String(value);
  });
  return [specId, ...texts].join('/');
}

export function bucketOf(value: Value, sourceType: string, buckets: number): number {
  // Integers, dates and times all hash as longs, so that widening a column moves no row.
  const hashedAs = typeof value === 'bigint' && !decimalOf(sourceType) ? 'long' : sourceType;
  return (murmur3(toBytes(hashedAs, value)) & 0x7fffffff) % buckets;
}

/** What the source column can hold where the partition's values are within a range. */
export function sourceRange(field: Partitioning, { min, max }: Range): Range {
  const { kind, width } = field;
  if (kind === 'identity') return { min, max };
  if (kind === 'truncate') return { min, max: typeof max === 'bigint' ? max + BigInt(width - 1) : undefined };
  if (!TIME_TRANSFORMS.includes(kind)) return {};
  const after = max === undefined ? undefined : startOf(field, (max as bigint) + 1n);
  return {
    min: min === undefined ? undefined : startOf(field, min as bigint),
    max: after === undefined ? undefined : after - 1n,
  };
}

/** The first value of the source column in a year, month, day or hour that is counted from 1970. */
function startOf({ kind, sourceType }: Partitioning, count: bigint): bigint | undefined {
  if (kind === 'hour') return count * HOUR_MICROS;
  const days = kind === 'day' ? count : daysOf(1970, Number(count) * (kind === 'year' ? 12 : 1), 1);
  return days === undefined || sourceType === 'date' ? days : days * DAY_MICROS;
}
