import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { run } from 'fanjoin';
import { folderWith } from '../support/files.ts';

export const IMPORTS = "import { defineJob, lookup, map, reduce, sql } from 'fanjoin';";

/** A folder with these files and a `job.ts` of these keys, whose second line is the first of `keys`. */
export function project(keys, files = {}) {
  const folder = folderWith({ 'job.ts': `${IMPORTS}\nexport default defineJob({ ${keys} });\n`, ...files });
  const path = join(folder, 'job.ts');
  return { folder, path, run: (options) => run(path, { work: join(folder, '.work'), ...options }) };
}

/** The rows of a query, from a DuckDB that fanjoin has no part in. */
export async function duckdb(query) {
  const connection = await (await DuckDBInstance.create(':memory:', { threads: '1' })).connect();
  try {
    return (await connection.runAndReadAll(query)).getRowsJS();
  } finally {
    connection.closeSync();
  }
}

export function reused({ receipt }) {
  return receipt.stages.map((stage) => stage.reused === stage.tasks);
}
