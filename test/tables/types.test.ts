import fc from 'fast-check';
import { expect, test } from 'vitest';
import { read } from './read.ts';

const RUNS = Number(process.env.FANJOIN_READER_RUNS ?? 40);
/** More rows than a sample takes. */
const FILLER = 1100;

const FAMILIES = {
  csv: [
    [
      '7',
      '-12',
      '7.0',
      '0.5',
      '1.10',
      '2.125',
      '9.00',
      '1,5',
      '1.234',
      '1.234,5',
      '9223372036854775808',
      '1.5e-07',
      '0.1234567890123456',
      '007',
      'NA',
      ' 8',
      '',
    ],
    [
      '2024-02-29',
      '2023-02-29',
      '2024-01-02 03:04:05',
      '2024-01-02T03:04:05.123456789',
      '2024-01-02 03:04:05+02',
      '01/02/2024',
      '13/02/2024',
      '02/13/2024',
      'true',
      '',
    ],
  ],
  jsonl: [
    [
      '7',
      '7.0',
      '0.50',
      '1e2',
      '1e-7',
      '1e22',
      '123456789012345678901',
      '0.12345678901234567891',
      '"7"',
      '"2024-01-02"',
      'true',
      'null',
      '[1]',
    ],
    [
      '{"a":1}',
      '{"a":1.5}',
      '{"b":"x"}',
      '{"a":[1]}',
      '{"d":"2024-01-02"}',
      '{"d":"2024-02-30"}',
      '{}',
      '[1,2]',
      '[1234567890123456789012]',
      '[null,0.5]',
      '[]',
      'null',
    ],
  ],
};

test.each(Object.keys(FAMILIES))(
  'in %s, neither the sample nor the split size changes a type or a value',
  { timeout: 3_600_000 },
  async (format) => {
    const outcome = (values, splitSize) => {
      const lines = values.map((value) => (format === 'csv' ? `x;${value}\n` : `{"k":"x","v":${value}}\n`));
      const options = format === 'csv' ? { columns: ['k', 'v'], delimiter: ';' } : {};
      return read(lines.join(''), { format, splitSize, ...options }).then(
        ({ rows, types }) => [
          types.v.split(/[(), ]+/).sort(),
          new Set(
            rows.map(([, v]) =>
              v
                ?.split(/[{}, ]+/)
                .sort()
                .join(),
            ),
          ),
        ],
        (error) => {
          if (error.kind !== 'data') throw error;
          return 'a question';
        },
      );
    };
    const agrees = async ([first, ...rest]) => {
      const late = [...Array(FILLER).fill(first), ...rest];
      const sampled = await outcome([first, ...rest], Infinity);
      expect(await outcome(late, Infinity)).toEqual(sampled);
      expect(await outcome([...late, ...Array(FILLER).fill(first), ...rest.toReversed()], FILLER * 6)).toEqual(sampled);
    };
    const values = fc.oneof(
      ...FAMILIES[format].map((family) => fc.array(fc.constantFrom(...family), { minLength: 2, maxLength: 4 })),
    );
    await fc.assert(fc.asyncProperty(values, agrees), {
      seed: 1,
      numRuns: RUNS,
      examples: format === 'jsonl' ? [[['1e-7', '7', '[1]']]] : [],
    });
  },
);

test.each([
  ['INTEGER[]', '[1, NULL]', '[1.5]'],
  ['INTEGER[]', '[]', '[a, 1]'],
  ['STRUCT(day DATE)', "{'day': 2026-12-01}", "{'day': 2026-12-01 10:30:00}"],
  ['MAP(VARCHAR, DECIMAL(9,2))', '{a=1.25}', '{a=1.255}'],
])('a member of a declared %s is never rounded or dropped', async (type, good, bad) => {
  const file = (value) => `id,v\n1,"${good}"\n2,"${value}"\n`;
  expect((await read(file(good), { types: { v: type } })).rows.map(([, value]) => value)).toEqual([good, good]);
  await expect(read(file(bad), { types: { v: type } })).rejects.toThrow(/line 3, column v: .* is not an? /);
});
