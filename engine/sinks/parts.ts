import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Session } from '../duckdb/session.ts';
import { emptyRelation, identifier, literal } from '../duckdb/sql-text.ts';
import { FanjoinError, messageOf } from '../errors.ts';
import type { Column } from '../model/column.ts';
import type { WorkPart } from '../model/outcome.ts';
import type { PartLayout } from '../model/task.ts';
import { NULL_FOLDER } from '../store/manifest.ts';
import { copyOptions, encodeFor, uniqueNames } from './encoding.ts';
import { partitionColumns } from './layout.ts';

/** Some of the result's rows, in a task's scratch folder. */
export interface LocalPart {
  readonly file: string;
  /** Where it belongs in the output: '' or `column=value/`. */
  readonly folder: string;
  readonly rows: number;
}

/** Some of the result's rows, in the work area. */
export type Part = Omit<WorkPart, 'name'> & { readonly path: string };

/** The longest name of a folder that file systems, and MinIO, allow. */
export const MAX_NAME_BYTES = 255;

/** Objects with commas between them and no brackets around them. A suffix stops the comma after the last. */
const JSON_ITEMS = `FORMAT csv, HEADER false, QUOTE '', ESCAPE '', NEW_LINE ',\n', PREFIX '\n', SUFFIX ' '`;

/** Runs the query once and writes its rows as the output needs them. No rows give no parts. */
export async function writeParts(
  session: Session,
  query: string,
  columns: readonly Column[],
  layout: PartLayout,
): Promise<LocalPart[]> {
  if (layout.partitionBy.length > 0) return writePartitions(session, query, uniqueNames(columns), layout);
  const part = await writeFile(session, query, columns, layout);
  return part.rows > 0 ? [part] : [];
}

/** A whole file of this format that has every column and no rows. */
export async function emptyPart(session: Session, columns: readonly Column[], layout: PartLayout): Promise<Part> {
  const query = emptyRelation(uniqueNames(columns));
  const { file } = await writeFile(session, query, columns, { ...layout, single: false });
  return { path: file, folder: '', rows: 0, bytes: statSync(file).size };
}

async function writeFile(
  session: Session,
  query: string,
  columns: readonly Column[],
  { format, single, gzip }: PartLayout,
): Promise<LocalPart> {
  const file = join(session.scratch, randomUUID());
  let rows = encodeFor(format, query, columns, single);
  let options = copyOptions(format, !single);
  if (single && format === 'json') {
    const fields = uniqueNames(columns).map(({ name }) => `${identifier(name)} := item.${identifier(name)}`);
    rows = `SELECT to_json(struct_pack(${fields.join(', ')})) FROM (${rows}) AS item`;
    options = JSON_ITEMS;
  }
  try {
    const copy = `COPY (${rows}) TO ${literal(file)} (${options}${gzip ? ', COMPRESSION gzip' : ''})`;
    return { file, folder: '', rows: await session.run(copy) };
  } catch (error) {
    const [, number] = /cast value (-?\d{39}) to DECIMAL\(38,0\)/.exec(messageOf(error)) ?? [];
    if (number === undefined || format !== 'parquet') throw error;
    throw new FanjoinError('data', `${number} has 39 digits, and Parquet holds 38. Cast its column to VARCHAR.`);
  }
}

/**
 * Sorts the rows by folder and copies out each stretch. DuckDB's own PARTITION_BY counts no rows for text, loses
 * their order, and merges `a` with `A` where file names ignore case.
 */
async function writePartitions(
  session: Session,
  query: string,
  columns: readonly Column[],
  layout: PartLayout,
): Promise<LocalPart[]> {
  const keys = partitionColumns(layout, columns);
  const stored = columns.filter((column) => !keys.includes(column));
  const alias = (column: Column): string => `c${columns.indexOf(column)}`;
  const values = stored.map(alias).join(', ');
  const keyNames = keys.map(alias).join(', ');
  // As bytes, values are equal only if their folders are, whatever their collation.
  const keyBytes = keys.map((key) => `encode(CAST(${alias(key)} AS VARCHAR)) AS ${alias(key)}`).join(', ');
  const [setting] = await session.all(`SELECT current_setting('preserve_insertion_order') AS ordered`);
  await session.run(`
    CREATE OR REPLACE TEMP TABLE __partitioned AS
    SELECT ${keyBytes}, ${values} FROM (${query}) AS result(${columns.map(alias).join(', ')})
    ORDER BY ${keyNames} ${setting?.ordered ? ', row_number() OVER ()' : ''}`);
  const stretches = await session.all<{ texts: (string | null)[]; first: bigint; last: bigint; rows: bigint }>(`
    SELECT [${keys.map((key) => `decode(${alias(key)})`).join(', ')}] AS texts,
      min(rowid) AS first, max(rowid) AS last, count(*) AS rows
    FROM __partitioned GROUP BY ${keyNames} ORDER BY first`);
  const parts: LocalPart[] = [];
  for (const { texts, first, last, rows } of stretches) {
    const stretch = `SELECT ${values} FROM __partitioned WHERE rowid BETWEEN ${first} AND ${last}`;
    const part = await writeFile(session, stretch, stored, layout);
    if (part.rows !== Number(rows)) throw new Error('The rows of a partition were not stored together.');
    parts.push({ ...part, folder: keys.map(({ name }, i) => folderName(name, texts[i] ?? null)).join('') });
  }
  return parts;
}

/**
 * Percent-encoded as by DuckDB. Text that readers would take for NULL has its first character encoded too. A name that
 * would be too long keeps its characters beyond ASCII as they are, which takes a third of the bytes.
 */
function folderName(column: string, text: string | null): string {
  const escaped = (character: string): string => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  const encode = (plain: string): string => encodeURIComponent(plain).replace(/[!'()*]/g, escaped);
  if (text === null) return `${encode(column)}=${NULL_FOLDER}/`;
  const looksNull = ['NULL', NULL_FOLDER].includes(text.toUpperCase());
  const name = `${encode(column)}=${looksNull ? encode(text).replace(/^./, escaped) : encode(text)}`;
  return `${name.length > MAX_NAME_BYTES ? name.replace(/(%[89A-F][\dA-F])+/g, decodeURIComponent) : name}/`;
}
