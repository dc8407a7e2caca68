import { identifier } from '../../duckdb/sql-text.ts';
import { FanjoinError } from '../../errors.ts';
import { DATA, type Metrics } from '../../iceberg/manifest-schemas.ts';
import type { NewFile } from '../../iceberg/next-snapshot.ts';
import type { Field } from '../../iceberg/schema.ts';
import type { Partitioning } from '../../iceberg/transforms.ts';
import { fromText, type Value } from '../../iceberg/values.ts';
import { boundBytes } from '../../iceberg/write-manifests.ts';
import type { Part } from '../parts.ts';

/** What the task that wrote a data file knows of it. */
export interface FileFacts {
  /** As text, for each field of the spec. */
  readonly partition: readonly (string | null)[];
  readonly columns: readonly ColumnFacts[];
  /** By field id, the types that a value needed in place of the table's. */
  readonly widened?: Readonly<Record<number, string>>;
}

interface ColumnFacts {
  readonly id: number;
  readonly bytes: number;
  readonly nulls?: number;
  readonly nans?: number;
  /** In Iceberg's own form, as base64. */
  readonly lower?: string;
  readonly upper?: string;
}

/** A MAP, as DuckDB gives it. */
type Entries<Item> = readonly { readonly key: string; readonly value: Item }[];

export type ReturnedStatistics = Entries<Entries<string>>;

/** From what `COPY … (RETURN_STATS)` says of a file. Nested columns get none. */
export function columnFacts(fields: readonly Field[], returned: ReturnedStatistics): ColumnFacts[] {
  const byName = new Map(returned.map(({ key, value }) => [key, value]));
  return fields.flatMap(({ id, name, type }) => {
    const found = new Map(byName.get(identifier(name))?.map(({ key, value }) => [key, value]));
    if (typeof type !== 'string' || found.size === 0) return [];
    const count = (key: string): number | undefined => (found.has(key) ? Number(found.get(key)) : undefined);
    const bound = (key: string, end: 'lower' | 'upper'): string | undefined => {
      const text = found.get(`${key}_is_exact`) === 'true' ? found.get(key) : undefined;
      const value = text === undefined ? undefined : storable(name, type, text);
      return value === undefined || Number.isNaN(value) ? undefined : boundBytes(type, value, end).toString('base64');
    };
    const bounds = { lower: bound('min', 'lower'), upper: bound('max', 'upper') };
    return {
      id,
      bytes: count('column_size_bytes') ?? 0,
      nulls: count('null_count'),
      nans: count('nan_count'),
      ...bounds,
    };
  });
}

export function factsOf(part: Pick<Part, 'facts'>): FileFacts {
  return part.facts as FileFacts;
}

export function newFile(
  part: Pick<Part, 'facts' | 'rows' | 'bytes'>,
  location: string,
  specId: number,
  partitioning: readonly Partitioning[],
): NewFile {
  const { partition, columns } = factsOf(part);
  const metrics = <Fact, Metric>(factOf: (column: ColumnFacts) => Fact | undefined, encode: (fact: Fact) => Metric) =>
    columns.flatMap((column) => {
      const fact = factOf(column);
      return fact === undefined ? [] : { key: column.id, value: encode(fact) };
    }) satisfies Metrics<Metric>;
  const decode = (base64: string): Buffer => Buffer.from(base64, 'base64');
  return {
    specId,
    partition: partitioning.map(({ name, type }, position) => {
      const text = partition[position] ?? null;
      return text === null ? null : storable(name, type, text);
    }),
    file: {
      content: DATA,
      file_path: location,
      file_format: 'PARQUET',
      record_count: BigInt(part.rows),
      file_size_in_bytes: BigInt(part.bytes),
      column_sizes: metrics(({ bytes }) => bytes, BigInt),
      value_counts: metrics(() => part.rows, BigInt),
      null_value_counts: metrics(({ nulls }) => nulls, BigInt),
      nan_value_counts: metrics(({ nans }) => nans, BigInt),
      lower_bounds: metrics(({ lower }) => lower, decode),
      upper_bounds: metrics(({ upper }) => upper, decode),
    },
  };
}

function storable(column: string, type: string, text: string): Value {
  const value = fromText(type, text);
  if (value !== undefined) return value;
  throw new FanjoinError('data', `output, column ${column}: Iceberg has no ${type} for ${text}. Make it NULL.`);
}
