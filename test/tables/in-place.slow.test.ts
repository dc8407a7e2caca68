import { run } from 'fanjoin';
import { describe, expect, test } from 'vitest';
import { openSession } from '../../engine/duckdb/session.ts';
import { withScans } from '../../engine/formats/views.ts';
import { createStore } from '../../engine/store/index.ts';
import { describeTable, planScans } from '../../engine/tables/index.ts';
import { folderWith } from '../support/files.ts';
import { linesOf, range, sortedLines } from '../support/rows.ts';

const ROWS = 100_000;
const PADDING = 'x'.repeat(200);
/** Over 16 MB, from where a file is read in place. */
const large = (row = (n) => `${n % 2},1,${PADDING}`) =>
  `${folderWith({ 't.csv': linesOf('k,n,note', ROWS, row) })}/t.csv`;
const SUMS = 'SELECT k, sum(n) FROM t GROUP BY k';

async function sums(table, { cores, ...settings }) {
  const result = await run({ sql: SUMS, tables: { t: table }, ...settings }, { platform: { cores } });
  return { lines: await sortedLines(result), mappers: result.receipt.stages[0], receipt: result.receipt };
}

describe.each([2, 9])('a large local file on %i cores', (cores) => {
  test('is one mapper, also in a job that is too large for one task', async () => {
    const sql = 'SELECT k, sum(n) FROM (FROM t UNION ALL FROM t UNION ALL FROM t) WHERE len(note) > 0 GROUP BY k';
    const { lines, mappers, receipt } = await sums(large(), { cores, sql, memory: '128MB' });
    expect(lines).toEqual(['0,150000', '1,150000']);
    expect(mappers).toMatchObject({ tasks: 3, rowsIn: 3 * ROWS });
    expect(mappers.bytesRead).toBeGreaterThanOrEqual(3 * receipt.tables.t.bytes);
  });

  test('may have empty lines, between its rows and inside its fields', async () => {
    const { lines, mappers } = await sums(
      large((n) => `${n % 2},1,"a\n\n${PADDING}\n""b"""${n % 3 ? '' : '\n'}`),
      { cores },
    );
    expect(lines).toEqual(['0,50000', '1,50000']);
    expect(mappers).toMatchObject({ tasks: 1, rowsIn: ROWS });
  });

  test('may have a field of what look like rows, far longer than any guess can see', async () => {
    const lookalikes = `"${`1,7,${PADDING}\n`.repeat(70_000)}"`;
    const { lines, mappers } = await sums(
      large((n) => `${n % 2},1,${n === 20_000 ? lookalikes : PADDING}`),
      { cores },
    );
    expect(lines).toEqual(['0,50000', '1,50000']);
    expect(mappers.rowsIn).toBe(ROWS);
  });

  test.each([
    ['a value that widens its type', `0,1.5,x`, ['0,50000.5', '1,50000.0']],
    ['a repeated header', `k,n,note\n0,1,x`, ['0,50000', '1,50000']],
    ['a byte-order mark', `\ufeff0,1,x`, ['0,50000', '1,50000']],
  ])('is shared among mappers once it turns out to have %s', async (_, odd, expected) => {
    const { lines, mappers } = await sums(
      large((n) => (n === 90_000 ? odd : `${n % 2},1,${PADDING}`)),
      { cores },
    );
    expect(lines).toEqual(expected);
    expect(mappers.tasks).toBeGreaterThan(1);
  });

  test.each([
    ['a line end of its own', 'k,n,note\r\n', {}],
    ['an unclosed quote in a title', 'The "best\nk,n,note\n', { skipRows: 1 }],
    ['an unclosed quote, in a title that is all there is', '"best\n', { skipRows: 1, columns: ['k', 'n', 'note'] }],
    ['a bare carriage return, likewise', 'a\rb\n', { skipRows: 1, columns: ['k', 'n', 'note'] }],
  ])('loses no row to a first line with %s', async (_, first, keys) => {
    const folder = folderWith({ 't.csv': first + range(ROWS, (n) => `${n % 2},1,${PADDING}\n`).join('') });
    expect((await sums({ path: folder, ...keys }, { cores })).lines).toEqual(['0,50000', '1,50000']);
  });

  test.each([ROWS / 2, ROWS - 1])("loses no line that is longer than DuckDB's buffer, as row %i", async (long) => {
    const path = large((n) => `${n % 2},1,${n === long ? 'x'.repeat(17e6) : 'x'}`);
    expect((await sums(path, { cores })).lines).toEqual(['0,50000', '1,50000']);
    expect((await sums(path, { cores, splitSize: '16MB' })).lines).toEqual(['0,50000', '1,50000']);
  });

  test('has its bad row named, even where the query stops before it', async () => {
    const path = large((n) => `${n % 2},${n === 90_000 ? 'many' : 1},${PADDING}`);
    const sql = 'SELECT n FROM t WHERE k IN (SELECT k FROM t WHERE k > 1)';
    await expect(sums({ path, types: { n: 'BIGINT' } }, { cores, sql })).rejects.toThrow(
      /line 90,002, column n: "many"/,
    );
  });
});

test.each([
  ['all of it', 'SELECT sum(n) FROM v WHERE k = 1', 1],
  ['only its start', 'SELECT n FROM v LIMIT 1', 2],
])('a view is read again, to check it, only if need be: the query read %s', async (_, sql, readings) => {
  const path = large();
  using session = await openSession({ threads: 2, memoryBytes: 2 ** 30, readable: [path] });
  const statements = [];
  const all = (text) => statements.push(text) && session.all(text);
  const context = { store: createStore(), session: { ...session, all } };
  const { table, snapshot } = await describeTable('t', { path: [path] }, context);
  const [scan] = await planScans(
    table,
    snapshot,
    { table: 't', columns: ['k', 'n'], predicates: [] },
    Infinity,
    context,
  );

  const { reports } = await withScans([{ name: 'v', scan }], context, () => all(sql));

  expect(reports).toMatchObject([{ usable: true, rows: ROWS }]);
  expect(statements.filter((text) => /FROM "?v\b/.test(text))).toHaveLength(readings);
});
