import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { explain, run } from 'fanjoin';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { sortedLines } from '../support/rows.ts';
import { answerOf, expectSameAnswer, openReference } from './reference.ts';

const reference = await openReference(readFileSync(new URL('tables.sql', import.meta.url), 'utf8'));
const tables = await reference.toFiles();
const SPREAD = { strategy: 'shuffle', partitions: 2, splitSize: '1KB' };
const failure = (job) =>
  run({ tables, ...job }).then(
    () => expect.unreachable(),
    (error) => error,
  );

describe('what is not one SELECT over the declared tables', () => {
  test.each([
    ['DROP TABLE users', 'one SELECT'],
    ['SELECT 1; SELECT 2', 'one SELECT'],
    ['-- nothing', 'one SELECT'],
    ["COPY users TO 'x.csv'", 'one SELECT'],
    ["COPY (PIVOT users ON state) TO 'x.csv'", 'one SELECT'],
    ['PIVOT users ON state; DROP TABLE users', 'one SELECT'],
    ['INSTALL httpfs', 'one SELECT'],
    ['SET threads = 1', 'one SELECT'],
    ['SHOW TABLES', 'one SELECT'],
    ['WITH gone AS (DELETE FROM users RETURNING *) FROM gone', 'one SELECT'],
    ["FROM 'other.csv'", 'no table "other.csv"'],
    ['FROM usres', 'Did you mean "users"?'],
    ['FROM information_schema.tables', 'no table "information_schema.tables"'],
    ['FROM (WITH duckdb_tables AS (SELECT 1) FROM duckdb_tables), duckdb_tables', 'no table "duckdb_tables"'],
    ["FROM users WHERE name IN (FROM read_csv('other.csv'))", 'read_csv() is not allowed'],
    ["PIVOT (FROM read_text('other.csv')) ON content", 'read_text() is not allowed'],
    ["PIVOT users ON state IN (SELECT file FROM glob('*'))", 'glob() is not allowed'],
    ["FROM query('FROM users')", 'query() is not allowed'],
    ['SELECT st_area(name) FROM users', 'A job cannot load extensions'],
    ['SELECT system.main.now()', 'with no prefix'],
    ['FROM users WHERE state = $state', '--param state=VALUE'],
    [`SELECT 1 ${' '.repeat(200_000)} + 1`, 'the limit is 102,400'],
  ])('is refused: %#', async (sql, message) => {
    const error = await failure({ sql });
    expect(error.message).toContain(message);
    expect(error.exitStatus).toBe(2);
  });
});

test.each([
  ["SELECT 'é',\n  name FORM users", /line 2, column 13: syntax error.*\n {4}name FORM users\n {14}\^/],
  ["SELECT name\nFROM users WHERE 'é' = naem;", /line 2, column 24: .*"naem" not found/],
  [`SELECT ${'name, '.repeat(40)}lenght(name), ${'name, '.repeat(40)}1 FROM users`, /line 1, column 248: .*lenght/],
  ['SELECT $n, state,\n name FROM users GROUP BY state', /line 2, column 2: .*GROUP BY/],
  ['SELECT user_id FROM sales, users', /line 1, column 8: Ambiguous/],
  ['SELECT 1 FROM users JOIN sales USING (nope)', /nope/],
])('a mistake is reported at planning, with its position: %#', async (sql, message) => {
  const error = await explain({ sql, tables, params: { n: 1 } }).catch((error) => error);
  expect(error.message).toMatch(message);
  expect(error.exitStatus).toBe(2);
});

test('a scalar subquery of several rows fails, as it does in DuckDB', async () => {
  const sql = 'SELECT (SELECT name FROM users u WHERE u.user_id = s.user_id) FROM sales s';
  expect((await failure({ sql, ...SPREAD })).message).toContain('More than one row');
});

