import { createReadStream, existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { finished } from 'node:stream/promises';
import type { DuckDBConnection } from '@duckdb/node-api';
import { literal } from '../engine/duckdb/sql-text.ts';
import { MB } from '../engine/units.ts';
import { LOG_FORMATS } from './logs.ts';
import * as packers from './packers.ts';

/** A generated table. DuckDB is told its types and dialect; fanjoin gets only its path, and names if it has no header. */
export interface Input {
  /** A file or folder, below the benchmark's data folder. */
  readonly path: string;
  readonly columns: Readonly<Record<string, string>>;
  /** The rows, at a scale of 1 or another. */
  readonly rows: (scale: number) => string;
  readonly format: keyof typeof FORMATS;
  /** Writes a folder of this many files. */
  readonly files?: number;
  /** Of those files, if it is not `csv`. */
  readonly extension?: string;
  /** Makes fanjoin's file from one in `format`. DuckDB has no reader for it, and so reads that one. */
  readonly pack?: packers.Packer;
}

const text = (options: string, header: boolean) => ({
  header,
  write: `FORMAT csv, HEADER ${header}, ${options}`,
  read: (path: string, columns: string): string =>
    `read_csv(${path}, auto_detect = false, header = ${header}, columns = ${columns}, ${options.replace(/(\w+) /g, '$1 = ')})`,
});

export const FORMATS = {
  tsv: text("delim '\t'", false),
  csv: text("delim ','", true),
  gzip: text("delim ',', compression 'gzip'", true),
  american: text("delim ',', dateformat '%m/%d/%Y'", true),
  zstd: text("delim ',', compression 'zstd'", true),
  jsonl: {
    header: true,
    write: 'FORMAT json',
    read: (path: string, columns: string): string =>
      `read_json(${path}, format = 'newline_delimited', columns = ${columns})`,
  },
  parquet: { header: true, write: 'FORMAT parquet', read: (path: string): string => `read_parquet(${path})` },
  ...LOG_FORMATS,
} as const;

const count = (rows: number, scale: number): number => Math.round(rows * scale);
const AMOUNT = '((hash(i, 5) % 100000) / 100)::DECIMAL(10, 2)';

export const users: Input = {
  path: 'users.tsv',
  format: 'tsv',
  columns: { user_id: 'VARCHAR', location_id: 'VARCHAR' },
  rows: (scale) => `SELECT 'u' || i, 'L' || hash(i, 1) % 200 FROM range(${count(4e6, scale)}) t(i) ORDER BY hash(i, 9)`,
};

/** `user` gives each row's user from the one it would have, about 5% of whom do not exist. */
function sales(rows: number, { first = 0, user = (usual: string): string => `'u' || ${usual}` } = {}): Input['rows'] {
  return (scale) =>
    `SELECT 't' || i, 'p' || hash(i, 2) % 20000, ${user(`hash(i, 3) % ${count(4.2e6, scale)}`)}, (1 + hash(i, 4) % 10)::BIGINT, ${AMOUNT}
     FROM range(${count(first, scale)}, ${count(first + rows, scale)}) t(i)`;
}

export const transactions: Input = {
  path: 'transactions.tsv',
  format: 'tsv',
  columns: {
    transaction_id: 'VARCHAR',
    product_id: 'VARCHAR',
    user_id: 'VARCHAR',
    quantity: 'BIGINT',
    amount: 'DECIMAL(18,2)',
  },
  rows: sales(30e6),
};

export const newTransactions: Input = {
  ...transactions,
  path: 'new-transactions.tsv',
  rows: sales(0.3e6, { first: 30e6 }),
};

export const skewedTransactions: Input = {
  ...transactions,
  path: 'skewed-transactions.tsv',
  rows: sales(30e6, { user: (usual) => `'u' || if(hash(i, 6) % 10 < 6, 567, ${usual})` }),
};

export const integerUsers: Input = {
  ...users,
  path: 'integer-users.tsv',
  columns: { ...users.columns, user_id: 'BIGINT' },
  rows: (scale) => users.rows(scale).replace("'u' || ", ''),
};

export const integerTransactions: Input = {
  ...transactions,
  path: 'integer-transactions.tsv',
  columns: { ...transactions.columns, user_id: 'BIGINT' },
  rows: sales(30e6, { user: (usual) => usual }),
};

export const products: Input = {
  path: 'products.csv',
  format: 'csv',
  columns: { product_id: 'VARCHAR', category: 'VARCHAR' },
  rows: () => `SELECT 'p' || i, 'category ' || hash(i) % 50 FROM range(20000) t(i)`,
};

/** The types that are dearest to check, as pandas writes them. */
export const readings: Input = {
  path: 'readings.csv',
  format: 'csv',
  columns: { sensor: 'VARCHAR', taken: 'TIMESTAMP', level: 'DOUBLE', price: 'DECIMAL(18,2)', valid: 'BOOLEAN' },
  rows: (scale) =>
    `SELECT 's' || hash(i, 1) % 1000, TIMESTAMP '2026-01-01' + to_seconds(i), hash(i, 2) % 1000003 / 7919, ${AMOUNT}::DOUBLE, i % 9 > 0
     FROM range(${count(18e6, scale)}) t(i)`,
};

export const americanDates: Input = {
  path: 'american-dates.csv',
  format: 'american',
  columns: { ...transactions.columns, day: 'DATE' },
  rows: (scale) => `SELECT *, DATE '2024-01-01' + (hash(id) % 1000)::INTEGER FROM (${sales(23e6)(scale)}) t(id)`,
};

/** About 1 GB of text in each format. */
export const formats: Readonly<Record<string, Input>> = {
  'quoted-csv': {
    path: 'quoted.csv',
    format: 'csv',
    columns: { ...transactions.columns, note: 'VARCHAR' },
    rows: (scale) =>
      `SELECT *, if(hash(id) % 4 = 0, 'Leave it next door,' || chr(10) || 'ask for "' || id || '"', 'delivered on time')
       FROM (${sales(17e6)(scale)}) t(id)`,
  },
  jsonl: { ...transactions, path: 'transactions.jsonl', format: 'jsonl', rows: sales(10e6) },
  gzip: { ...transactions, path: 'transactions.csv.gz', format: 'gzip' },
  zstd: { ...transactions, path: 'transactions.csv.zst', format: 'zstd' },
  parquet: { ...transactions, path: 'transactions.parquet', format: 'parquet' },
  'small-files': { ...transactions, path: 'small-files', format: 'csv', files: 2000 },
};

const packed = (path: string, pack: packers.Packer, rows: number): Input => ({
  ...transactions,
  path,
  format: 'csv',
  pack,
  rows: sales(rows),
});

/** Smaller, since JavaScript decodes most of them and a sheet holds a million rows. */
export const packedFormats: Readonly<Record<string, Input>> = {
  zip: packed('transactions.zip', packers.zip, 10e6),
  snappy: packed('transactions.csv.snappy', packers.hadoopSnappy, 10e6),
  bzip2: packed('transactions.csv.bz2', packers.bzip2, 3e6),
  avro: packed('transactions.avro', packers.avro, 3e6),
  xlsx: packed('transactions.xlsx', packers.xlsx, 0.5e6),
};

const unpackedPath = (path: string): string => `${path}.csv`;

export const smallParquetFiles: Input = {
  ...transactions,
  path: 'small-parquet-files',
  format: 'parquet',
  files: 600,
  extension: 'parquet',
};

/** Writes the input unless an earlier run has. */
export async function generate(input: Input, folder: string, scale: number, duckdb: DuckDBConnection): Promise<void> {
  const path = join(folder, input.path);
  if (existsSync(path)) return;
  console.error(`Generating ${path}`);
  const partial = `${path}.partial`;
  rmSync(partial, { recursive: true, force: true });
  mkdirSync(dirname(path), { recursive: true });
  const rows = `FROM (${input.rows(scale)}) t(${Object.keys(input.columns).join(', ')})`;
  const { write } = FORMATS[input.format];
  if (input.pack) {
    await duckdb.run(`COPY (${rows}) TO ${literal(unpackedPath(path))} (${write})`);
    input.pack(unpackedPath(path), partial, Object.values(input.columns));
  } else if (input.files === undefined) await duckdb.run(`COPY (${rows}) TO ${literal(partial)} (${write})`);
  else {
    mkdirSync(partial);
    const total = (await duckdb.run(`CREATE OR REPLACE TABLE generated AS ${rows}`)).rowsChanged;
    const each = Math.ceil(total / input.files);
    for (let file = 0; file < input.files; file++) {
      const slice = `FROM generated WHERE rowid >= ${file * each} AND rowid < ${(file + 1) * each}`;
      await duckdb.run(
        `COPY (${slice}) TO ${literal(join(partial, `part-${file}.${input.extension ?? 'csv'}`))} (${write})`,
      );
    }
    await duckdb.run('DROP TABLE generated');
  }
  renameSync(partial, path);
}

/** Brings a file or folder into the file cache, or whoever went first would pay for the disk. */
export async function warmPath(path: string): Promise<void> {
  if (!statSync(path).isDirectory()) return finished(createReadStream(path, { highWaterMark: MB }).resume());
  for (const name of readdirSync(path)) await warmPath(join(path, name));
}

/** How DuckDB reads these inputs, which are alike, as one table. */
export function readerOf(inputs: readonly [Input, ...Input[]], folder: string): string {
  const paths = inputs.map(({ path, files, pack }) =>
    literal(join(folder, pack ? unpackedPath(path) : path, files ? '*' : '')),
  );
  const [{ columns, format }] = inputs;
  const types = Object.entries(columns).map(([name, type]) => `${name}: ${literal(type)}`);
  return FORMATS[format].read(`[${paths.join(', ')}]`, `{${types.join(', ')}}`);
}
