import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';
import { linesOf } from '../support/rows.ts';
import { answerOf } from './reference.ts';

function tablesOf(files) {
  const folder = folderWith(files);
  return Object.fromEntries(Object.keys(files).map((name) => [name.split('.')[0], join(folder, name)]));
}

async function answer(sql, tables, settings = {}) {
  const { columns, rows } = await answerOf((await runInProcess({ sql, tables, ...settings })).result);
  return { columns, lines: rows.map((row) => row.join()) };
}

describe('a key that is a number in one table and text in the other', () => {
  const tables = tablesOf({
    't.csv': 'code,n\n250,1\n401.9,2\n86.50,3\n7,4\n',
    'u.csv': 'code,label\n250,a\n401.9,b\n86.50,c\nV10,d\n007,e\n250.00,f\n',
    'w.csv': 'code,m\n250,5\n1.5,6\n',
  });
  const CASES = [
    ['SELECT n, label FROM t JOIN u ON t.code = u.code', '1,a 2,b 3,c'],
    ['SELECT n, label FROM t LEFT JOIN u USING (code)', '1,a 2,b 3,c 4,'],
    ['SELECT n, label FROM t NATURAL JOIN u', '1,a 2,b 3,c'],
    ['SELECT n, label FROM u, t WHERE trim(u.code) = t.code', '1,a 2,b 3,c'],
    ['SELECT n, label FROM t JOIN u ON t.code::VARCHAR = u.code', '1,a 2,b 3,c'],
    ["SELECT n FROM t JOIN u ON t.code = u.code OR label = 'none'", '1 2 3'],
    ["SELECT n FROM t, u WHERE t.code <> u.code AND label = 'a'", '2 3 4'],
    ['SELECT n FROM t WHERE code IN (SELECT code FROM u)', '1 2 3'],
    ['SELECT label FROM u WHERE code NOT IN (SELECT code FROM t)', 'd e f'],
    ['SELECT n FROM t WHERE (code, 1) IN (SELECT code, 1 FROM u)', '1 2 3'],
    ['SELECT n FROM t WHERE NOT EXISTS (FROM u WHERE u.code IS NOT DISTINCT FROM t.code)', '4'],
    ['SELECT n, (SELECT label FROM u WHERE u.code = t.code) FROM t', '1,a 2,b 3,c 4,'],
    ['SELECT code FROM t INTERSECT SELECT code FROM u', '250 401.9 86.50'],
    ['SELECT code FROM t EXCEPT SELECT code FROM u', '7'],
    ['SELECT count(*) FROM (SELECT code FROM t UNION SELECT code FROM u)', '7'],
    ['SELECT code FROM t FULL JOIN u USING (code) WHERE n IS NULL OR n = 1', '007 250 250.00 V10'],
    ['SELECT coalesce(t.code, u.code) FROM t FULL JOIN u ON t.code = u.code WHERE n > 2', '7 86.50'],
    ['WITH g(id, total) AS (SELECT code, sum(n) FROM t GROUP BY 1) SELECT total FROM g JOIN u ON id = code', '1 2 3'],
    ["SELECT COLUMNS('^n|label') FROM t JOIN u USING (code)", '1,a 2,b 3,c'],
    ['SELECT n, l FROM t, LATERAL (SELECT label AS l FROM u WHERE u.code = t.code)', '1,a 2,b 3,c'],
    ['SELECT label, m FROM t JOIN u USING (code) JOIN w USING (code)', 'a,5'],
    ['SELECT label, m FROM t JOIN u ON u.code = t.code JOIN w ON w.code = t.code', 'a,5'],
    ['SELECT sum(t.code * 2), max(t.code) FROM t JOIN u USING (code) WHERE t.code > 90', '1303.80,401.90'],
    ['SELECT code FROM t JOIN u USING (code) ORDER BY code LIMIT 1', '86.50'],
    ['SELECT * FROM t JOIN u ON t.code = u.code ORDER BY ALL LIMIT 1', '86.50,3,86.50,c'],
    ['SELECT label FROM (SELECT code AS c FROM t ORDER BY 1 DESC LIMIT 1) JOIN u ON c = code', 'b'],
  ];

  test.each(CASES)('is compared as written: %s', async (sql, expected) => {
    for (const settings of [{}, { strategy: 'shuffle', partitions: 2 }]) {
      expect((await answer(sql, tables, settings)).lines.sort().join(' ')).toBe(expected);
    }
  });

  test('keeps its type, its order and the names of the result', async () => {
    const sql = 'SELECT code, code + 1, label FROM t JOIN u USING (code) ORDER BY 1 DESC';
    expect(await answer(sql, tables, { partitions: 2 })).toEqual({
      columns: [
        { name: 'code', type: 'DECIMAL(18,2)' },
        { name: '(code + 1)', type: 'DECIMAL(19,2)' },
        { name: 'label', type: 'VARCHAR' },
      ],
      lines: ['401.90,402.90,b', '250.00,251.00,a', '86.50,87.50,c'],
    });
  });

  test('is audited as it is joined', async () => {
    const job = { sql: 'SELECT n FROM t LEFT JOIN u USING (code)', tables };
    await runInProcess({ ...job, expect: { u: { maxUnmatched: 1 } } });
    await expect(runInProcess({ ...job, expect: { u: { maxUnmatched: 0 } } })).rejects.toMatchObject({ exitStatus: 3 });
  });

  test.each([
    ['1.1 and 1.10', 'k,n\n1.1,1\n1.10,2\n', 'k\n1.10\nx\n', 'n', '2'],
    ['whole numbers with a point', 'k,n\n250.0,1\n7.0,2\n', 'k\n250.0\nx\n', 'k', '250'],
    ['decimal commas', 'k;n\n1.200,5;1\n(7,25);2\n', 'k;z\n1.200,5;1\n(7,25);1\nx;1\n', 'sum(k)', '1193.25'],
    ['a late word', `${linesOf('k,n', 1200, (row) => `${row},1`)}A7,2\n`, 'k\nA7\nx\n', 'k, n', 'A7,2'],
    ['a member of a struct', 'k,n\n250,1\n1.5,2\n', '{"o":{"k":"250"}}\n{"o":{"k":"x"}}\n', 'n', '1', 'ON k = o.k'],
  ])('may be %s', async (_, a, b, select, expected, on = 'USING (k)') => {
    const { lines } = await answer(`SELECT ${select} FROM a JOIN b ${on}`, tablesOf({ a, b }));
    expect(lines).toEqual([expected]);
  });

  test('stops a query that needs it as a number where no cast can stand', async () => {
    await expect(answer('SELECT max(COLUMNS(*)) FROM t SEMI JOIN u USING (code)', tables)).rejects.toThrow(
      'Set tables.t.types: { code: VARCHAR }',
    );
  });
});

