import { spawn } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';
import { finishRun } from '../../engine/schedule/index.ts';
import { folderWith } from '../support/files.ts';
import { runInProcess, runUpToPublish } from '../support/in-process.ts';
import { pythonPath } from '../support/python.ts';
import { sortedLines } from '../support/rows.ts';

export function newTable() {
  return { path: `${folderWith()}/table/` };
}

/** Writes a query's rows to the Iceberg table at an address, and gives the receipt. */
export async function write(table, sql, keys = {}, job = {}) {
  const { result } = await runInProcess({ sql, output: { ...table, format: 'iceberg', ...keys }, ...job });
  return result.receipt;
}

/** As `write`, but it stops short of Publish, and gives a function that does that. */
export async function readyToWrite(table, sql, keys = {}, job = {}) {
  const { run } = await runUpToPublish({ sql, output: { ...table, format: 'iceberg', ...keys }, ...job });
  return () => finishRun(run);
}

/** The sorted CSV lines of a query over the table `t`. */
export async function read(table, sql = 'FROM t') {
  return sortedLines((await runInProcess({ sql, tables: { t: table } })).result);
}

export function filesIn({ path }, folder) {
  return readdirSync(join(path, folder)).sort();
}

/** The current metadata file of a table in a local folder. */
export function metadataFile({ path }) {
  return join(path, 'metadata', `v${readFileSync(join(path, 'metadata/version-hint.text'))}.metadata.json`);
}

/** Its ids are rounded, so it is only for looking at. */
export function metadataOf(table) {
  return JSON.parse(readFileSync(metadataFile(table), 'utf8'));
}

/**
 * pyiceberg, for the enclosing file. `ask(code, where)` runs Python that has `table()` and `catalog()`, and gives its
 * `result`. It is always told an endpoint and a region, or it would ask AWS about a bucket.
 */
export function usePyiceberg({ cwd } = {}) {
  let oracle;
  let replies;
  let last = Promise.resolve();
  afterAll(() => oracle?.kill());
  const send = async (code, where) => {
    oracle ??= spawn(pythonPath(), ['-W', 'ignore', fileURLToPath(new URL('oracle.py', import.meta.url))], {
      cwd,
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    replies ??= createInterface(oracle.stdout)[Symbol.asyncIterator]();
    const storage = {
      's3.endpoint': process.env.AWS_ENDPOINT_URL,
      's3.region': process.env.AWS_REGION,
      's3.access-key-id': process.env.AWS_ACCESS_KEY_ID,
      's3.secret-access-key': process.env.AWS_SECRET_ACCESS_KEY,
    };
    oracle.stdin.write(`${JSON.stringify({ code, storage, ...where })}\n`);
    const { result, error } = JSON.parse((await replies.next()).value);
    if (error) throw new Error(error);
    return result;
  };
  return (code, where = {}) => {
    last = last.catch(() => {}).then(() => send(code, where));
    return last;
  };
}
