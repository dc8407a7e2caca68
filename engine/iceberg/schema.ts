import { identifier } from '../duckdb/sql-text.ts';
import { unusedName } from '../formats/column-names.ts';

/** A primitive is its name, such as `long` or `decimal(9, 2)`. */
export type IcebergType = string | StructType | ListType | MapType;

export interface StructType {
  readonly type: 'struct';
  readonly fields: readonly Field[];
}

interface ListType {
  readonly type: 'list';
  readonly 'element-id': number;
  readonly element: IcebergType;
  readonly 'element-required': boolean;
}

interface MapType {
  readonly type: 'map';
  readonly 'key-id': number;
  readonly key: IcebergType;
  readonly 'value-id': number;
  readonly value: IcebergType;
  readonly 'value-required': boolean;
}

/** Files know a field by its id, which outlasts any change of its name, position or width. */
export interface Field {
  readonly id: number;
  readonly name: string;
  readonly type: IcebergType;
  readonly required: boolean;
  readonly doc?: string;
  readonly 'initial-default'?: unknown;
  readonly 'write-default'?: unknown;
}

export interface Schema extends StructType {
  readonly 'schema-id': number;
  readonly 'identifier-field-ids'?: readonly number[];
}

export const SQL_TYPES: ReadonlyMap<string, string> = new Map([
  ['boolean', 'BOOLEAN'],
  ['int', 'INTEGER'],
  ['long', 'BIGINT'],
  ['float', 'FLOAT'],
  ['double', 'DOUBLE'],
  ['date', 'DATE'],
  ['time', 'TIME'],
  ['timestamp', 'TIMESTAMP'],
  ['timestamptz', 'TIMESTAMP WITH TIME ZONE'],
  ['string', 'VARCHAR'],
  ['uuid', 'UUID'],
  ['binary', 'BLOB'],
]);

export function decimalOf(type: IcebergType): { precision: number; scale: number } | undefined {
  const match = typeof type === 'string' && /^decimal\(\s*(\d+)\s*,\s*(\d+)\s*\)$/.exec(type);
  return match ? { precision: Number(match[1]), scale: Number(match[2]) } : undefined;
}

export function fixedLength(type: IcebergType): number | undefined {
  const match = typeof type === 'string' && /^fixed\[\s*(\d+)\s*\]$/.exec(type);
  return match ? Number(match[1]) : undefined;
}

/** Undefined for one that is not in format version 2. */
export function primitiveSqlType(type: string): string | undefined {
  const decimal = decimalOf(type);
  if (decimal) return `DECIMAL(${decimal.precision},${decimal.scale})`;
  return fixedLength(type) === undefined ? SQL_TYPES.get(type) : 'BLOB';
}

export function sqlType(type: IcebergType): string {
  if (typeof type === 'string') return primitiveSqlType(type) as string;
  if (type.type === 'list') return `${sqlType(type.element)}[]`;
  if (type.type === 'map') return `MAP(${sqlType(type.key)}, ${sqlType(type.value)})`;
  const members = withSqlNames(type.fields).map((field) => `${identifier(field.name)} ${sqlType(field.type)}`);
  return `STRUCT(${members.join(', ')})`;
}

/** Iceberg tells `id` from `ID` and SQL does not, so the later of such names gets a number. */
export function withSqlNames(fields: readonly Field[]): Field[] {
  const taken = new Set<string>();
  return fields.map((field) => {
    const name = unusedName(field.name, (candidate) => taken.has(candidate.toLowerCase()));
    taken.add(name.toLowerCase());
    return { ...field, name };
  });
}

/** A struct's members, a list's element, or a map's key and value. */
export function childrenOf(type: IcebergType): readonly Field[] {
  if (typeof type === 'string') return [];
  if (type.type === 'struct') return type.fields;
  if (type.type === 'list') {
    return [{ id: type['element-id'], name: 'element', type: type.element, required: type['element-required'] }];
  }
  return [
    { id: type['key-id'], name: 'key', type: type.key, required: true },
    { id: type['value-id'], name: 'value', type: type.value, required: type['value-required'] },
  ];
}

/** The fields at every depth. */
export function allFields(type: IcebergType): Field[] {
  return childrenOf(type).flatMap((field) => [field, ...allFields(field.type)]);
}

/** The fields from a column down to the one with this id, through structs alone. */
export function pathTo(id: number, type: IcebergType): Field[] | undefined {
  if (typeof type === 'string' || type.type !== 'struct') return undefined;
  for (const field of withSqlNames(type.fields)) {
    const below = field.id === id ? [] : pathTo(id, field.type);
    if (below) return [field, ...below];
  }
}

/** Whether a table may change a field from one type to the other without rewriting its files. */
export function isPromotion(from: IcebergType, to: IcebergType): boolean {
  const [narrow, wide] = [decimalOf(from), decimalOf(to)];
  if (narrow && wide) return narrow.scale === wide.scale && narrow.precision < wide.precision;
  return (from === 'int' && to === 'long') || (from === 'float' && to === 'double');
}
