import { readdirSync, readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { dataPath, hasData } from '../support/needs.ts';
import { read, readPath } from './read.ts';

const RUNS = Number(process.env.FANJOIN_READER_RUNS ?? 120);
const SEED = Number(process.env.FANJOIN_READER_SEED ?? 1);

const text = fc
  .array(
    fc.constantFrom(
      'a',
      'b',
      '7',
      ' ',
      ' ',
      '"',
      '"',
      "'",
      '\\',
      '\n',
      '\n',
      '\r\n',
      '\r',
      ',',
      ';',
      '\t',
      '|',
      '#',
      'é',
      '👍🏾',
    ),
    { maxLength: 6 },
  )
  .map((parts) => parts.join(''));
const rowsOf = (cell) =>
  fc
    .integer({ min: 1, max: 4 })
    .chain((width) => fc.array(fc.array(cell, { minLength: width, maxLength: width }), { minLength: 1, maxLength: 6 }));
const dialect = fc.record({
  delimiter: fc.constantFrom(',', ',', '\t', ';', '|', ' ', '   ', '||', '→', '<sep>'),
  quote: fc.constantFrom('"', '"', "'"),
  escape: fc.constantFrom(undefined, undefined, '\\'),
  newlines: fc.constantFrom(['\n'], ['\r\n'], ['\n', '\r\n']),
  quotesAll: fc.boolean(),
  header: fc.boolean(),
  bom: fc.boolean(),
  finalNewline: fc.boolean(),
});
const splitSize = fc.oneof(fc.integer({ min: 1, max: 12 }), fc.constant(Infinity));

/** Quotes a field only where it must be, so a quote inside one is left bare. */
function write(
  rows,
  names,
  { delimiter, quote, escape: escaper = quote, newlines, quotesAll, header, bom, finalNewline },
) {
  const field = (value) => {
    if (value === null) return '';
    const mustQuote =
      value === '' ||
      /^ |[\r\n]/.test(value) ||
      value[0] === quote ||
      [...delimiter].some((mark) => value.includes(mark));
    const escaped = [...value].map((character) =>
      character === quote || character === escaper ? escaper + character : character,
    );
    if (quotesAll || mustQuote) return quote + escaped.join('') + quote;
    return escaper === quote ? value : value.replaceAll(escaper, escaper + escaper);
  };
  const lines = [...(header ? [names] : []), ...rows].map((row) => row.map(field).join(delimiter));
  const ended = lines.map((line, index) =>
    index === lines.length - 1 && line && !finalNewline ? line : line + newlines[index % newlines.length],
  );
  return (bom ? '\ufeff' : '') + ended.join('');
}

const asText = (names) => Object.fromEntries(names.map((name) => [name, 'VARCHAR']));

test('a random table in a random dialect reads back the same at any split size', { timeout: 3_600_000 }, async () => {
  const readsBack = async (rows, dialect, splitSize, isZipped) => {
    const names = rows[0].map((_, index) => `name_${'wxyz'[index]}`);
    const content = write(rows, names, dialect);
    const { delimiter, quote, escape: escaper, header } = dialect;
    const options = {
      delimiter,
      quote,
      escape: escaper,
      header,
      keepEmptyRows: true,
      columns: header ? undefined : names,
      types: asText(names),
      splitSize,
    };
    const result = await read(isZipped ? gzipSync(content) : content, {
      ...options,
      name: isZipped ? 'a.csv.gz' : 'a.csv',
    });
    expect(result.rows).toEqual(rows);
    expect(result.receipt.stages[0].rowsIn).toBe(rows.length);
  };
  const isZipped = fc.constantFrom(false, false, false, true);
  await fc.assert(fc.asyncProperty(rowsOf(fc.option(text)), dialect, splitSize, isZipped, readsBack), {
    seed: SEED,
    numRuns: RUNS,
  });
});

test('any text at all gives one answer or one error, whichever reader takes it and wherever it is split', {
  timeout: 3_600_000,
}, async () => {
  const soup = fc.array(fc.constantFrom('a', 'a', ',', ',', ',', '"', '""', ' ', '\n', '\n', '\r\n', '\r', 'N', '\0'), {
    maxLength: 14,
  });
  const agrees = async (parts, delimiter, newline, nulls, splitSize) => {
    const content = `p,q${newline}${parts.join('')}`.replaceAll(',', delimiter === 'whitespace' ? ' ' : delimiter);
    const options = {
      delimiter,
      quote: '"',
      header: true,
      skipRows: 0,
      nulls,
      maxBadRows: 9,
      types: asText(['p', 'q']),
    };
    const outcome = (text, more) =>
      read(text, { ...options, ...more }).then(
        ({ rows }) => rows,
        (error) => [error.kind ?? error.stack, /line \d+/.exec(error.message)?.[0]],
      );
    const whole = await outcome(content);
    expect(await outcome(content, { splitSize })).toEqual(whole);
    // A second byte-order mark sends the file to our own tokenizer, and changes nothing else.
    expect(await outcome(content.replace(`q${newline}`, `q${newline}\ufeff`))).toEqual(parts.length > 0 ? whole : []);
  };
  const settings = [
    fc.constantFrom(',', ' ', '   ', '||', 'whitespace'),
    fc.constantFrom('\n', '\r\n'),
    fc.constantFrom([''], ['N'], ['', 'N']),
  ];
  await fc.assert(fc.asyncProperty(soup, ...settings, fc.integer({ min: 1, max: 6 }), agrees), {
    seed: SEED,
    numRuns: RUNS,
  });
});

test('a quote after half of a doubled delimiter is an ordinary character', async () => {
  const { rows } = await read('p||q\n1|||"x\n2||y\n', { delimiter: '||', splitSize: 2 });
  expect(rows).toEqual([
    ['1', '|"x'],
    ['2', 'y'],
  ]);
});

test('a quoted field that holds whole rows is not taken for them', async () => {
  const note = '\n2,fake\n3,fake\n4,fake\n'.repeat(2000);
  const { rows, tasksRun, receipt } = await read(`id,note\n1,"${note}"\n5,real\n`, { splitSize: 9000 });
  expect(rows).toEqual([
    ['1', note],
    ['5', 'real'],
  ]);
  expect(tasksRun).toBeGreaterThan(receipt.stages[0].tasks);
});

test('ordinary line breaks in fields are guessed rightly, so no split is read twice', async () => {
  const rows = Array.from({ length: 3000 }, (_, id) => [`${id}`, id % 4 ? 'plain' : 'two\nlines', 'end']);
  const content = write(rows, ['id', 'note', 'last'], {
    delimiter: ',',
    quote: '"',
    newlines: ['\n'],
    header: true,
    finalNewline: true,
  });
  const result = await read(content, { splitSize: 1000 });
  expect(result.rows).toEqual(rows);
  expect(result.tasksRun).toBe(result.receipt.stages[0].tasks);
});

describe.runIf(hasData('csv-spectrum'))('csv-spectrum', () => {
  // The expected JSON of location_coordinates holds another phone number than its CSV.
  const names = () =>
    readdirSync(dataPath('csv-spectrum/csvs'))
      .map((name) => name.slice(0, -4))
      .filter((name) => name !== 'location_coordinates');

  test('every file gives its expected rows at every split size', async () => {
    for (const name of names()) {
      const path = dataPath('csv-spectrum/csvs', `${name}.csv`);
      const expected = JSON.parse(readFileSync(dataPath('csv-spectrum/json', `${name}.json`), 'utf8'));
      for (let splitSize = 1; splitSize <= readFileSync(path).length; splitSize++) {
        const { rows, types } = await readPath(path, { splitSize });
        expect(Object.keys(types)).toEqual(Object.keys(expected[0]));
        expect(rows, `${name} in splits of ${splitSize}`).toEqual(expected.map(Object.values));
      }
    }
  });
});
