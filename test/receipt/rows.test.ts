import { inspect } from 'node:util';
import { PreciseDate, PreciseNumber, run } from 'fanjoin';
import { expect, test } from 'vitest';

const rowOf = async (values) => (await (await run({ sql: `SELECT ${values}` })).rows())[0];

test('values that a number or a Date holds are just that', async () => {
  const row = await rowOf(`
    19.99 AS a, 0.1::DECIMAL(38,30) AS b, 0.00000001234::DECIMAL(38,20) AS c,
    9007199254740991::DECIMAL(38,0) AS d, TIMESTAMP '2026-06-14 10:00:00.123' AS e, 1::TINYINT AS f`);

  expect(row).toMatchObject({ a: 19.99, b: 0.1, c: 1.234e-8, d: 2 ** 53 - 1, f: 1 });
  expect(row.e).toStrictEqual(new Date('2026-06-14T10:00:00.123Z'));
});

test('a long DECIMAL keeps every digit, and still counts', async () => {
  const { a, b } = await rowOf('12345678901234567.89 AS a, -9007199254740993::DECIMAL(38,0) AS b');

  expect(a).toBeInstanceOf(PreciseNumber);
  expect([`${a}`, inspect(a), a.toFixed(2), a.toFixed(1), String(b)]).toEqual([
    '12345678901234567.89',
    '12345678901234567.89',
    '12345678901234567.89',
    '12345678901234567.9',
    '-9007199254740993',
  ]);
  expect(a + 2).toBe(12345678901234570);
});

test.each([
  ['TIMESTAMP', '2026-06-14T10:00:00.123456Z'],
  ['TIMESTAMP', '1969-12-31T23:59:59.999001Z'],
  ['TIMESTAMPTZ', '2026-06-14T10:00:00.000010Z'],
  ['TIMESTAMP_NS', '2026-06-14T10:00:00.123456789Z'],
])('the %s %s keeps every digit, and is still a Date', async (type, text) => {
  const { at } = await rowOf(`'${text}'::${type} AS at`);

  expect(at).toBeInstanceOf(PreciseDate);
  expect([at.toISOString(), String(at), at.getTime()]).toEqual([text, text, Date.parse(text)]);
});

test('nested values keep their digits too', async () => {
  const row = await rowOf(`
    [{n: 0.12345678901234567891}] AS list, MAP {TIMESTAMP '2026-06-14 10:00:00.000001': [12345678901234567.89]} AS map`);

  expect(JSON.parse(JSON.stringify(row))).toEqual({
    list: [{ n: '0.12345678901234567891' }],
    map: [{ key: '2026-06-14T10:00:00.000001Z', value: ['12345678901234567.89'] }],
  });
});
