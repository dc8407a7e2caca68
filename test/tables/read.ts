import { join } from 'node:path';
import { identifier } from '../../engine/duckdb/sql-text.ts';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';

/** Selects from a table, named `t`, in a real job. Values come back as DuckDB prints them. */
export async function readPath(path, { splitSize = Infinity, select, where = 'true', work, ...spec } = {}) {
  const sql = `SELECT ${select?.map(identifier) ?? '*'} FROM t WHERE ${where}`;
  const job = { sql, tables: { t: { path, ...spec } }, ...(splitSize < Infinity && { splitSize }) };
  const { result, tasksRun } = await runInProcess(job, { work });
  const types = Object.fromEntries(result.columns.map(({ name, type }) => [name, type]));
  return { rows: await result.preview(Number.MAX_SAFE_INTEGER), types, receipt: result.receipt, result, tasksRun };
}

/** Reads one file's content, or a folder of files by name. */
export function read(content, { name = 'data.csv', ...options } = {}) {
  const isFile = typeof content === 'string' || Buffer.isBuffer(content);
  const folder = folderWith(isFile ? { [name]: content } : content);
  return readPath(isFile ? join(folder, name) : folder, options);
}
