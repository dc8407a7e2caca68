import { FanjoinError } from '../../errors.ts';
import { parseType } from '../../formats/values/type-names.ts';
import { decimalOf, type Field, type IcebergType, SQL_TYPES } from '../../iceberg/schema.ts';

/** For each SQL type that Iceberg lacks, the one that holds its values. */
const STAND_INS: readonly (readonly [RegExp, string])[] = [
  [/^(U?TINYINT|U?SMALLINT|"NULL")$/, 'int'],
  [/^UINTEGER$/, 'long'],
  [/^UBIGINT$/, 'decimal(20, 0)'],
  [/^U?HUGEINT$/, 'decimal(38, 0)'],
  [/^TIMESTAMP_N?M?S$/, 'timestamp'],
  [/^TIME_NS$/, 'time'],
  [/^(ENUM\(|(JSON|INTERVAL|TIME WITH TIME ZONE|BIT|BIGNUM)$)/, 'string'],
];

/** The Iceberg type for a column of the result. Its parts have no ids yet. */
export function icebergType(type: string, column: string): IcebergType {
  const rule = parseType(type.replace(/\[\d+\]$/, '[]'));
  if (rule.items) {
    return { type: 'list', 'element-id': 0, element: icebergType(rule.items.type, column), 'element-required': false };
  }
  if (rule.members) {
    return { type: 'struct', fields: rule.members.map(([name, member]) => newField(name, member.type, column)) };
  }
  if (type.startsWith('MAP(')) {
    const [key, value] = splitPair(type.slice('MAP('.length, -1)).map((part) => icebergType(part, column));
    return { type: 'map', 'key-id': 0, key: key ?? '', 'value-id': 0, value: value ?? '', 'value-required': false };
  }
  const decimal = decimalOf(type.toLowerCase());
  if (decimal) return `decimal(${decimal.precision}, ${decimal.scale})`;
  const primitive =
    [...SQL_TYPES].find(([, sql]) => sql === type)?.[0] ?? STAND_INS.find(([pattern]) => pattern.test(type))?.[1];
  if (primitive) return primitive;
  throw new FanjoinError('job', `output: Iceberg has no type for the ${type} in ${column}. Cast it to VARCHAR.`);
}

export function newField(name: string, type: string, column = name): Field {
  return { id: 0, name, required: false, type: icebergType(type, column) };
}

/** Numbers some new fields, the primitive ones first: a REST catalog creates a table with just those. */
export function withIds(fields: readonly Field[], nextId: () => number): Field[] {
  const ids = fields.map(({ type }) => (typeof type === 'string' ? nextId() : undefined));
  return fields.map((field, position) => ({
    ...field,
    id: ids[position] ?? nextId(),
    type: typeWithIds(field.type, nextId),
  }));
}

function typeWithIds(type: IcebergType, nextId: () => number): IcebergType {
  if (typeof type === 'string') return type;
  if (type.type === 'struct') return { ...type, fields: withIds(type.fields, nextId) };
  if (type.type === 'list') return { ...type, 'element-id': nextId(), element: typeWithIds(type.element, nextId) };
  const ids = { 'key-id': nextId(), 'value-id': nextId() };
  return { ...type, ...ids, key: typeWithIds(type.key, nextId), value: typeWithIds(type.value, nextId) };
}

/** At the comma that is outside all brackets and quotes. */
function splitPair(pair: string): string[] {
  let depth = 0;
  for (const { 0: token, index } of pair.matchAll(/"[^"]*"|'[^']*'|[(),]/g)) {
    if (token === ',' && depth === 0) return [pair.slice(0, index), pair.slice(index + 1).trim()];
    depth += Number(token === '(') - Number(token === ')');
  }
  return [pair];
}
