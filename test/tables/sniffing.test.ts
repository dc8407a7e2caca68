import fc from 'fast-check';
import { expect, test } from 'vitest';
import { read } from './read.ts';

const RUNS = Number(process.env.FANJOIN_READER_RUNS ?? 60);
const SEED = Number(process.env.FANJOIN_READER_SEED ?? 1);

const text = fc
  .array(fc.constantFrom('a', 'b', 'Zed', ',', ';', '|', '\t', ' ', '#', '# ', '"', "'", '\n', '::'), { maxLength: 5 })
  .map((parts) => parts.join(''));
const table = fc.integer({ min: 1, max: 4 }).chain((width) =>
  fc.record({
    names: fc.constant(['id', 'first name', '#tags', 'note; more'].slice(0, width)).chain((names) => {
      return fc.shuffledSubarray(names, { minLength: width });
    }),
    rows: fc.array(fc.array(fc.option(text), { minLength: width, maxLength: width }), { maxLength: 5 }),
  }),
);

/** As RFC 4180 has it: a field is quoted only if it must be. */
function write(rows, delimiter, newline) {
  const field = (value) =>
    value === '' || [delimiter, '"', '\n'].some((mark) => value?.includes(mark))
      ? `"${value.replaceAll('"', '""')}"`
      : (value ?? '');
  return rows.map((row) => row.map(field).join(delimiter) + newline).join('');
}

test('a well-formed table full of other delimiters reads back exactly with no settings, or the run asks', {
  timeout: 3_600_000,
}, async () => {
  let asked = 0;
  const readsBack = async ({ names, rows }, [name, delimiter], newline) => {
    const outcome = await read(write([names, ...rows], delimiter, newline), { name }).catch((error) => error);
    if (outcome instanceof Error) {
      expect(outcome).toMatchObject({ exitStatus: 2, message: expect.stringMatching(/tables\.t\.\w+/) });
      asked++;
      return;
    }
    expect(Object.keys(outcome.types)).toEqual(names);
    expect(outcome.rows).toEqual(rows.filter((row) => row.length === 1 || row.some((cell) => cell !== null)));
  };
  const kind = fc.constantFrom(['t.csv', ','], ['t.tsv', '\t']);
  await fc.assert(fc.asyncProperty(table, kind, fc.constantFrom('\n', '\r\n'), readsBack), {
    seed: SEED,
    numRuns: RUNS,
  });
  expect(asked).toBeLessThan(RUNS / 10);
});

const BODY = 'id,v\n1,a\n2,b\n';
const ROWS = ['id v', '1 a', '2 b'];

test.each([
  ['another delimiter in quotes', 'id,v\n1,ok\n2,"late; call"\n', ['id v', '1 ok', '2 late; call']],
  ['lists in the last column', 'id,v\n1,a|b\n2,c|d\n', ['id v', '1 a|b', '2 c|d']],
  ['one column of lists', 'tags\na|b\nc|d\n', ['tags', 'a|b', 'c|d']],
  ['one column of full names', 'full name\nAnn Lee\nBob Ray\n', ['full name', 'Ann Lee', 'Bob Ray']],
  ['a comma in a name and in numbers', 'k;net, EUR\na;1,5\nb;2,5\n', ['k net, EUR', 'a 1.5', 'b 2.5']],
  ['a header that starts with a hash', '#id,v\n1,a\n', ['#id v', '1 a']],
  ['a header with a blank name, and a blank line', ',a,b\n\nx,y,z\n', ['column0 a b', 'x y z']],
  ['a comment as wide as the table', `# gauge 4, "north\n#\n${BODY}`, ROWS, 2],
  ['comments with no space', `#Version: 1\n#Made by a, b, c\n${BODY}`, ROWS, 2],
  ["Excel's line that gives the delimiter", 'sep=;\nk;v\na,b;c\n', ['k v', 'a,b c'], 1],
  ['a title of one word', `Sales\n${BODY.replaceAll(',', ';')}`, ROWS, 1],
  ['a preamble of pairs', 'Account;7\nFrom;May\nid;v;w\n1;a;b\n', ['id v w', '1 a b'], 2],
  ['a title', `Sales report\n${BODY}`, ROWS, 1],
  ['a title above semicolons', `Sales, by shop\n${BODY.replaceAll(',', ';')}`, ROWS, 1],
  ['a title with commas', `Sales, by shop, 2024\n\n${BODY}`, ROWS, 2],
  ['a padded title above words', 'Staff,,\nname,city,team\nAnn,Rome,red\n', ['name city team', 'Ann Rome red'], 1],
  ['a padded preamble', 'Sales,,\nBy,Ann,\nid,v,w\n1,a,b\n', ['id v w', '1 a b'], 2],
  [
    'a preamble of pairs above years',
    '"Source","WB",\n\n"Updated","2024-01-25",\n\n"Area","2020","2021",\n"A","5","6",\n',
    ['Area 2020 2021', 'A 5 6'],
    4,
  ],
])('%s is read as it was meant', async (_, content, expected, skippedLines) => {
  const { rows, result, receipt } = await read(content);
  expect([result.columns.map(({ name }) => name), ...rows].map((row) => row.join(' '))).toEqual(expected);
  expect(receipt.tables.t.skippedLines).toBe(skippedLines);
});

test.each([
  [
    'name\nSmith, John\nDoe, Jane\n',
    /"name" may be a title or the header.*skipRows: 1.*delimiter/s,
    { delimiter: ';' },
    2,
  ],
  ['Our staff\nname;city\nAnn;Rome\n', /"Our staff" may be a title/, { skipRows: 1 }, 1],
  ['Who,,How much\nid,name,v\n1,Ann,2\n', /may be a title.*skipRows: 1/s, { skipRows: 1 }, 1],
  ['k,v\n,kg\na,1\nb,2\n', /line 2.* looks like units.*skipRows: 2/s, { skipRows: 2, columns: ['k', 'v'] }, 2],
  ['{"a":1,"b":2}\n', /looks like JSON.*format: jsonl/s, { format: 'jsonl' }, 1],
  ['a;b,c\nd;e,f\n', /delimiter may be ";" or ","/, { delimiter: ',' }, 1],
])('%j is asked about', async (content, question, answer, count) => {
  await expect(read(content)).rejects.toThrow(question);
  expect((await read(content, answer)).rows).toHaveLength(count);
});

test('without a header, the delimiter is the one that leaves numbers whole', async () => {
  expect((await read('1,a|b\n2,c|d\n', { columns: ['id', 'tags'] })).rows[0]).toEqual(['1', 'a|b']);
  expect((await read('1;2,5\n3;4,5\n', { columns: ['id', 'v'] })).rows[0]).toEqual(['1', '2.5']);
});

test('a file with no rows may have the title that the first file has', async () => {
  const { rows, receipt } = await read({ 'a.csv': `Day one\n${BODY}`, 'b.csv': 'Day two\nid,v\n' });
  expect([rows.length, receipt.tables.t.skippedLines]).toEqual([2, 2]);
});
