import type { Pinned } from '../model/object.ts';
import type { Deletes, MappedField, Overlay } from '../model/overlay.ts';
import { EQUALITY_DELETES } from './manifest-schemas.ts';
import type { Entry } from './manifests.ts';
import { type Metadata, schemaWithField } from './metadata.ts';
import { damaged, unsupported } from './refusals.ts';
import { childrenOf, type Field, pathTo, sqlType, withSqlNames } from './schema.ts';
import { type IcebergTable, resolve } from './table.ts';
import type { Partitioning } from './transforms.ts';
import { toText } from './values.ts';

/** An entry of the table's name mapping, which gives ids to the columns of files that were written without any. */
interface NamedField {
  readonly 'field-id'?: number;
  readonly names: readonly string[];
  readonly fields?: readonly NamedField[];
}

/** How the Parquet reader is to find these columns. */
export function mappedFields(metadata: Metadata, fields: readonly Field[]): MappedField[] {
  const mapping = metadata.properties['schema.name-mapping.default'];
  return mapped(fields, mapping === undefined ? undefined : JSON.parse(mapping), metadata.location);
}

function mapped(fields: readonly Field[], mapping: readonly NamedField[] | undefined, place: string): MappedField[] {
  return withSqlNames(fields).map((field) => {
    const { id, name, type } = field;
    const named = mapping?.find((one) => one['field-id'] === id);
    const initial = defaultText(field, 'initial-default', place);
    return {
      name,
      type: sqlType(type),
      id,
      ...(mapping && { storedAs: named?.names ?? [] }),
      ...(initial !== undefined && { initial }),
      ...(typeof type !== 'string' && { children: mapped(childrenOf(type), mapping && (named?.fields ?? []), place) }),
    };
  });
}

/** As text that casts to the field's type. */
export function defaultText(
  field: Field,
  kind: 'initial-default' | 'write-default',
  place: string,
): string | undefined {
  const value = field[kind];
  if (value === undefined || value === null) return undefined;
  if (typeof field.type !== 'string') throw unsupported(place, `a default for the nested column ${field.name}`);
  return sqlType(field.type) === 'BLOB' ? toText(field.type, Buffer.from(String(value), 'hex')) : String(value);
}

/** Iceberg never changes a file, so its path is version enough. */
export function pinned(table: IcebergTable, { file }: Entry): Pinned {
  const path = resolve(table, file.file_path);
  if (file.key_metadata) throw unsupported(path, 'Iceberg encryption');
  if (file.file_format.toUpperCase() !== 'PARQUET') {
    throw unsupported(`The Iceberg table ${table.folder}`, `${file.file_format.toUpperCase()} files, such as ${path}`);
  }
  return { path, bytes: Number(file.file_size_in_bytes), version: '' };
}

export function overlayOf(
  table: IcebergTable,
  data: Entry,
  partitioning: readonly Partitioning[],
  deletes: readonly Entry[],
): Overlay {
  const values = partitioning.flatMap(({ kind, type, 'source-id': id }, position) => {
    const value = data.partition[position] ?? null;
    return kind === 'identity' ? [[id, value === null ? null : toText(type, value)] as const] : [];
  });
  // In an order of their own, so that a task keeps its id when manifests are rewritten.
  const inOrder = deletes.toSorted((a, b) => (a.file.file_path < b.file.file_path ? -1 : 1));
  return {
    ...(values.length > 0 && { values: Object.fromEntries(values) }),
    ...(deletes.length > 0 && { deletes: inOrder.map((entry) => deletesOf(table, entry, data)) }),
  };
}

function deletesOf(table: IcebergTable, deletes: Entry, data: Entry): Deletes {
  const file = pinned(table, deletes);
  if (deletes.file.content !== EQUALITY_DELETES) return { kind: 'positions', file, spelled: data.file.file_path };
  const ids = deletes.file.equality_ids ?? [];
  if (ids.length === 0) throw damaged(table.folder, `the equality deletes in ${file.path} name no columns`);
  return {
    kind: 'equality',
    file,
    fields: mappedFields(
      table.metadata,
      ids.map((id) => columnAround(table, id)),
    ),
  };
}

/** The column that holds a field, with nothing else in it. */
function columnAround({ metadata, folder }: IcebergTable, id: number): Field {
  const path = pathTo(id, schemaWithField(metadata, id).schema);
  if (!path) throw damaged(folder, `rows are deleted by the field ${id}, which is in a list or a map`);
  return path.reduceRight((inner, outer) => ({ ...outer, type: { type: 'struct', fields: [inner] } }));
}
