// The differential tests again, on CSV files with no types declared.
import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { runInProcess } from '../support/in-process.ts';
import { range } from '../support/rows.ts';
import { randomQuery, randomTables } from './generator.ts';
import { seeded } from './random.ts';
import { answerOf, expectSameAnswer, openReference } from './reference.ts';

const QUERIES = 60;
const SETTINGS = [{}, { strategy: 'shuffle', partitions: 3, splitSize: '1KB' }, { strategy: 'broadcast' }];
/** DuckDB would read ' 1' as 1. An inferred number meets text as it was written, so there is no match. */
const MEETS_TEXT = "ON ' ' || s.user_id = u.user_id";
const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8');

/** Gives the reference's columns the types that docs/files.md promises for their text, and writes the files. */
async function undeclaredFiles(reference) {
  const declared = {};
  for (const table of await reference.tableNames()) {
    declared[table] = {};
    for (const { name, type } of await reference.describe(table)) {
      const [[values]] = await reference.all(
        `SELECT list(${name}::VARCHAR) FILTER (${name} IS NOT NULL) FROM ${table}`,
      );
      if (!values) declared[table][name] = type;
      else if (/^(\w*INT(EGER)?|DOUBLE|DECIMAL.*)$/.test(type)) {
        const isWhole = values.every((value) => /^-?\d+(\.0)?$/.test(value));
        await reference.connection.run(
          `ALTER TABLE ${table} ALTER ${name} TYPE ${isWhole ? 'BIGINT' : type.replace(/\(\d+/, '(18')}`,
        );
      }
    }
  }
  const files = Object.entries(await reference.toFiles());
  return Object.fromEntries(
    files.map(([name, spec]) => [name, { ...spec, types: declared[name], keepEmptyRows: true }]),
  );
}

async function expectAnswer(reference, tables, sql, ordered, index) {
  const job = { sql, tables, ...SETTINGS[index % SETTINGS.length] };
  // A product of inferred DECIMALs has more digits than DuckDB would give it.
  const anyWidth = ({ columns, rows }) => ({
    columns: columns.map(({ name, type }) => ({ name, type: type.replace(/DECIMAL\(\d+/g, 'DECIMAL(') })),
    rows,
  });
  const actual = await answerOf((await runInProcess(job)).result);
  expectSameAnswer(anyWidth(actual), anyWidth(await reference.answer(sql)), { ordered, label: sql });
}

const shop = await openReference(read('tables.sql'));
const shopFiles = await undeclaredFiles(shop);

test('only what has no value is declared', () => {
  expect(Object.keys(shopFiles).filter((name) => Object.keys(shopFiles[name].types).length > 0)).toEqual(['nobody']);
});

describe.each(readdirSync(new URL('cases', import.meta.url)))('%s', (file) => {
  const cases = read(`cases/${file}`).split(/;\n/).slice(0, -1);
  test.each(cases.map((sql, index) => [sql, index]))('%s', async (sql, index) => {
    if (sql.includes(MEETS_TEXT))
      expect((await answerOf((await runInProcess({ sql, tables: shopFiles })).result)).rows).toEqual([]);
    else await expectAnswer(shop, shopFiles, sql, sql.includes('-- ordered\n'), index);
  });
});

test.each(range(QUERIES, (seed) => seed))('the query of seed %i', async (seed) => {
  const random = seeded(seed);
  const reference = await openReference(randomTables(random));
  const { sql, ordered } = randomQuery(random);
  await expectAnswer(reference, await undeclaredFiles(reference), sql, ordered, seed);
});