describe('a product of inferred DECIMALs', () => {
  const tables = tablesOf({
    't.csv': 'lon,qty,price,amount,n\n-122.41941553,0.51234567,43000.12345678,98765432109.25,3\n',
  });

  // The values are Python's, from its decimal module.
  test.each([
    ['lon * lon', '14986.5132987068051809'],
    ['sum(qty * price)', '22030.9270625466651426'],
    ['amount * amount', '9754610579726870903935.5625'],
    ['abs(lon) * -round(lon, 7)', '14986.513295034222715'],
    ['price * 1000000000', '43000123456780.00000000'],
    ['round(lon * lon * lon * lon * lon)', '-27494859739.0'],
  ])('does not overflow: %s', async (product, value) => {
    const { columns, lines } = await answer(`SELECT ${product} FROM (SELECT * FROM t)`, tables);
    expect(lines).toEqual([value]);
    expect(columns[0].name).not.toMatch(/CAST|multiply/);
  });

  test('is left as it is where it has room', async () => {
    const { columns } = await answer('SELECT amount * 1.08, amount * n FROM t', tables);
    expect(columns.map(({ type }) => type)).toEqual(['DECIMAL(18,4)', 'DECIMAL(37,2)']);
  });
});

describe('a later step', () => {
  const tables = tablesOf({
    't.csv': 'code,price,lon\n250,$9,-122.41941553\n1.5,$10,1\n',
    'u.csv': 'code\n250\nV10\n',
  });
  const linesAfter = async (sql, over = tables) => {
    const steps = { first: { sql: 'FROM t' }, second: { sql: 'FROM first' }, last: { sql } };
    return (await answerOf((await runInProcess({ tables: over, steps })).result)).rows.flat();
  };

  test('does not order what is really numbers, or overflow', async () => {
    await expect(linesAfter('SELECT max(price) FROM second')).rejects.toThrow('tables.t.types');
    expect(await linesAfter('SELECT max(lon * lon) FROM second')).toEqual(['14986.5132987068051809']);
  });

  test('asks before it matches text with a key whose spelling is gone', async () => {
    const sql = 'SELECT u.code FROM second JOIN u USING (code)';
    await expect(linesAfter(sql)).rejects.toThrow('Set tables.t.types: { code: VARCHAR }');
    expect(await linesAfter(sql, { ...tables, t: { path: tables.t, types: { code: 'VARCHAR' } } })).toEqual(['250']);
    expect(await linesAfter('SELECT u.code FROM second s JOIN u ON s.code = TRY_CAST(u.code AS DOUBLE)')).toEqual([
      '250',
    ]);
  });
});
