import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sortedLines } from '../support/rows.ts';
import { duckdb, project } from './support.ts';

const SHOW = `{ emits: { name: 'VARCHAR', shown: 'VARCHAR' } }, (row, emit) => {
  for (const [name, value] of Object.entries(row)) emit({ name, shown: typeof value + ' ' + value });
}`;

const shown = async (job) => (await (await job.run()).rows()).map((row) => `${row.name}: ${row.shown}`);

test('code sees declared columns exactly, and the rest as they were written', async () => {
  const types = `{ i: 'SMALLINT', big: 'BIGINT', huge: 'HUGEINT', d: 'DOUBLE', price: 'DECIMAL(20,2)', day: 'DATE',
    at: 'TIMESTAMPTZ', yes: 'BOOLEAN', none: 'INTEGER' }`;
  const job = project(`tables: { t: { path: 't.csv', types: ${types} } }, steps: ({ t }) => map(t, ${SHOW})`, {
    't.csv':
      'i,big,huge,d,price,day,at,yes,none,free,__proto__\n' +
      '-7,9007199254740993,-170141183460469231731687303715884105727,0.1,123456789012345678.9,2026-12-01,' +
      '2026-12-01 10:15:02.000001+01,false,,1.5,x\n1,1,1,1,1,2026-12-01,2026-12-01 10:00:00+01,true,1,1.25,y\n',
  });
  expect((await shown(job)).slice(0, 11)).toEqual([
    'i: number -7',
    'big: bigint 9007199254740993',
    'huge: bigint -170141183460469231731687303715884105727',
    'd: number 0.1',
    'price: string 123456789012345678.90',
    'day: string 2026-12-01',
    'at: string 2026-12-01T09:15:02.000001Z',
    'yes: boolean false',
    'none: object null',
    'free: string 1.5',
    '__proto__: string x',
  ]);
});

test('lists and structs come as JSON', async () => {
  const job = project(`steps: () => map(sql("SELECT ['a', NULL] AS list, {'x': 1} AS struct, 5 AS n"), ${SHOW})`);
  expect(await shown(job)).toEqual(['list: string ["a",null]', 'struct: string {"x":1}', 'n: string 5']);
});

test('any text goes through a mapper, the shuffle and a reducer unchanged', async () => {
  const text = fc.option(
    fc.oneof(fc.string(), fc.string({ unit: 'binary', maxLength: 30 }), fc.lorem({ maxCount: 99 })),
  );
  const texts = [...fc.sample(text, { seed: 6, numRuns: 6000 }), '', '\0', 'twelve bytes', 'x'.repeat(1 << 20)];
  const { run } = project(
    `steps() {
      const emits = { text: 'VARCHAR', n: 'INTEGER' };
      const made = map(sql('SELECT 1'), { emits }, (_, emit) => require('./texts.json').forEach((text, n) => emit({ text, n })));
      return reduce(map(made, { emits }, (row, emit) => emit(row)), { groupBy: ['text'], emits }, (key, rows, emit, task) => {
        task.count('groups');
        for (const { n } of rows) emit({ ...key, n });
      });
    }`,
    { 'texts.json': JSON.stringify(texts) },
  );
  const result = await run();
  expect((await result.rows()).sort((a, b) => a.n - b.n).map((row) => row.text)).toEqual(texts);
  expect(result.receipt.counters.groups).toBe(new Set(texts).size);
});

test('equal keys meet, however two mappers spell them', async () => {
  const { run } = project(`partitions: 7, steps() {
    const emits = { id: 'BIGINT', price: 'DECIMAL(9,2)', at: 'TIMESTAMP', zero: 'DOUBLE', nan: 'DOUBLE' };
    const one = sql('SELECT 1');
    const spelt = (row) => map(one, { emits }, (_, emit) => emit(row));
    return reduce([
      spelt({ id: -7, price: 1.5, at: new Date(0), zero: 0, nan: NaN }),
      spelt({ id: -7n, price: '01.500', at: '1970-01-01 00:00:00', zero: -0, nan: -Math.sqrt(-1) }),
    ], { groupBy: Object.keys(emits), emits: { n: 'INTEGER' } }, (_, rows, emit) => emit({ n: [...rows].length }));
  }`);
  expect(await sortedLines(await run())).toEqual(['2']);
});

test('emit refuses whatever it would have to change, and keeps nothing of that row', async () => {
  const refused = {
    VARCHAR: `7, undefined, {}, '\\ud83d'`,
    BOOLEAN: `1, 'true'`,
    INTEGER: `1.5, 2 ** 31, '1', 1n, NaN`,
    BIGINT: `2 ** 53, 2n ** 63n, 0.5, '1'`,
    HUGEINT: '2n ** 127n',
    DOUBLE: `1n, '1'`,
    'DECIMAL(4,2)': `0.1 + 0.2, '1.005', 100, '', '.', '1e1', NaN`,
    DATE: `'2026-02-30', '2026-13-01', '2026-12-01 10:00:00', new Date(0)`,
    TIMESTAMP: `new Date(NaN), 0, '2026-12-01T10:00:00+01:00', '2026-12-01T10:00:00.1234567Z'`,
  };
  const rows = Object.entries(refused).map(
    ([type, values]) => `...[${values}].map((v) => ({ ...nulls, '${type}': v }))`,
  );
  const { run } = project(`steps() {
    const types = ${JSON.stringify(Object.keys(refused))};
    const nulls = { first: 'long enough to be stored apart', ...Object.fromEntries(types.map((type) => [type, null])) };
    const emits = { first: 'VARCHAR', ...Object.fromEntries(types.map((type) => [type, type])) };
    return map(sql('SELECT 1'), { emits }, (_, emit) => {
      for (const row of [${rows}, { ...nulls, extra: 1 }, {}, null, []]) try { emit(row); } catch {}
      emit({ ...nulls, first: 'only' });
    });
  }`);
  expect(await sortedLines(await run())).toEqual(['only,,,,,,,,,']);
});

test('a published step has the types that it declares', async () => {
  const { run, folder } = project(`output: 'out.parquet', steps: () => map(sql('SELECT 1'), {
    emits: { id: 'BIGINT', price: 'DECIMAL(20, 2)', day: 'DATE', at: 'TIMESTAMP' },
  }, (_, emit) => emit({ id: 2n ** 63n - 1n, price: '-123456789012345678.91', day: '2024-02-29', at: '2026-12-01T09:15:02.123456Z' }))`);
  await run();
  expect(await duckdb(`SELECT typeof(COLUMNS(*)) || ' ' || COLUMNS(*) FROM '${folder}/out.parquet'`)).toEqual([
    [
      'BIGINT 9223372036854775807',
      'DECIMAL(20,2) -123456789012345678.91',
      'DATE 2024-02-29',
      'TIMESTAMP 2026-12-01 09:15:02.123456',
    ],
  ]);
});
