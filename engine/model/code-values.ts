import { inspect } from 'node:util';
import type { Column } from './column.ts';

export const COLUMN_TYPES = 'VARCHAR, BOOLEAN, INTEGER, BIGINT, HUGEINT, DOUBLE, DECIMAL(18,2), DATE, TIMESTAMP';

/** The types whose vectors JavaScript reads and writes. Every other travels as text. */
export type VectorType = 'VARCHAR' | 'BOOLEAN' | 'INTEGER' | 'BIGINT' | 'DOUBLE';

/** Each type that steps know, and the SQL types whose every value it holds. */
const HOLDS = Object.entries({
  BOOLEAN: /^BOOLEAN$/,
  INTEGER: /^(U?TINYINT|U?SMALLINT|INTEGER)$/,
  BIGINT: /^(UINTEGER|BIGINT)$/,
  HUGEINT: /^(UBIGINT|U?HUGEINT)$/,
  DOUBLE: /^(FLOAT|DOUBLE)$/,
  DATE: /^DATE$/,
  TIMESTAMP: /^TIMESTAMP(_S|_MS| WITH TIME ZONE)?$/,
});

const MAX_DECIMAL_DIGITS = 38;

export function decimalOf(type: string): { width: number; scale: number } | undefined {
  const [, width = 0, scale = 0] = /^DECIMAL\((\d+),(\d+)\)$/.exec(type)?.map(Number) ?? [];
  return width > 0 && width <= MAX_DECIMAL_DIGITS && scale <= width ? { width, scale } : undefined;
}

/** The type under which a step sees a column of this SQL type. */
export function columnType(sqlType: string): string {
  return decimalOf(sqlType) ? sqlType : (HOLDS.find(([, holds]) => holds.test(sqlType))?.[0] ?? 'VARCHAR');
}

/** SQL that brings a value to a step's type. Lists and structs become JSON text. */
export function convertSql(value: string, from: string, to: string): string {
  return /^(STRUCT|TUPLE|MAP)\(|\]$/.test(from) ? `to_json(${value})::VARCHAR` : `${value}::${to}`;
}

export function vectorType(type: string): VectorType {
  return type === 'BOOLEAN' || type === 'INTEGER' || type === 'BIGINT' || type === 'DOUBLE' ? type : 'VARCHAR';
}

/** SQL for a value as its vector type. Timestamps have one width, so that code can compare them as text. */
export function vectorSql(value: string, type: string): string {
  return type === 'TIMESTAMP' ? `strftime(${value}, '%Y-%m-%dT%H:%M:%S.%fZ')` : `${value}::${vectorType(type)}`;
}

/** What `typeof` says of a value of this type. */
export function javaScriptType(type: string): string {
  if (type === 'INTEGER' || type === 'DOUBLE') return 'number';
  if (type === 'BIGINT' || type === 'HUGEINT') return 'bigint';
  return type === 'BOOLEAN' ? 'boolean' : 'string';
}

export function positionOf(columns: readonly Column[], name: string): number {
  return columns.findIndex((column) => column.name === name);
}

/** A value as an error shows it. */
export function brief(value: unknown): string {
  return inspect(value, { breakLength: Number.POSITIVE_INFINITY, maxStringLength: 200, maxArrayLength: 10 });
}
