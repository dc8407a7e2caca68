import { statSync } from 'node:fs';
import { DuckDBInstance } from '@duckdb/node-api';
import { openSession } from '../../engine/duckdb/session.ts';
import { beginOutput, checkLayout, commitOutputs, sinkOf, writeParts } from '../../engine/sinks/index.ts';
import { createStore } from '../../engine/store/index.ts';
import { folderWith } from '../support/files.ts';
import { listed } from '../support/stores.ts';

const store = createStore();
const reader = await (await DuckDBInstance.create()).connect();
await reader.run(`SET TimeZone = 'UTC'`);

/** What DuckDB itself makes of a query. */
export const duck = async (sql) => (await reader.runAndReadAll(sql)).getRowsJson();
export const textOf = async (path) => String((await store.get(path))?.body);
export const manifestOf = async (folder) => JSON.parse(await textOf(`${folder}/_manifest.json`));

/** A run up to its last step, with one final task for each query. The result publishes it, through any store. */
export async function staged(output, queries, work = folderWith(), params = {}) {
  using session = await openSession();
  const layout = sinkOf(output).layout(output);
  const destination = await beginOutput(output, { params, tableThatReads: () => undefined }, { store, session });
  const columns = await session.describe(queries[0]);
  checkLayout(layout, columns);
  const parts = [];
  for (const query of queries) {
    for (const { file, folder, rows } of await writeParts(session, query, columns, layout)) {
      const path = `${work}/${crypto.randomUUID()}`;
      await store.write(path, { concat: [file] });
      parts.push({ path, folder, rows, bytes: statSync(file).size });
    }
  }
  const finish = async (through = store) => {
    using own = await openSession();
    const [commit] = await commitOutputs([{ ...destination, parts, columns }], { store: through, session: own });
    return commit;
  };
  return Object.assign(finish, { parts });
}

export async function write(output, ...queries) {
  return (await staged(typeof output === 'string' ? { path: output } : output, queries))();
}

/** The text of the files that a folder's manifest names, or of a single file. */
export async function resultOf(path) {
  if (/\.csv$/.test(path)) return textOf(path);
  const { files } = await manifestOf(path);
  return (await Promise.all(files.map((file) => textOf(`${path}/${file.path}`)))).join('');
}

/** What a folder holds, and what it should when no run is under way. */
export async function contentsOf(folder) {
  const { files } = await manifestOf(folder);
  return {
    found: await listed(folder),
    wanted: ['_SUCCESS', '_manifest.json', ...files.map(({ path }) => path)].sort(),
  };
}
