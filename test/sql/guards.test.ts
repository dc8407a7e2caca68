import { run } from 'fanjoin';
import { expect, test } from 'vitest';
import { openSession } from '../../engine/duckdb/session.ts';
import { runInAnyDivision } from './any-division.ts';
import { seeded } from './random.ts';
import { answerOf, openReference } from './reference.ts';

// One DuckDB process fails on most of these, so the rows are written out. Only row 2 is not a number.
const reference = await openReference(`
  CREATE TABLE a AS FROM (VALUES (1, '5'), (2, 'x'), (3, '7'), (4, '0')) v(id, s);
  CREATE TABLE good AS FROM (VALUES (1), (3), (4), (9)) v(id);
  CREATE TABLE codes AS FROM (VALUES (5), (7), (8)) v(code)`);
const tables = await reference.toFiles();
const session = await openSession();

test.each([
  "SELECT id FROM (FROM a WHERE id IN (SELECT id FROM a WHERE s SIMILAR TO '[0-9]+')) WHERE s::INT > 1",
  'SELECT id FROM a WHERE id IN (FROM good) AND s::INT > 1',
  "SELECT id FROM (FROM a ANTI JOIN (FROM a WHERE s = 'x') USING (id)) WHERE s::INT > 1",
  'SELECT id FROM a JOIN good USING (id) WHERE s IN (5, 7)',
  "SELECT a.id FROM a LEFT JOIN good ON a.id = good.id WHERE good.id IS NOT NULL AND strptime('1' || s, '%d') > '1900-01-11'",
  "SELECT id FROM (SELECT *, s <> 'x' AS ok FROM a) WHERE ok AND s::INT > 1",
  "SELECT id FROM (SELECT s, min(id) AS id FROM a GROUP BY s HAVING max(s) <> 'x') WHERE s::INT > 1",
  "SELECT id FROM a SEMI JOIN good USING (id) WHERE CASE WHEN s = 'x' THEN error('bad') ELSE s > '1' END",
  'SELECT id FROM a JOIN good USING (id) JOIN codes ON s::INT = code',
  'SELECT id FROM a JOIN good USING (id) WHERE s::INT IN (FROM codes)',
  'SELECT id FROM codes SEMI JOIN a ON code = id + 4 JOIN (FROM a SEMI JOIN good USING (id)) ON code = s::INT',
])('what may fail sees only the rows that reach it: %s', async (sql) => {
  for (const settings of [{ strategy: 'shuffle', partitions: 3 }, { strategy: 'broadcast' }, { fanOut: false }]) {
    const { rows } = await runInAnyDivision(reference, session, sql, settings, seeded(1));
    expect(rows.flat().sort(), JSON.stringify(settings)).toEqual(['1', '3']);
  }
  expect((await answerOf(await run({ sql, tables }))).rows.flat().sort()).toEqual(['1', '3']);
});

test('a row that does reach it still fails the run', async () => {
  const sql = 'SELECT id FROM a JOIN a b USING (id) WHERE a.s::INT > 1';
  await expect(run({ sql, tables, strategy: 'shuffle' })).rejects.toThrow(/Could not convert string 'x'/);
});
