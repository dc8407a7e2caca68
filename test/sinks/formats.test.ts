import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { literal } from '../../engine/duckdb/sql-text.ts';
import { folderWith } from '../support/files.ts';
import { duck, manifestOf, textOf, VALUES, write } from './support.ts';

const TASKS = [
  `SELECT * FROM (VALUES (1, 'a,"b"'), (2, '')) t(n, s)`,
  `SELECT 0 AS n, '' AS s WHERE false`,
  `SELECT * FROM (VALUES (3, NULL), (4, e'x\\ty\\nz')) t(n, s)`,
];
const OBJECTS = ['{"n":1,"s":"a,\\"b\\""}', '{"n":2,"s":""}', '{"n":3,"s":null}', '{"n":4,"s":"x\\ty\\nz"}'];

describe.each(['', '.gz'])('one text file%s', (gz) => {
  const written = async (format, ...queries) => {
    const folder = folderWith();
    await write(`${folder}/out.${format}${gz}`, ...queries);
    expect(readdirSync(folder)).toEqual([`out.${format}${gz}`]);
    const bytes = readFileSync(`${folder}/out.${format}${gz}`);
    return String(gz ? gunzipSync(bytes) : bytes);
  };

  test('is the parts in order after one header', async () => {
    expect(await written('csv', ...TASKS)).toBe('n,s\n1,"a,""b"""\n2,""\n3,\n4,"x\ty\nz"\n');
    expect(await written('tsv', ...TASKS)).toBe('n\ts\n1\t"a,""b"""\n2\t""\n3\t\n4\t"x\ty\nz"\n');
    expect(await written('jsonl', ...TASKS)).toBe(`${OBJECTS.join('\n')}\n`);
    expect(JSON.parse(await written('json', ...TASKS))).toEqual(OBJECTS.map((text) => JSON.parse(text)));
  });

  test('may be empty', async () => {
    expect(await written('csv', TASKS[1])).toBe('n,s\n');
    expect(await written('jsonl', TASKS[1])).toBe('');
    expect(JSON.parse(await written('json', TASKS[1]))).toEqual([]);
  });

  test('numbers repeated names, and takes any other', async () => {
    const query = `SELECT 1 AS a, 2 AS a, 3 AS "A", 4 AS result, 5 AS item, 6 AS "x,""y"`;
    expect(await written('csv', query)).toBe('a,a_1,A_2,result,item,"x,""y"\n1,2,3,4,5,6\n');
    expect(JSON.parse(await written('json', query))).toEqual([{ a: 1, a_1: 2, A_2: 3, result: 4, item: 5, 'x,"y': 6 }]);
  });
});

test.each(['csv', 'tsv', 'jsonl', 'json', 'parquet'])('each %s part in a folder stands alone', async (format) => {
  const path = `${folderWith()}/out`;
  await write({ path, format }, ...TASKS);
  const manifest = await manifestOf(path);
  const columns = [
    { name: 'n', type: 'INTEGER' },
    { name: 's', type: 'VARCHAR' },
  ];
  expect(manifest).toMatchObject({
    formatVersion: 1,
    format,
    columns,
    partitionBy: [],
    files: [{ rows: 2 }, { rows: 2 }],
  });
  for (const file of manifest.files) expect(readFileSync(`${path}/${file.path}`)).toHaveLength(file.bytes);
  expect(await duck(`SELECT n::INTEGER FROM '${path}/part-*.${format}'`)).toEqual([[1], [2], [3], [4]]);
});

test.each([['out.parquet'], ['out'], ['out', 'n']])('an empty result keeps its columns: %s %s', async (name, ...by) => {
  const path = `${folderWith()}/${name}`;
  await write({ path, partitionBy: by }, TASKS[1]);
  const files = name === 'out' ? `${path}/**/*.parquet` : path;
  expect(await duck(`SELECT column_name FROM (DESCRIBE FROM '${files}')`)).toEqual([['n'], ['s']]);
});

