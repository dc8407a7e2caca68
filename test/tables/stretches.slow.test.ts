import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { Normalizer } from '../../engine/formats/text/normalize.ts';
import { MB, sum } from '../../engine/units.ts';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';
import { range, sortedLines } from '../support/rows.ts';

const ROWS = 60_000;
const ODD = 35_000;
const PADDING = 'x'.repeat(200);
const CSV = { head: 'n;day;v;note\n', row: (n) => `${n};31.01.2024;1,5;"a\n${PADDING}"\n`, lines: 2 };
const JSONL = {
  head: '',
  row: (n) => `{"n":${n},"day":"2024-01-31","v":1.5,"s":{"a":[1]},"note":"${PADDING}"}\n`,
  lines: 1,
};

test.each([
  ['a row that is too long', CSV, '1;2;3;4;5\n', { badRows: 1 }],
  ['a value that is not its type', CSV, 'many;31.01.2024;1,5;x\n', { badRows: 1 }],
  ['an empty row', CSV, ';;;\n', { emptyRows: 1 }],
  ['a line that is not JSON', JSONL, '{"n":\n', { badRows: 1 }],
])('%s sends only its stretch through the tokenizer', async (_, { head, row, lines }, odd, counts) => {
  using add = vi.spyOn(Normalizer.prototype, 'add');
  const path = join(folderWith({ t: head + range(ROWS, (n) => (n === ODD ? odd : '') + row(n)).join('') }), 't');
  const sql = `SELECT count(*), sum(v), min(day), max(day), count(*) FILTER (n + 1 = place), count(DISTINCT t.x)
    FROM (SELECT *, ${head ? 'note' : 's'} AS x, row_number() OVER () AS place FROM t) t`;

  const { result } = await runInProcess({ sql, tables: { t: { path, types: { n: 'BIGINT' }, maxBadRows: 1 } } });

  expect(await sortedLines(result)).toEqual([`${ROWS},${ROWS * 1.5}.0,2024-01-31,2024-01-31,${ROWS},1`]);
  const { rejects, ...receipt } = result.receipt.tables.t;
  expect(receipt).toMatchObject(counts);
  if (rejects) expect(JSON.parse(readFileSync(rejects, 'utf8')).line).toBe(ODD * lines + (head ? 2 : 1));
  expect(sum(add.mock.calls, ([bytes]) => bytes.length)).toBeLessThan(7 * MB);
});
