import { run } from 'fanjoin';
import { describe, expect, test } from 'vitest';
import { openSession } from '../../engine/duckdb/session.ts';
import { runInAnyDivision } from './any-division.ts';
import { seeded } from './random.ts';
import { answerOf, expectSameAnswer, openReference } from './reference.ts';

// Values of every type, as functions of a number from -6 to 6. Where a type has two spellings of one value, both occur.
const INTERVAL = 'to_months(n % 2) + to_days(n * 7 % 5 * 15) + to_hours(n % 4 * 360)';
const SCALARS = [
  'n > 0',
  ...['TINYINT', 'INTEGER', 'BIGINT', 'DECIMAL(4,1)', 'DECIMAL(38,10)', 'BIGNUM'].map((type) => `(n * 19)::${type}`),
  'n * (1::HUGEINT << 100)',
  '(n + 6)::UHUGEINT << 100',
  '(n + 6)::UBIGINT << 60',
  ...['FLOAT', 'DOUBLE'].map((type) => `['nan', '-nan', 'inf', '-inf', '0', '-0.0', '1e-9', '-2'][n % 8]::${type}`),
  ...['DATE', 'TIMESTAMP', 'TIMESTAMP_S', 'TIMESTAMP_NS', 'TIMESTAMPTZ'].map(
    (type) => `(CASE n WHEN 6 THEN 'infinity' ELSE DATE '1970-01-01' + n * 400 END)::${type}`,
  ),
  ...['TIME', 'TIME_NS'].map((type) => `((n + 6) || ':30:00')::${type}`),
  "((n + 6) || ':00:00' || ['+00', '+05', '-03'][1 + abs(n) % 3])::TIMETZ",
  INTERVAL,
  "['', 'a', 'A', 'a' || chr(0), 'ab', 'é', chr(1)][n % 7]",
  "['', 'a', '\\x00', '\\x01', '\\xFF', '\\x00\\x00'][n % 6]::BLOB",
  "['0', '1', '00', '01', '10', '111111111', '000000001'][n % 7]::BIT",
  'md5(n::VARCHAR)::UUID',
  "['z', 'a', 'm'][n % 4]::ENUM('z', 'a', 'm')",
  'to_json([n % 3, n])',
  "('POINT(' || n || ' 1)')::GEOMETRY",
  "CASE WHEN n > 0 THEN n::VARIANT ELSE ('v' || n)::VARIANT END",
];
const NESTED = [
  'range(n % 3, n % 5)',
  "{a: nullif(n % 3, 0), b: 'b' || n}",
  "map([concat('k', n % 2)], [n % 5])",
  'array_value(n % 2, nullif(n % 3, 0))',
  "CASE WHEN n > 0 THEN n::UNION(i INTEGER, s VARCHAR) ELSE ('s' || n)::UNION(i INTEGER, s VARCHAR) END",
  '[n::VARIANT]',
];
const wrapped = SCALARS.filter((value) => /hours|TIMETZ|BIT|DOUBLE/.test(value)).flatMap((value) => [
  `[${value}]`,
  `{list: [${value}], n: n % 2}`,
]);

const reference = await openReference(
  'CREATE TABLE t AS SELECT i AS id, nullif(i % 14 - 6, 7)::INTEGER AS n FROM range(56) AS r(i)',
);
const session = await openSession();
const SETTINGS = { strategy: 'shuffle', partitions: 6 };

describe.each([...SCALARS, ...NESTED, ...wrapped])('%s', (value) => {
  const rows = `(SELECT id, ${value} AS v FROM t)`;
  const spread = (sql) => runInAnyDivision(reference, session, sql, SETTINGS, seeded(value.length));

  test('is in order across ranges', async () => {
    const sql = `SELECT id FROM ${rows} ORDER BY v ${value.length % 2 ? 'DESC' : 'NULLS FIRST'}, id`;
    const actual = await spread(sql);
    expectSameAnswer(actual, await reference.answer(sql), { ordered: true });
    const reasons = actual.plan.stages.flatMap((stage) => stage.reasons).join();
    expect(reasons).toMatch(SCALARS.includes(value) && !/VARIANT/.test(value) ? /sorts a range/ : /range|one task/);
  });

  test('meets its equals after a shuffle', async () => {
    const sql = `SELECT count(*) AS pairs, min(a.id) AS first FROM ${rows} a JOIN ${rows} b USING (v) GROUP BY v`;
    expectSameAnswer(await spread(sql), await reference.answer(sql));
  });
});

test.each([
  'SELECT [id::VARIANT, n::VARCHAR::VARIANT] AS v FROM t',
  'SELECT {x: id::VARIANT} AS v FROM t ORDER BY n',
  'SELECT n, list(id::VARIANT ORDER BY id) AS v FROM t GROUP BY n',
  'SELECT count(v) FROM (SELECT [id::VARIANT] AS v, n FROM t) JOIN t USING (n) GROUP BY n',
])('a nested VARIANT runs as a real job: %s', async (sql) => {
  const result = await run({ sql, tables: await reference.toFiles(), ...SETTINGS });
  expectSameAnswer(await answerOf(result), await reference.answer(sql));
});
