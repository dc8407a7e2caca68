import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect, test } from 'vitest';
import { openSession } from '../../engine/duckdb/session.ts';
import { withScans } from '../../engine/formats/views.ts';
import { createStore } from '../../engine/store/index.ts';
import { describeTable, planScans } from '../../engine/tables/index.ts';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';
import { dataPath, hasData } from '../support/needs.ts';
import { readPath } from './read.ts';

const duckdb = await (await DuckDBInstance.create(':memory:', { threads: '1' })).connect();
const textRows = async (query) => (await duckdb.runAndReadAll(`SELECT COLUMNS(*)::VARCHAR FROM (${query})`)).getRows();

// Its Bloom filters take more room than is fetched with the footer.
const ROWS = 'SELECT range AS id, range % 4000 AS a, range % 3999 AS b, range % 3998 AS c FROM range(600000)';
const path = join(folderWith(), 'blooms.parquet');
await duckdb.run(`COPY (${ROWS}) TO '${path}' (ROW_GROUP_SIZE 30000, DICTIONARY_SIZE_LIMIT 5000)`);

test.each(['a = 7 AND b = 8', 'c IN (1, 3997) AND id > 500000', 'a = 4000'])(
  'a split of which only some bytes are fetched gives the rows where %s',
  async (where) => {
    const { rows } = await readPath(path, { where, splitSize: 2e6 });
    expect(rows).toEqual(await textRows(`FROM (${ROWS}) WHERE ${where}`));
  },
);

test.each([
  'SELECT count(*), min(id), max(id), max(a) FROM t',
  'SELECT count(*), min(id), max(id) FROM t WHERE id BETWEEN 29999 AND 450000',
  'FROM t ORDER BY id DESC LIMIT 3 OFFSET 40000',
  'FROM t ORDER BY a, id LIMIT 3',
  'SELECT count(*), sum(id) FROM t WHERE a IN (SELECT b FROM t WHERE id IN (5, 599999))',
])('what DuckDB does with statistics stays within each split: %s', async (sql) => {
  const { result } = await runInProcess({ sql, tables: { t: path }, splitSize: 2e6 });
  expect(await result.preview(10)).toEqual(await textRows(`WITH t AS (${ROWS}) ${sql}`));
});

test.runIf(hasData('parquet-testing'))('so does a file with page indexes', async () => {
  const file = dataPath('parquet-testing', 'alltypes_tiny_pages.parquet');
  const { rows } = await readPath(file, { select: ['id'], where: 'id = 77' });
  expect(rows).toEqual([['77']]);
});

async function scanOnce(query) {
  using session = await openSession();
  const context = { store: createStore(), session };
  const { table, snapshot } = await describeTable('t', { path: [path] }, context);
  const read = { table: 't', columns: ['id', 'a'], predicates: [] };
  const [scan] = await planScans(table, snapshot, read, 2e6, context);
  const statements = [];
  const watched = { ...session, all: (sql) => statements.push(sql) && session.all(sql) };
  const { result } = await withScans([{ name: 't', scan }], { ...context, session: watched }, () => session.all(query));
  return { result, statements };
}

test('a filter reaches the reader, and a footer that is known is not parsed again', async () => {
  const { result, statements } = await scanOnce('EXPLAIN (FORMAT json) SELECT id FROM t WHERE a = 7');
  expect(result[0].explain_value).toMatch(/"Filters":[^}]*= ?7/);
  expect(statements).toEqual([]);
});

test('a damaged file among many is the one that is named', async () => {
  const folder = folderWith();
  await duckdb.run(`COPY (SELECT 1 AS v) TO '${folder}/10.parquet'`);
  const good = readFileSync(`${folder}/10.parquet`);
  for (let name = 11; name < 50; name++) writeFileSync(`${folder}/${name}.parquet`, good);
  writeFileSync(`${folder}/12.parquet`, Buffer.from(good).fill(0, 8, good.length - 8));
  await expect(readPath(folder)).rejects.toThrow(/12\.parquet cannot be read as Parquet/);
});
