import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect } from 'vitest';
import { folderWith } from '../support/files.ts';

/** One plain DuckDB process, with the tables that `setup` creates: where every expected answer comes from. */
export async function openReference(setup = '') {
  const connection = await (await DuckDBInstance.create(':memory:', { threads: '1' })).connect();
  await connection.run(`SET TimeZone = 'UTC'; ${setup}`);
  const all = async (sql) => (await connection.runAndReadAll(sql)).getRowsJS();
  const describe = async (sql) => (await all(`DESCRIBE ${sql}\n`)).map(([name, type]) => ({ name, type }));
  const textRows = (sql) => all(`SELECT COLUMNS(*)::VARCHAR FROM (${sql}\n)`);
  const tableNames = async () => (await all('SELECT table_name FROM duckdb_tables() WHERE NOT temporary')).flat();
  return {
    connection,
    all,
    describe,
    textRows,
    tableNames,
    answer: async (sql) => ({ columns: await describe(sql), rows: await textRows(sql) }),
    /** Writes the tables to files, and gives a job's `tables`. Flat ones are CSV, which splits at any byte. */
    async toFiles() {
      const [folder, tables] = [folderWith(), {}];
      for (const name of await tableNames()) {
        const columns = await describe(name);
        const isFlat = !columns.some(({ type }) => /STRUCT|MAP|\[/.test(type));
        const path = join(folder, `${name}.${isFlat ? 'csv' : 'parquet'}`);
        await connection.run(`COPY ${name} TO '${path}'`);
        const types = Object.fromEntries(columns.map((column) => [column.name, column.type]));
        tables[name] = isFlat ? { path, types, header: true, delimiter: ',', keepEmptyRows: true } : { path };
      }
      return tables;
    },
  };
}

/** What `run` returned, in the form of the reference's answers. */
export async function answerOf(result) {
  const text = (await buffer(result.text('csv'))).toString();
  const rows = [[]];
  for (const [, quoted, bare, end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^,\n]*))([,\n])/g)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? (bare || null));
    if (end === '\n') rows.push([]);
  }
  return { columns: result.columns, rows: rows.slice(1, -1) };
}

/** The same names, types and rows, with floating-point numbers to nine digits. */
export function expectSameAnswer(actual, expected, { ordered = false, label = '' } = {}) {
  expect(actual.columns, label).toEqual(expected.columns);
  const isFloat = expected.columns.map(({ type }) => type === 'DOUBLE');
  const rough = (row) =>
    JSON.stringify(row.map((cell, i) => (isFloat[i] && cell ? Math.fround(+(+cell).toFixed(9)) : cell)));
  const arranged = (rows) =>
    ordered
      ? rows
      : rows
          .map((row) => [rough(row), row])
          .sort(([a], [b]) => (a < b ? -1 : +(a > b)))
          .map(([, row]) => row);
  const wanted = arranged(expected.rows);
  const isClose = (a, b) => a && b && Math.abs(a - b) <= 1e-9 * Math.max(1, Math.abs(b));
  const found = arranged(actual.rows).map((row, r) =>
    row.map((cell, i) => (isFloat[i] && isClose(cell, wanted[r]?.[i]) ? wanted[r][i] : cell)),
  );
  expect(found, label).toEqual(wanted);
}
