import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { run } from 'fanjoin';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';
import { range, sortedLines } from '../support/rows.ts';
import { read, readPath } from './read.ts';

const RUNS = Number(process.env.FANJOIN_READER_RUNS ?? 25);
const SEED = Number(process.env.FANJOIN_READER_SEED ?? 1);

const shown = (rows) => rows.map((row) => row.map((cell) => cell ?? 'NULL').join('/'));

describe.each([Infinity, 9])('in splits of %d', (splitSize) => {
  test.each([
    ['empty rows', 'a,b,c\r\n1,x,2\r\n,,\r\n,y,\r\n,,\r\n', {}, ['1/x/2', 'NULL/y/NULL'], { emptyRows: 2 }],
    ['empty rows that are kept', 'a,b\n1,x\n,\n', { keepEmptyRows: true }, ['1/x', 'NULL/NULL'], {}],
    ['short rows', 'a,b,c\n1\n2,x\n\n3,y,z\n', { padShortRows: true }, ['1/NULL/NULL', '2/x/NULL', '3/y/z'], {}],
    ['a footer', 'a,b\n1,x\n2,y\n___\n"By hand,\n3,z', { skipFooter: 3 }, ['1/x', '2/y'], { skippedLines: 3 }],
    ['a zipped footer', gzipSync('a,b\n1,x\n2,y\nend\n'), { skipFooter: 2 }, ['1/x'], { skippedLines: 2 }],
    ['comments', '//,"\na,b\n1,"x\n// y"\n//,"\n2,z\n', { comment: '//' }, ['1/x\n// y', '2/z'], { skippedLines: 2 }],
    ['comments in JSON', '{"a":1}\n# b\n{"a":2}\n', { comment: '#', name: 'a.jsonl' }, ['1', '2'], { skippedLines: 1 }],
    ['\\N', 'a,b\n\\N,"\\N"\n1,\\N\n\\N,\\N\n', {}, ['NULL/\\N', '1/NULL', 'NULL/NULL'], {}],
    ['\\N that is not among the nulls', 'a,b\n1,\\N\n', { nulls: [''] }, ['1/\\N'], {}],
    [
      'escapes',
      'a|b\n1|x\\ty\\n\n2|\\\\N\n3|\\N\n4|p\\\n5\\|q\\|\n6|C:\\dir\\\\\n',
      { escape: '\\' },
      ['1/x\ty\n', '2/\\N', '3/NULL', '4/p\n5|q|', '6/C:\\dir\\'],
      {},
    ],
  ])('%s', async (_, content, keys, expected, counts) => {
    const { rows, receipt } = await read(content, { splitSize, ...keys });
    const { skippedLines, emptyRows } = receipt.tables.t;
    expect([shown(rows), { skippedLines, emptyRows }]).toEqual([expected, counts]);
  });

  test.each([
    ['a footer', 'a;b\n1;2\n3;4\n____\n"By\nhand"\n', /line 4.*skipFooter: 3/s],
    ['a total', 'a,b\nx,2\nTotal,2\n', /skipFooter/],
    ['a comment', 'a,b\n1,2\n# reset\n3,4\n', /comment: "#"/],
    ['a comment as wide as a row', '# top\na,b\nx,2\n# x, y\n', /line 4: it may be a comment/],
    ['short rows', 'a,b,c\n1,2,3\n4,5\n6,7,8\n9,1\n2,3,4\n', /padShortRows: true/],
    ['an escape', 'a|b\n1|x\n2|y\\|z\n3|w\n', /escape: "\\\\"/],
    ['a stray manifest', { a: '1|x\n2|y\n', list: '{\n"files": []\n}\n' }, /narrow tables\.t\.path/, ['k', 'v']],
    ['the format', { 'a.jsonl': '{"a":1}\n', 'b.jsonl': 'a,b\n1,2\n' }, /tables\.t\.format/],
  ])('%s is named as the cause, and maxBadRows is not advised', async (_, content, cause, columns) => {
    const { message } = await read(content, { splitSize, columns }).catch((error) => error);
    expect(message).toMatch(cause);
    expect(message).not.toContain('maxBadRows');
  });

  test.each(['a,b\n1,2\n3,4,5\n6,7\n', 'a,b\n1,2\n3\n6,7\n'])('maxBadRows is advised for %j', (content) =>
    expect(read(content, { splitSize })).rejects.toThrow(/line 3.*maxBadRows/s),
  );
});

test('escapes, comments and a footer give the same rows wherever the file is split', {
  timeout: 3_600_000,
}, async () => {
  const text = fc.array(fc.constantFrom('a', '\\', '\n', '|', '"', '#', 'N'), { minLength: 1, maxLength: 4 });
  const cell = fc.option(fc.record({ parts: text, isQuoted: fc.boolean() }));
  const row = fc.record({ cells: fc.tuple(cell, cell), comment: fc.constantFrom('', '', '#|"\n', '#\n') });
  const field = ({ parts, isQuoted }) => {
    if (isQuoted) return `"${parts.join('').replace(/[\\"]/g, '\\$&')}"`;
    return parts.join('').replace(/[^aN]/g, '\\$&');
  };
  const readsBack = async (rows, splitSize) => {
    const lines = rows.map(({ cells, comment }) => `${comment}${cells.map((c) => (c ? field(c) : '\\N')).join('|')}\n`);
    const keys = { delimiter: '|', escape: '\\', comment: '#', skipFooter: 2, header: true, splitSize };
    const result = await read(`p|q\n${lines.join('')}"the|end\n\\\n`, keys);
    expect(result.rows).toEqual(rows.map(({ cells }) => cells.map((c) => c?.parts.join('') ?? null)));
    expect(result.receipt.tables.t.skippedLines).toBe(2 + rows.filter(({ comment }) => comment).length);
  };
  const property = fc.asyncProperty(fc.array(row, { maxLength: 4 }), fc.integer({ min: 2, max: 20 }), readsBack);
  await fc.assert(property, { seed: SEED, numRuns: RUNS });
});