describe.each([{}, SPREAD])('with %o', (settings) => {
  test('params are values', async () => {
    const params = { text: "'; DROP TABLE users; --\0", n: '2', half: -0.5, yes: true, none: null, day: '2024-01-02' };
    const sql = `SELECT $text, $half * quantity AS half, $yes AS yes, $none AS nothing FROM sales
      WHERE user_id = $n AND sold > $DAY ORDER BY sale_id LIMIT $n`;
    const { columns, rows } = await answerOf(await run({ sql, tables, params, ...settings }));
    expect(columns.map(({ name }) => name)).toEqual(['$text', 'half', 'yes', 'nothing']);
    expect(rows).toEqual([
      [params.text, '-0.5', 'true', null],
      [params.text, '-1.0', 'true', null],
    ]);
  });

  test('every task sees the time at which the run started', async () => {
    const sql = `SELECT DISTINCT epoch_ms(now()), current_timestamp - ago('1 day'), localtimestamp = now(),
      current_date = today(), age(current_date::TIMESTAMP), localtime = current_localtime() FROM sales`;
    const result = await run({ sql, tables, ...settings });
    const answer = await answerOf(result);
    expect(answer.columns).toEqual(await reference.describe(sql));
    expect(answer.rows).toEqual([
      [`${Date.parse(result.receipt.startedAt)}`, '1 day', 'true', 'true', '00:00:00', 'true'],
    ]);
  });

  test.each([
    'PIVOT sales ON product USING sum(amount) GROUP BY user_id ORDER BY user_id;',
    'WITH p AS (PIVOT users ON state, user_id IN (1, 2) USING count(*)) FROM p -- all of it',
    'PIVOT users ON state IN (SELECT state FROM states ORDER BY 1) USING max(name) GROUP BY user_id',
  ])('a PIVOT takes its columns from the data: %s', async (sql) => {
    await reference.connection.run(`CREATE OR REPLACE TEMP TABLE pivoted AS ${sql}`);
    expectSameAnswer(await answerOf(await run({ sql, tables, ...settings })), await reference.answer('FROM pivoted'));
  });

  const folder = folderWith({ 'a.csv': 'id,x\n7,seven\n8,eight\n', 'b.csv': 'id,y\n7,plain\n007,padded\nA8,coded\n' });
  const files = { a: join(folder, 'a.csv'), b: join(folder, 'b.csv') };
  test.each([
    ['SELECT x, y FROM a JOIN b USING (id)', ['seven,plain']],
    ['SELECT id FROM a FULL JOIN b USING (id)', ['007', '7', '8', 'A8']],
    ['SELECT id FROM (FROM a UNION ALL FROM a) JOIN (FROM b UNION FROM b) USING (id)', ['7', '7']],
    ['SELECT x FROM a WHERE id NOT IN (SELECT id FROM b)', ['eight']],
    ['WITH c AS (FROM a) SELECT c.x, y FROM b, c, c d WHERE b.id = c.id AND c.id = d.id', ['seven,plain']],
    ["SELECT COLUMNS('x|y') FROM a JOIN b ON a.id = b.id", ['seven,plain']],
    ["SELECT COLUMNS('x|y') FROM a JOIN b USING (id)", ['seven,plain']],

    ['SELECT *, parse_filename(filename) FROM a', ['7,seven,a.csv', '8,eight,a.csv']],
    ['SELECT *, parse_filename(a.filename), #1 FROM a', ['7,seven,a.csv,7', '8,eight,a.csv,8']],
  ])('a number meets text as text, and * leaves out filename: %s', async (sql, lines) => {
    expect(await sortedLines(await run({ sql, tables: files, ...settings }))).toEqual(lines);
  });
});

test('a mistake in a PIVOT on the data is found when it runs', async () => {
  expect(await failure({ sql: 'PIVOT users ON staet' })).toMatchObject({
    exitStatus: 2,
    message: expect.stringContaining('staet'),
  });
});

test.each([
  "FROM t WHERE n > 0 AND zip LIKE '0%'",
  'SELECT n + 1, upper(t.zip) FROM t',
  'FROM t WHERE n > 0 AND zip < name',
])('a mistake that an inferred type may explain says so: %s', async (sql) => {
  const t = join(folderWith({ 't.csv': 'n,zip,name\n1,84101,Ann\n' }), 't.csv');
  const advice = 'zip was inferred as BIGINT. If it is text, set tables.t.types: { zip: VARCHAR }.';
  expect((await failure({ sql, tables: { t } })).message).toContain(advice);
});

test('an error leads with its cause, and lists few signatures', async () => {
  const t = join(folderWith({ 't.csv': 'n,name\n1,Ann\n' }), 't.csv');
  const inferred = await failure({ sql: 'SELECT sum(name) FROM t', tables: { t } });
  expect(inferred.message).toMatch(/^SQL, line 1, column 8: name is text.*tables\.t\.types.*\n.*sum\(VARCHAR\)/);
  expect(inferred.message).not.toContain('sum(DOUBLE)');

  const written = await failure({ sql: 'SELECT sum([n]) FROM t', tables: { t } });
  expect(written.message).toMatch(/^SQL, line 1, column 8: No function matches .*sum\(BIGINT\[\]\)/);
  expect(written.message.split('\n').length).toBeLessThan(10);
});

describe('deep SQL', () => {
  const each = (count, make) => Array.from({ length: count }, (_, index) => make(index));
  const sumOf = (terms) => `SELECT ${each(terms, () => 'i').join(' + ')} AS n FROM range(1, 2) t(i)`;

  test.each([
    ['a sum', sumOf(1500)],
    ['brackets', `SELECT ${'('.repeat(20_000)}1${')'.repeat(20_000)}`],
    ['subqueries', `${'FROM ('.repeat(900)}SELECT 1${')'.repeat(900)}`],
    ['CTEs', `WITH c0 AS (SELECT 1), ${each(2000, (n) => `c${n + 1} AS (FROM c${n})`)} FROM c2000`],
    ['aliases', `SELECT 1 AS c0, ${each(2000, (n) => `c${n} + 1 AS c${n + 1}`)}`],
  ])('of %s is refused with the limit', async (_, sql) => {
    expect(await failure({ sql })).toMatchObject({ kind: 'job', message: expect.stringContaining('1,000 levels') });
  });

  test('within the limit is answered', async () => {
    expect(await (await run({ sql: sumOf(990) })).rows()).toEqual([{ n: 990n }]);
  });
});
