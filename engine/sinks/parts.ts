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

/** Some of the result's rows, in a task's scratch folder. */
export type LocalPart = Omit<WorkPart, 'name' | 'bytes'> & { readonly file: string };

/** Some of the result's rows, in the work area. */
export type Part = Omit<WorkPart, 'name'> & { readonly path: string };

/** The longest name of a folder that file systems, and MinIO, allow. */
export /** The rows of one partition in a sorted table. */
interface Stretch {
  readonly texts: (string | null)[];
  readonly first: bigint;
  readonly last: bigint;
  readonly rows: bigint;
  readonly rowHashSum: string | null;
}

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
  const stretches = await session.all<Stretch>(`
    SELECT [${keys.map((key) => `decode(${alias(key)})`).join(', ')}] AS texts,
      min(rowid) AS first, max(rowid) AS last, count(*) AS rows,
      ${layout.anyOrder ? `sum(${rowHash(stored, alias)})::VARCHAR` : 'NULL'} AS rowHashSum
    FROM __partitioned GROUP BY ${keyNames} ORDER BY first`);
  const parts: LocalPart[] = [];
  for (const { texts, first, last, rows, rowHashSum } of stretches) {
    const stretch = `SELECT ${values} FROM __partitioned WHERE rowid BETWEEN ${first} AND ${last}`;
    const part = await writeFile(session, stretch, stored, layout);
    if (part.rows !== Number(rows)) throw new Error('The rows of a partition were not stored together.');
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