test('what is skipped is counted once, however often the file is read', async () => {
  const t = join(folderWith({ 't.csv': `# top\nk,v\n${'1,2\n,\n'.repeat(5)}` }), 't.csv');
  const sql = 'SELECT count(*) FROM t a JOIN (SELECT k, max(v) m FROM t GROUP BY k) b ON a.v = b.m';
  const { result } = await runInProcess({ sql, tables: { t }, splitSize: 12 });
  expect(result.receipt.tables.t).toMatchObject({ skippedLines: 1, emptyRows: 5 });
});

describe('what fanjoin writes reads back whole', () => {
  const ROWS = [
    ['# top', 'b', '1'],
    [null, null, null],
    ['\\N', '', null],
    ['# a', 'b;c', null],
    ['', null, null],
    [' x', ' y', '2'],
  ];
  const values = (rows) => rows.map((row) => `(${row.map((cell) => (cell === null ? 'NULL' : `'${cell}'`))})`);
  const sql = `SELECT a AS "# a", b AS "b;c", n::INTEGER AS n FROM (VALUES ${values(ROWS)}) v(a, b, n)`;

  test.each(['out.csv', 'out.tsv.gz', 'out/'])('from %s', async (name) => {
    const path = join(folderWith(), name);
    await runInProcess({ sql, output: name === 'out/' ? { path, format: 'csv' } : path });
    const { rows, types } = await readPath(path);
    expect([Object.keys(types), rows]).toEqual([['# a', 'b;c', 'n'], ROWS]);
  });

  test.each([
    [['k'], [[null], ['a;b'], ['k'], ['c;d']]],
    [
      ['k', 'v'],
      [
        ['k', 'v'],
        ['x', 'y'],
      ],
    ],
  ])('also with the columns %j and rows that look like a header', async (names, rows) => {
    const output = join(folderWith(), 'out.csv');
    await runInProcess({ sql: `FROM (VALUES ${values(rows)}) t(${names})`, output });
    expect((await readPath(output)).rows).toEqual(rows);
  });

  test('and standard output quotes the text \\N', async () => {
    expect(await sortedLines(await run({ sql: `SELECT '\\N', '# a', NULL, ''` }))).toEqual(['"\\N","# a",,""']);
  });
});

describe('JSON', () => {
  const many = (line) => `${line}\n`.repeat(9000);
  const long = range(3000, (n) => `{"v":${n},"pad":"${'x'.repeat(20)}"}`).join(',');

  test.each([
    ['objects that run on', '{"v":1,"s":"}{"}{"v":2} {"v":3}', 'sum(v)', '6'],
    ['some lines that run on', '{"v":1}\n{"v":2}{"v":3}\n{"v":4}\n', 'sum(v)', '10'],
    ['a later object over two lines', '{"v":1}\n{"v":2,\n"w":0}\n{"v":3}\n', 'sum(v)', '6'],
    ['a comma after each', '{"v":1},\n{"v":2},\n{"v":3}\n', 'sum(v)', '6'],
    ['a document of long lines', `{"all":[${long},\n${long}\n]}\n`, 'sum(len("all"))', '6000'],
    ['a key in another case in another file', { a: '{"qty":2}\n', b: '{"Qty":5}\n' }, 'sum(qty)', '7'],
    ['a key in another case, late', `${many('{"qty":1}')}{"QTY" : 5}\n`, 'sum(qty)', '9005'],
    ['the same beside a nested one', `${many('{"id":1,"s":{"ID":9}}')}{"Id":5}\n`, 'sum(id)', '9005'],
    ['the same beyond ASCII', `${many('{"é":1,"x":1}')}{"\\u00c9":5}\n`, 'sum(é)', '9005'],
    ['a nested key in another case', '{"s":{"a":1}}\n{"s":{"A":2}}\n', 'sum(s.a)', '3'],
    ['both cases in one object', '{"e":1}\n{"e":2,"E":30}\n{"E":40}\n', 'sum(e), sum(E_1)', '3,70'],
    ['the same, late', `${many('{"e":1,"x":1}')}{"E":40}\n{"e":2,"E":30}\n`, 'sum(e)', '9002'],
  ])('%s', async (_, content, select, expected) => {
    const t = folderWith(typeof content === 'string' ? { data: content } : content);
    for (const splitSize of [undefined, 60_000]) {
      const { result } = await runInProcess({ sql: `SELECT ${select} FROM t`, tables: { t }, splitSize });
      expect(await sortedLines(result)).toEqual([expected]);
    }
  });

  test('an object that is cut short takes no other of its line with it', async () => {
    const { rows } = await read('{"v":1}\n{"v":2}{"v":3}{"v":', { name: 'a.jsonl', maxBadRows: 1 });
    expect(rows.flat()).toEqual(['1', '2', '3']);
  });

  test('a first line that is cut short is one bad row', async () => {
    const { rows } = await read('{"v":[1,\n{"v":2}\n{"v":3}\n', { name: 'a.jsonl', maxBadRows: 1 });
    expect(rows).toEqual([['2'], ['3']]);
  });
});
