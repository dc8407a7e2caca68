import { literal, literalList } from '../duckdb/sql-text.ts';
import { type Run, runsOf } from '../lists.ts';

/** A call of one of DuckDB's readers, and what to select from it. Files whose readers are equal share a call. */
export interface Reader {
  readonly call: string;
  readonly options: string;
  /** New names for the file's columns, so that none hides one of DuckDB's own, such as `file_index`. */
  readonly aliases?: readonly string[];
  readonly cells: readonly string[];
  readonly where?: string;
}

/** A local file that holds some of a scan's rows. */
export interface LocalFile {
  readonly file: string;
  readonly reader: Reader;
  readonly constants: readonly (string | null)[];
}

function groupsOf(parts: readonly LocalFile[]): Run<LocalFile>[] {
  return runsOf(parts, (a, b) => JSON.stringify(a.reader) === JSON.stringify(b.reader));
}

export function countGroups(parts: readonly LocalFile[]): number {
  return groupsOf(parts).length;
}

/** The parts' rows in order: their cells and then their constants, named `c0`, `c1` and so on. */
export function partsSql(parts: readonly LocalFile[]): string {
  return unionSql(groupsOf(parts).map(groupSql));
}

function groupSql(group: Run<LocalFile>): string {
  const { reader, constants } = group[0];
  const lookups = constants.map((_, index) => constantSql(group.map((part) => part.constants[index] ?? null)));
  const cells = [...reader.cells, ...lookups].map((cell, index) => `${cell} AS c${index}`);
  const options = [literalList(group.map(({ file }) => file)), 'hive_partitioning = false', reader.options];
  const aliases = reader.aliases?.length ? ` AS file(${reader.aliases.join(', ')})` : '';
  const from = `${reader.call}(${options.filter(Boolean).join(', ')})${aliases}`;
  return `SELECT ${cells.join(', ') || 'NULL AS c0'} FROM ${from} WHERE ${reader.where || 'true'}`;
}

/** Of one value for each file, that of the row's own. */
function constantSql(texts: readonly (string | null)[]): string {
  const values = texts.map((text) => (text === null ? 'NULL' : literal(text)));
  if (new Set(values).size === 1) return `${values[0]}::VARCHAR`;
  return `([${values.join(', ')}]::VARCHAR[])[file_index::BIGINT + 1]`;
}

/** Balanced, since DuckDB limits how deep a query may nest. */
function unionSql(selects: readonly string[]): string {
  if (selects.length <= 1) return selects.join('');
  const half = selects.length >> 1;
  return `(${unionSql(selects.slice(0, half))}) UNION ALL (${unionSql(selects.slice(half))})`;
}