test.each(['parquet', 'jsonl', 'json', 'csv'])('values come back from %s unchanged', async (format) => {
  const types = Object.keys(VALUES);
  const query = `SELECT ${types.map((type, i) => `${literal(VALUES[type])}::${type} AS c${i}`)}`;
  const path = `${folderWith()}/out.${format}`;
  await write(path, query);
  const declared = `columns = {${types.map((type, i) => `c${i}: ${literal(type.replace(/BIGNUM|BIT|BLOB|TIME_NS/, 'VARCHAR'))}`)}}`;
  const file = { parquet: `'${path}'`, csv: `read_csv('${path}', header = true, ${declared})` }[format];
  // DuckDB's JSON reader rounds long numbers, so they are handed to it as text.
  const quoted = (await textOf(path)).replace(/(?<=":|[[,])-?\d[\d.]*(?=[,\]}])/g, '"$&"');
  const from = file ?? `read_json('${folderWith({ 'q.json': quoted })}/q.json', ${declared})`;
  const asText = types.map((type, i) => `c${i}::${type}::VARCHAR`);
  expect(await duck(`SELECT ${asText} FROM ${from}`)).toEqual(await duck(`SELECT ${asText} FROM (${query})`));
});

test('JSON stays valid with NaN and Infinity in it', async () => {
  const path = `${folderWith()}/out.jsonl`;
  await write(path, `SELECT 'nan'::DOUBLE AS a, {s: 'say "NaN" é', x: ['-inf'::FLOAT, 2]} AS b, NULL::DOUBLE AS c`);
  expect(JSON.parse(await textOf(path))).toEqual({ a: 'NaN', b: { s: 'say "NaN" é', x: ['-Infinity', 2] }, c: null });
});

test('a number too long for Parquet is refused, not rounded', async () => {
  const writing = write(`${folderWith()}/out.parquet`, `SELECT ${2n ** 127n - 1n}::HUGEINT AS n`);
  await expect(writing).rejects.toMatchObject({ kind: 'data', message: expect.stringContaining('to VARCHAR') });
});

test('any text survives as a folder name, and rows keep their order in it', async () => {
  const tricky = fc.constantFrom(
    null,
    '',
    'NULL',
    'null',
    '__HIVE_DEFAULT_PARTITION__',
    '..',
    'a/b',
    'a',
    'A',
    '%41+ =',
  );
  const keys = fc.array(fc.oneof(tricky, fc.string({ unit: 'grapheme', maxLength: 4 })), {
    minLength: 1,
    maxLength: 12,
  });
  const property = fc.asyncProperty(keys, async (values) => {
    const path = `${folderWith()}/out`;
    const rows = values.map((value, i) => `(${value === null ? 'NULL' : literal(value)}, ${i})`);
    const query = `SELECT k::VARCHAR COLLATE NOCASE AS k, n FROM (VALUES ${rows}) t(k, n) ORDER BY n DESC`;
    await write({ path, partitionBy: ['K'] }, query);
    const files = `read_parquet('${path}/*/*.parquet', hive_types = {k: VARCHAR})`;
    expect((await duck(`SELECT k FROM ${files} ORDER BY n`)).flat()).toEqual(values);
    for (const file of (await manifestOf(path)).files) {
      const numbers = (await duck(`FROM read_parquet('${path}/${file.path}', hive_partitioning = false)`)).flat();
      expect(numbers).toHaveLength(file.rows);
      expect(numbers).toEqual(numbers.toSorted((a, b) => b - a));
    }
  });
  await fc.assert(property, { seed: 3, numRuns: 25 });
});

test('partitions nest in the order given', async () => {
  const path = `${folderWith()}/out/`;
  const query = `SELECT 7 AS n, NULL::INTEGER AS "a b", DATE '2026-12-01' AS day`;
  await write({ path, format: 'csv', partitionBy: ['day', 'a b'] }, query);
  const { files, partitionBy } = await manifestOf(path);
  expect(partitionBy).toEqual(['day', 'a b']);
  expect(files[0].path).toMatch(/^day=2026-12-01\/a%20b=__HIVE_DEFAULT_PARTITION__\/part-[^/]+\.csv$/);
  expect(await textOf(`${path}${files[0].path}`)).toBe('n\n7\n');
});
