import { containsType, identifier, replaceTypes } from '../duckdb/sql-text.ts';
import type { Column } from '../model/column.ts';

/** The fastest and smallest Parquet for data that is written once and read once. A large dictionary costs more than it saves. */
export const SHUFFLE_FORMAT =
  'FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, DICTIONARY_SIZE_LIMIT 1000, WRITE_BLOOM_FILTER false, PARQUET_VERSION v2';

/** Types that Parquet would change. A bare STRUCT is an empty one. */
const LOSSY_TYPES = /U?HUGEINT|INTERVAL|TIME WITH TIME ZONE|GEOMETRY|STRUCT/;

/** Columns are stored by position, so that any names, even repeated ones, survive. */
export function storedName(position: number): string {
  return `c${position}`;
}

/** A select list that makes the stored columns safe for Parquet. */
export function encodeColumns(columns: readonly Column[]): string {
  return columns
    .map(({ type }, position) => `${encode(storedName(position), type)} AS ${storedName(position)}`)
    .join(', ');
}

/** A select list that gives the stored columns their names and types back. */
export function decodeColumns(columns: readonly Column[]): string {
  return columns
    .map(({ name, type }, position) => `${decode(`piece.${storedName(position)}`, type)} AS ${identifier(name)}`)
    .join(', ');
}

function encode(value: string, type: string): string {
  // Every integer sum is a HUGEINT and nearly all are small, so only the rest pay for being text.
  if (type === 'HUGEINT') {
    const small = `TRY_CAST(${value} AS BIGINT)`;
    return `{small: ${small}, large: CASE WHEN ${small} IS NULL THEN ${value}::VARCHAR END}`;
  }
  // Parquet takes a VARIANT only as a whole column.
  if (containsType(type, /VARIANT/)) return `${value}::VARIANT`;
  const safeType = replaceTypes(type, LOSSY_TYPES, () => 'VARCHAR');
  return safeType === type ? value : `${value}::${safeType}`;
}

function decode(value: string, type: string): string {
  if (type === 'HUGEINT') return `coalesce(${value}.small::HUGEINT, ${value}.large::HUGEINT)`;
  return `${value}::${type}`;
}
