import { identifier, literal } from '../../duckdb/sql-text.ts';
import { FanjoinError, messageOf } from '../../errors.ts';
import { defaultText } from '../../iceberg/mapping.ts';
import { unsupported } from '../../iceberg/refusals.ts';
import {
  allFields,
  childrenOf,
  decimalOf,
  type Field,
  fixedLength,
  isPromotion,
  sqlType,
  withSqlNames,
} from '../../iceberg/schema.ts';
import type { Column } from '../../model/column.ts';
import { aOrAn, show } from '../../wording.ts';
import { icebergType } from './result-types.ts';

/** A column of the result, and SQL for it. */
export interface Given extends Column {
  readonly sql: string;
}

/** A value that a field cannot take. */
export interface Misfit {
  readonly id: number;
  /** Undefined for a NULL. */
  readonly value?: string;
}

const MISFIT = 'iceberg misfit';
const MAX_PRECISION = 38;
const LONG_DIGITS = 19;

/** SQL for what a field stores of the result. A value that it would change, or a NULL that it forbids, fails the query. */
export function storedSql(field: Field, given: Given | undefined): string {
  if ([field, ...allFields(field.type)].some(({ type }) => fixedLength(type) !== undefined)) {
    throw unsupported('The output', `the type fixed, in ${field.name}, for writing`);
  }
  if (!given) return missingSql(field);
  const cast = exactCast(field, given);
  const isLossy = cast.fits && `WHEN NOT (${cast.fits}) THEN error('${MISFIT} ${field.id} ' || ${given.sql}::VARCHAR)`;
  const hasNull = forbiddenNull(field, cast.value, 0);
  const cases = [isLossy, hasNull && `WHEN ${hasNull} THEN error('${MISFIT} ${field.id}')`].filter(Boolean);
  return cases.length > 0 ? `CASE ${cases.join(' ')} ELSE ${cast.value} END` : cast.value;
}

/** A cast to the field's type and, unless every value does, a condition that this one comes back the same. */
export function exactCast(field: Field, { name, type, sql }: Given): { value: string; fits?: string } {
  const stored = sqlType(field.type);
  const natural = icebergType(type, name);
  const holdsAll = sqlType(natural) === stored || isPromotion(natural, field.type);
  if (holdsAll && !/_NS\b|HUGEINT/.test(type)) return { value: `CAST(${sql} AS ${stored})` };
  const value = `TRY_CAST(${sql} AS ${stored})`;
  return { value, fits: `TRY_CAST(${value} AS ${type}) IS NOT DISTINCT FROM ${sql}` };
}

export function misfitIn(error: unknown): Misfit | undefined {
  const [, id, value] = new RegExp(`${MISFIT} (\\d+)(?: (.*))?`, 's').exec(messageOf(error)) ?? [];
  return id === undefined ? undefined : { id: Number(id), value };
}

/** The type that a field can take, with no file rewritten, to hold more of a column's values. */
export function widerType({ type }: Field, given: Column): string | undefined {
  const natural = icebergType(given.type, given.name);
  const [narrow, wide] = [decimalOf(type), decimalOf(natural)];
  if (!narrow) return type === 'int' ? 'long' : type === 'float' ? 'double' : undefined;
  const digits = wide ? wide.precision - wide.scale : LONG_DIGITS;
  const precision = Math.min(digits + narrow.scale, MAX_PRECISION);
  return precision > narrow.precision ? `decimal(${precision}, ${narrow.scale})` : undefined;
}

export function misfitError({ name, type }: Field, { value }: Misfit): FanjoinError {
  const reason =
    value === undefined
      ? 'the result has a NULL where the table requires a value.'
      : `${show(value)} is not ${aOrAn(sqlType(type))}, which is its type in the table.\nNothing is rounded or dropped to make it fit: cast it in the query.`;
  return new FanjoinError('data', `output, column ${name}: ${reason}`);
}

function missingSql(field: Field): string {
  const text = defaultText(field, 'write-default', 'The output');
  if (text === undefined && field.required) {
    throw new FanjoinError('job', `output: the table requires the column ${field.name}, which the result lacks.`);
  }
  return `CAST(${text === undefined ? 'NULL' : literal(text)} AS ${sqlType(field.type)})`;
}

/** A condition, or '' if the field requires nothing at any depth. */
function forbiddenNull({ type, required }: Field, value: string, depth: number): string {
  const item = `item${depth}`;
  const inside = withSqlNames(childrenOf(type)).map((child) => {
    if (typeof type !== 'string' && type.type === 'struct') {
      const ofMember = forbiddenNull(child, `(${value}).${identifier(child.name)}`, depth + 1);
      return ofMember && `(${value} IS NOT NULL AND (${ofMember}))`;
    }
    const ofItem = child.name === 'key' ? '' : forbiddenNull(child, item, depth + 1);
    const items = child.name === 'value' ? `map_values(${value})` : value;
    return ofItem && `len(list_filter(${items}, lambda ${item}: ${ofItem})) > 0`;
  });
  return [required ? `${value} IS NULL` : '', ...inside].filter(Boolean).join(' OR ');
}
