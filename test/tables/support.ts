import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';

const duckdb = await (await DuckDBInstance.create()).connect();
await duckdb.run("SET TimeZone = 'UTC'");

/** What DuckDB itself makes of a query, as text. */
export async function duckRows(sql) {
  return (await duckdb.runAndReadAll(`SELECT COLUMNS(*)::VARCHAR FROM (${sql})`)).getRows();
}

/** A folder with a Parquet file for each query, and these other files. */
export async function parquetFolder(queries, files = {}, folder = folderWith(files)) {
  for (const [name, sql] of Object.entries(queries)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    await duckdb.run(`COPY (${sql}) TO '${join(folder, name)}' (FORMAT parquet)`);
  }
  return folder;
}

/** Runs SQL on a table named `t`. Each row comes back as its values with commas between them. */
export async function query(sql, t, job = {}) {
  const { result } = await runInProcess({ sql, tables: { t }, ...job });
  const rows = (await result.preview(Number.MAX_SAFE_INTEGER)).map((row) => row.join());
  return { rows, types: result.columns.map(({ type }) => type), receipt: result.receipt };
}
