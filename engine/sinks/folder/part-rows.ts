import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Session } from '../../duckdb/session.ts';
import { containsType, emptyRelation, identifier, literal } from '../../duckdb/sql-text.ts';
import { FanjoinError } from '../../errors.ts';
import type { Column } from '../../model/column.ts';
import type { OutputFormat } from '../../model/job.ts';
import { MB } from '../../units.ts';
import type { Part } from '../parts.ts';
import type { SinkContext } from '../sink.ts';

const LONGEST_ROW = 64 * MB;
const JSON_TOKEN = String.raw`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*|[^"\d-]+`;

/** How some parts are written. `columns` are those in the files, without the partition columns. */
export interface PartShape {
  readonly format: OutputFormat;
  readonly columns: readonly Column[];
}

export interface PartSet extends PartShape {
  readonly parts: readonly Part[];
}

/** A part never changes, so a commit that goes round again need not read it again. */
const verdictsBySession = new WeakMap<Session, Map<string, boolean>>();

/** Those of the SQL conditions that are true of every row. It stops reading once none is left. */
export async function holdOfEveryRow(
  conditions: readonly string[],
  set: PartSet,
  context: SinkContext,
): Promise<Set<string>> {
  const verdicts = verdictsBySession.get(context.session) ?? new Map<string, boolean>();
  verdictsBySession.set(context.session, verdicts);
  // DuckDB refuses some casts whatever the values, such as between structs that share no field.
  const binds = (condition: string): Promise<boolean> =>
    context.session.describe(`SELECT ${condition} FROM (${emptyRelation(set.columns)})`).then(Boolean, () => false);
  let holding: string[] = [];
  for (const condition of conditions) if (await binds(condition)) holding.push(condition);
  for (const part of set.parts) {
    const keyOf = (condition: string): string => `${part.path}\n${condition}`;
    const unknown = holding.filter((condition) => !verdicts.has(keyOf(condition)));
    if (unknown.length > 0) {
      using rows = await rowsOfPart(part, set, context);
      const tests = unknown.map((condition) => `bool_and(${condition})`).join(', ');
      const [row] = await context.session.all<{ held: boolean[] }>(`SELECT [${tests}] AS held FROM (${rows.query})`);
      for (const [position, condition] of unknown.entries()) verdicts.set(keyOf(condition), !!row?.held[position]);
    }
    holding = holding.filter((condition) => verdicts.get(keyOf(condition)));
  }
  return new Set(holding);
}

/** Fetches a part that fanjoin wrote, and gives a query for its rows with the types that they had. */
export async function rowsOfPart(
  part: Part,
  { format, columns }: PartShape,
  { store, session }: SinkContext,
): Promise<{ readonly query: string } & Disposable> {
  const file = join(session.scratch, randomUUID());
  const isJson = format === 'json' || format === 'jsonl';
  const values = columns.map((column, at) => (isJson ? jsonValue(column, at) : `c${at}`));
  const typed = columns.map(({ name, type }, at) => `CAST(${values[at]} AS ${type}) AS ${identifier(name)}`);
  const rows = isJson ? jsonRows(file, format, columns) : tabularRows(file, format, columns);
  await store.write(file, { concat: [part.path] });
  return { query: `SELECT ${typed.join(', ')} FROM ${rows}`, [Symbol.dispose]: () => rmSync(file, { force: true }) };
}

function tabularRows(file: string, format: OutputFormat, columns: readonly Column[]): string {
  const names = columns.map((_, at) => `c${at}`);
  if (format === 'parquet') return `read_parquet(${literal(file)}, hive_partitioning = false) AS part(${names})`;
  return `read_csv(${literal(file)}, columns = {${names.map((name) => `${name}: 'VARCHAR'`)}}, auto_detect = false,
    header = true, delim = ${literal(format === 'csv' ? ',' : '\t')}, quote = '"', escape = '"', new_line = '\\n',
    allow_quoted_nulls = false, max_line_size = ${LONGEST_ROW}, hive_partitioning = false)`;
}

/** DuckDB's JSON parser rounds long numbers, so each row is also given with its numbers as strings. */
function jsonRows(file: string, format: OutputFormat, columns: readonly Column[]): string {
  const pointers = `[${columns.map(({ name }) => literal(`/${name.replaceAll('~', '~0').replaceAll('/', '~1')}`))}]`;
  const tokens = `regexp_extract_all(json, ${literal(JSON_TOKEN)})`;
  const quoted = `list_transform(${tokens}, lambda t: if(regexp_matches(t, '^-?\\d'), '"' || t || '"', t))`;
  return `(
    SELECT json_extract(json, ${pointers}) AS plain, json_extract(array_to_string(${quoted}, ''), ${pointers}) AS exact
    FROM read_json_objects(${literal(file)}, format = '${format === 'json' ? 'array' : 'newline_delimited'}',
      maximum_object_size = ${LONGEST_ROW}, hive_partitioning = false))`;
}

function jsonValue({ name, type }: Column, at: number): string {
  const isLong = /DECIMAL|HUGEINT|BIGNUM/.test(type);
  const isFreeForm = containsType(type, /JSON|VARIANT/);
  if (isLong && isFreeForm) {
    throw new FanjoinError('job', `The column ${name}, a ${type}, cannot be rewritten exactly in JSON. Use Parquet.`);
  }
  const value = `nullif(${isLong ? 'exact' : 'plain'}[${at + 1}], 'null'::JSON)`;
  return isFreeForm || /^(STRUCT|TUPLE|MAP|UNION)\(|\]$/.test(type) ? value : `(${value} ->> '$')`;
}
