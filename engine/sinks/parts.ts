import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Session } from '../duckdb/session.ts';
import { emptyRelation, identifier, literal } from '../duckdb/sql-text.ts';
import { FanjoinError, messageOf } from '../errors.ts';
import type { Column } from '../model/column.ts';
import type { WorkPart } from '../model/outcome.ts';
import type { PartLayout } from '../model/task.ts';
import { folderName } from '../store/partition-folders.ts';
import { copyOptions, encodeFor, uniqueNames } from './encoding.ts';
import { partitionColumns } from './layout.ts';
import { stretchesOf } from './stretches.ts';

/** Some of the result's rows, in a task's scratch folder. */
export type LocalPart = Omit<WorkPart, 'name' | 'bytes'> & { readonly file: string };

/** Some of the result's rows, in the work area. */
export type Part = Omit<WorkPart, 'name'> & { readonly path: string };

const WHOLE_IN_64_BITS =
  /^(U?(TINY|SMALL|BIG)INT|U?INTEGER|DECIMAL\((\d|1[0-8]),\d+\)|BOOLEAN|DATE|TIMESTAMP[A-Z_ ]*)$/;

/** Objects with commas between them and no brackets around them. A suffix stops the comma after the last. */
const JSON_ITEMS = `FORMAT csv, HEADER false, QUOTE '', ESCAPE '', NEW_LINE ',\n', PREFIX '\n', SUFFIX ' '`;

/** Runs the query once and writes its rows as the output needs them. No rows give no parts. */
export async function writeParts(
  session: Session,
  query: string,
  columns: readonly Column[],
  layout: PartLayout,
): Promise<LocalPart[]> {
  if (layout.table)
    return (await import('./iceberg/data-files.ts')).writeDataFiles(session, query, columns, layout.table);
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

export async function writeFile(
  session: Session,
  query: string,
  columns: readonly Column[],
  { format, single, gzip }: PartLayout,
): Promise<LocalPart> {
  const file = join(session.scratch, randomUUID());
  if (format === 'xlsx') {
    const { writeWorkbook } = await import('./xlsx/workbook.ts');
    return { file, folder: '', rows: await writeWorkbook(session, query, uniqueNames(columns), file) };
  }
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

async function writePartitions(
  session: Session,
  query: string,
  columns: readonly Column[],
  layout: PartLayout,
): Promise<LocalPart[]> {
  const keys = partitionColumns(layout, columns);
  const stored = columns.filter((column) => !keys.includes(column));
  const alias = (column: Column): string => `c${columns.indexOf(column)}`;
  const partitioned = {
    from: `(${query}) AS result(${columns.map(alias).join(', ')})`,
    keys: keys.map((key) => `CAST(${alias(key)} AS VARCHAR)`),
    values: stored.map(alias),
    summary: layout.anyOrder ? `sum(${rowHash(stored, alias)})::VARCHAR` : undefined,
  };
  const parts: LocalPart[] = [];
  for (const { texts, query: stretch, summary: rowHashSum } of await stretchesOf(partitioned, session)) {
    const part = await writeFile(session, stretch, stored, layout);
    const content = rowHashSum === null ? { fileHash: await hashOfFile(part.file) } : { rowHashSum };
    parts.push({ ...part, ...content, folder: keys.map(({ name }, i) => folderName(name, texts[i] ?? null)).join('') });
  }
  return parts;
}

/** DuckDB's own hash tells small whole numbers apart, but gives many similar texts and long numbers the same. */
function rowHash(columns: readonly Column[], nameOf: (column: Column) => string): string {
  const values = columns.map((column) => {
    const value = nameOf(column);
    if (/^(DOUBLE|FLOAT)$/.test(column.type)) return `${value}, signbit(${value})`;
    return WHOLE_IN_64_BITS.test(column.type) ? value : `md5_number(${value}::VARCHAR)`;
  });
  return `hash(hash(${values.join(', ')}))`;
}

async function hashOfFile(file: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  return hash.digest('base64url').slice(0, 22);
}
