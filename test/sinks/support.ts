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
    for (const { file, ...part } of await writeParts(session, query, columns, layout)) {
      const path = `${work}/${crypto.randomUUID()}`;
      await store.write(path, { concat: [file] });
      parts.push({ ...part, path, bytes: statSync(file).size });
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

/** The real store, with each call made by `around`. */
export function intercepted(around) {
  const wrap = (method) => [method, (...args) => around(() => store[method](...args), method, args)];
  const list = async function* (folder) {
    const all = async () => {
      const objects = [];
      for await (const object of store.list(folder)) objects.push(object);
      return objects;
    };
    yield* await around(all, 'list', [folder]);
  };
  return { ...store, list, ...Object.fromEntries(['children', 'head', 'get', 'write', 'delete'].map(wrap)) };
}

/** A value of each type that is easily changed on its way through a file. */
export const VALUES = {
  HUGEINT: '9007199254740995',
  UHUGEINT: '99999999999999999999999999999999999999',
  UBIGINT: '18446744073709551615',
  BIGNUM: '123456789012345678901234567890123456789012345',
  'DECIMAL(18,2)': '9999999999999999.99',
  'DECIMAL(16,1)': '999999999999999.9',
  'DECIMAL(38,9)': '12345678901234567890.123456789',
  DOUBLE: '0.30000000000000004',
  FLOAT: '0.1',
  INTERVAL: '-1 month 00:00:00.000003',
  TIMETZ: '12:00:00+02',
  TIME_NS: '12:00:00.123456789',
  TIMESTAMP_NS: '2020-01-01 00:00:00.123456789',
  TIMESTAMP_S: '2020-01-01 00:00:01',
  TIMESTAMPTZ: '2020-01-01 00:00:00.5+00',
  DATE: 'infinity',
  BLOB: '\\x00\\xFFa',
  BIT: '0101',
  UUID: '00000000-0000-4000-8000-000000000001',
  "ENUM('HUGEINT,', 'it''s')": 'HUGEINT,',
  'HUGEINT[]': '[9007199254740995, NULL]',
  'DOUBLE[]': '[nan, -inf, 1.5]',
  'MAP(HUGEINT, INTERVAL)': "{9007199254740995='00:00:00.000001'}",
  'STRUCT(HUGEINT HUGEINT, "INTERVAL)" HUGEINT[2])':
    "{'HUGEINT': 9007199254740995, 'INTERVAL)': [9007199254740997, 1]}",
};
