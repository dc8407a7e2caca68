import { describe, expect, test } from 'vitest';
import { literal } from '../../engine/duckdb/sql-text.ts';
import { folderWith } from '../support/files.ts';
import { contentsOf, duck, manifestOf, textOf, VALUES, write } from './support.ts';

/** Writes day 0, day 1 and so on, each with its own select list. */
async function days(format, ...lists) {
  const output = { path: `${folderWith()}/out`, format, partitionBy: ['day'], mode: 'overwrite-partitions' };
  for (const [day, list] of lists.entries()) await write(output, `SELECT ${day} AS day, ${list}`);
  const { found, wanted } = await contentsOf(output.path);
  expect(found).toEqual(wanted);
  return { output, ...(await manifestOf(output.path)) };
}

test.each([
  ['1.50::DECIMAL(18,2)', '3::BIGINT', 'DECIMAL(18,2)', ['1.50', '3.00']],
  ['3::BIGINT', '4.00::DECIMAL(18,2)', 'BIGINT', ['3', '4']],
  ['3::BIGINT', '1.50::DECIMAL(18,2)', 'DECIMAL(21,2)', ['3.00', '1.50']],
  ['1.5::DECIMAL(38,1)', '0.125::DECIMAL(18,3)', /^DECIMAL\(\d+,3\)$/, ['1.500', '0.125']],
  ['1.25', '1e-30::DOUBLE', 'DOUBLE', ['1.25', '1e-30']],
  [`DATE '2026-06-14'`, `TIMESTAMP '2026-06-15 10:00:00'`, 'TIMESTAMP', ['2026-06-14 00:00:00', '2026-06-15 10:00:00']],
  [`'007'`, '12', 'VARCHAR', ['007', '12']],
  ['1.5', 'NULL::VARCHAR', 'DECIMAL(2,1)', ['1.5', null]],
  ['NULL::VARCHAR', '1.5', 'DECIMAL(2,1)', [null, '1.5']],
  ['{a: 1}', `{a: 2, b: 'x'}`, 'STRUCT(a INTEGER, b VARCHAR)', [`{'a': 1, 'b': NULL}`, `{'a': 2, 'b': x}`]],
])('%s and then %s are stored as %s', async (first, second, type, values) => {
  const { output, columns, files } = await days('parquet', `${first} AS v`, `${second} AS v`);

  expect(columns[1].type).toMatch(type);
  for (const [day, { path }] of files.entries()) {
    expect(await duck(`SELECT typeof(v), v::VARCHAR FROM '${output.path}/${path}'`)).toEqual([
      [columns[1].type, values[day]],
    ]);
  }
});

test.each([
  ['7', `'007'`],
  ['9007199254740993::BIGINT', '0.5::DOUBLE + 1e-9 / 3'],
  ['true', '1'],
  ['{a: 1}', '[1]'],
  ['row(1, 2)', 'row(1, 2, 3)'],
])('%s and then %s stop the run, which names the column', async (first, second) => {
  const { output, stamp } = await days('parquet', `${first} AS v`);

  const writing = write(output, `SELECT 1 AS day, ${second} AS v`);

  await expect(writing).rejects.toMatchObject({ exitStatus: 2, message: expect.stringContaining('column v:') });
  expect((await manifestOf(output.path)).stamp).toBe(stamp);
});

test('columns are matched by name, and every part has them all', async () => {
  const { output, files } = await days('csv', '1 AS a, 2 AS b', '5 AS c, 4 AS "B", 3 AS a', '6 AS b');

  const texts = await Promise.all(files.map(({ path }) => textOf(`${output.path}/${path}`)));
  expect(texts).toEqual(['a,b,c\n1,2,\n', 'a,b,c\n3,4,5\n', 'a,b,c\n,6,\n']);
});

describe.each(['parquet', 'csv', 'tsv', 'json', 'jsonl'])('an older %s part that is rewritten', (format) => {
  const rewritten = async (list) => {
    const [late, early] = [
      await days(format, list, '1 AS added'),
      await days(format, `${list}, NULL::INTEGER AS added`),
    ];
    return Promise.all(
      [late, early].map(({ output, files: [{ path }] }) =>
        format === 'parquet'
          ? duck(`SELECT COLUMNS(*)::VARCHAR FROM '${output.path}/${path}'`)
          : textOf(`${output.path}/${path}`),
      ),
    );
  };

  test('is as if it had always had the new column', async () => {
    const typed = Object.entries(VALUES).map(([type, value], at) => `${literal(value)}::${type} AS c${at}`);
    const texts = `'' AS "a/b", e'"x",\\t\\r\\n12' AS "0", '\\N' AS n, ['NULL', NULL, 'a, 1'] AS l, '{"a":[1,"2"]}'::JSON AS j`;

    const [late, early] = await rewritten(`${typed}, ${texts}, {d: 9999999999999999.99, s: '-1'} AS s`);

    expect(late).toEqual(early);
  });

  test('keeps rows that are all NULL', async () => {
    const [late, early] = await rewritten(`unnest([NULL, 'a', NULL, '', NULL]) AS v`);

    expect(late).toEqual(early);
  });
});

test('a partition is the same one under another type or spelling', async () => {
  const output = { path: `${folderWith()}/out`, partitionBy: ['day'], mode: 'overwrite-partitions' };
  await write(output, 'SELECT unnest([4, 5]) AS day, 1 AS n');
  await write(output, 'SELECT 5.0 AS "Day", 2 AS n');
  await write(output, 'SELECT 5000000000 AS day, 3 AS n');
  await expect(write(output, 'SELECT 5.5 AS day, 4 AS n')).rejects.toThrow('column day:');

  expect((await manifestOf(output.path)).columns[0]).toEqual({ name: 'day', type: 'BIGINT' });
  expect(await duck(`SELECT day || ':' || n FROM '${output.path}/*/*.parquet' ORDER BY day`)).toEqual([
    ['4:1'],
    ['5:2'],
    ['5000000000:3'],
  ]);
});
