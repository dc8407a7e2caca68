import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { explain, run } from 'fanjoin';
import { describe, expect, test } from 'vitest';
import { duck } from '../sinks/support.ts';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';
import { linesOf, range } from '../support/rows.ts';

/** Forty files, of which the second, which no sample takes, is different. */
const forty = (extension, usual, odd) =>
  Object.fromEntries(range(40, (n) => [`p${String(n).padStart(2, '0')}.${extension}`, n === 1 ? odd : usual(n)]));
const late = (early, last) => ({ 't.csv': linesOf('id,v', 30_001, (id) => `${id},${id < 30_000 ? early(id) : last}`) });

async function answer(sql, files, settings = {}) {
  const table = typeof files === 'string' ? files : folderWith(files);
  const { result } = await runInProcess({ sql, tables: { t: table }, ...settings });
  return result.preview(10);
}

describe.each([{}, { splitSize: '100KB' }])('a query that fits only what the sample missed, with %j', (settings) => {
  test.each([
    ['a column in one file', 'SELECT sum(extra) FROM t', forty('csv', (n) => `id\n${n}\n`, 'id,extra\n1,7\n'), ['7']],
    [
      'a key in one file',
      'SELECT sum(extra) FROM t',
      forty('jsonl', (n) => `{"id":${n}}\n`, '{"id":1,"extra":7}\n'),
      ['7'],
    ],
    [
      'a nested key in one file',
      'SELECT sum(a.extra) FROM t',
      forty('jsonl', (n) => `{"a":{"id":${n}}}\n`, '{"a":{"extra":7}}\n'),
      ['7'],
    ],
    ['a column that is empty at first', 'SELECT sum(v) FROM t', late(() => '', '2.5'), ['2.5']],
    ['the same, under another name', 'SELECT sum(w) FROM (SELECT v AS w FROM t)', late(() => '', '4'), ['4']],
    ['a column that is all digits at first', "SELECT count(*) FROM t WHERE v LIKE 'A%'", late(String, 'A7'), ['1']],
    ['a header with no rows', 'SELECT count(*), sum(v) FROM t', { 't.csv': 'id,v\n' }, ['0', null]],
    [
      'empty columns that need different types',
      'SELECT count(*), sum(a * b), max(year(day)), max(upper(note)) FROM t',
      { 't.csv': 'id,a,b,day,note\n1,,,,\n' },
      ['1', null, null, null],
    ],
  ])('%s', async (_, sql, files, row) => {
    expect(await answer(sql, files, settings)).toEqual([row]);
  });
});

test('`types` may name a column of one file, and a mapper may read one', async () => {
  const path = folderWith(forty('csv', (n) => `id\n${n}\n`, 'id,extra\n1,007\n'));
  const declared = await runInProcess({
    sql: 'SELECT sum(extra) FROM t',
    tables: { t: { path, types: { extra: 'INTEGER' } } },
  });
  expect(await declared.result.preview(1)).toEqual([['7']]);

  const job = `import { defineJob, map } from 'fanjoin';
    export default defineJob({
      tables: { t: '${path}' },
      steps: ({ t }) =>
        map(t, { reads: ['extra'], emits: { extra: 'VARCHAR' } }, (row, emit) => { if (row.extra) emit(row); }),
    });`;
  expect(await (await run(join(folderWith({ 'job.ts': job }), 'job.ts'))).preview(5)).toEqual([['007']]);
});

test('a field of a Parquet struct may be in one file only', async () => {
  const folder = folderWith();
  for (const n of range(14, Number)) {
    await duck(
      `COPY (SELECT {id: ${n}${n === 3 ? ', extra: 7' : ''}} AS a) TO '${join(folder, `p${n + 10}.parquet`)}'`,
    );
  }
  expect(await answer('SELECT sum(a.extra) FROM t', folder)).toEqual([['7']]);
});

test.each([
  ['SELECT nmae FROM t', /"nmae" not found/],
  ['SELECT sum(name) FROM t', /name is text/],
  ['SELECT lower(id) FROM t', /lower\(BIGINT\)/],
])('a real mistake is still reported: %s', async (sql, message) => {
  const files = forty('csv', (n) => `id,name\n${n},Ann\n`, 'id,name\n1,Bob\n');
  await expect(answer(sql, files)).rejects.toMatchObject({ exitStatus: 2, message: expect.stringMatching(message) });
});

test('a mistake that no other row could cure reads nothing, and explain reads nothing for any', async () => {
  const job = { sql: 'SELECT nmae FROM t', tables: { t: folderWith(late(String, 'A7')) }, splitSize: '100KB' };
  const work = folderWith();
  await expect(runInProcess(job, { work })).rejects.toThrow(/"nmae" not found/);
  expect(existsSync(join(work, 'cache'))).toBe(false);
  await expect(explain({ ...job, sql: 'SELECT lower(v) FROM t' })).rejects.toThrow(/lower\(BIGINT\).*A run would/s);
});
