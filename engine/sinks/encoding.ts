import { identifier, literal, replaceTypes } from '../duckdb/sql-text.ts';
import type { Column } from '../model/column.ts';
import type { OutputFormat } from '../model/job.ts';
import { delimitedFields } from './delimited.ts';

/** DuckDB's Parquet writer would round these, or drop their microseconds or their offset. */
const PARQUET_STAND_INS: Readonly<Record<string, string>> = {
  HUGEINT: 'DECIMAL(38,0)',
  UHUGEINT: 'DECIMAL(38,0)',
  INTERVAL: 'VARCHAR',
  'TIME WITH TIME ZONE': 'VARCHAR',
};

const LOSSY_TYPES = new RegExp(Object.keys(PARQUET_STAND_INS).join('|'));

const JSON_TOKEN = String.raw`(?s)"(?:[^"\\]|\\.)*"|NaN|-?Infinity|.`;

/** Later repeats of a name, in any letter case, become `name_1`, `name_2` and so on, as in DuckDB's own files. */
export function uniqueNames(columns: readonly Column[]): Column[] {
  const taken = new Set<string>();
  return columns.map(({ name, type }) => {
    let unique = name;
    for (let repeat = 1; taken.has(unique.toLowerCase()); repeat++) unique = `${name}_${repeat}`;
    taken.add(unique.toLowerCase());
    return { name: unique, type };
  });
}

/**
 * The rows of a query, whose columns are these by position, in the form that keeps their values in this format. A file
 * that `standsAlone` has no manifest.
 */
export function encodeFor(
  format: OutputFormat,
  query: string,
  columns: readonly Column[],
  standsAlone = false,
): string {
  const named = uniqueNames(columns);
  const values =
    format === 'csv' || format === 'tsv'
      ? delimitedFields(named, format === 'csv' ? ',' : '\t', standsAlone)
      : named.map((column) => `${encodeValue(format, column)} AS ${identifier(column.name)}`);
  return `SELECT ${values.join(', ')} FROM (${query}) AS result(${named.map(({ name }) => identifier(name)).join(', ')})`;
}

function encodeValue(format: OutputFormat, { name, type }: Column): string {
  const value = `result.${identifier(name)}`;
  if (format === 'parquet') {
    const stored = replaceTypes(type, LOSSY_TYPES, (lossy) => PARQUET_STAND_INS[lossy] ?? lossy);
    return stored === type ? value : `CAST(${value} AS ${stored})`;
  }
  return format.startsWith('json') && /DOUBLE|FLOAT/.test(type) ? quotingNonFinite(value) : value;
}

/** DuckDB writes NaN and Infinity bare, which is not JSON. They become strings, at any depth. */
function quotingNonFinite(value: string): string {
  const tokens = `regexp_extract_all(to_json(${value}), ${literal(JSON_TOKEN)})`;
  const quoted = `list_transform(${tokens}, lambda t: if(t IN ('NaN', 'Infinity', '-Infinity'), '"' || t || '"', t))`;
  const isSuspect = `regexp_matches(to_json(${value}), 'NaN|Infinity')`;
  return `CASE WHEN ${isSuspect} THEN array_to_string(${quoted}, '')::JSON ELSE to_json(${value}) END`;
}

/** What goes between the brackets of `COPY … TO file (…)`. Only delimited text has a header. */
export function copyOptions(format: Exclude<OutputFormat, 'xlsx'>, header: boolean): string {
  return {
    csv: `FORMAT csv, QUOTE '', ESCAPE '', HEADER ${header}`,
    tsv: `FORMAT csv, QUOTE '', ESCAPE '', DELIMITER '\t', HEADER ${header}`,
    jsonl: 'FORMAT json',
    json: 'FORMAT json, ARRAY true',
    parquet: 'FORMAT parquet',
  }[format];
}
