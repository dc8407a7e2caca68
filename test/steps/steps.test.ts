import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { linesOf, range, sortedLines } from '../support/rows.ts';
import { duckdb, project } from './support.ts';

const WORDS = `tables: { log: { path: 'logs/', format: 'lines' } }`;

test('a mapper gets raw lines with their file, between its set-up and its clean-up', async () => {
  const { run } = project(
    `${WORDS}, params: { mark: '!' },
    steps: ({ log }) => map(log, {
      emits: { text: 'VARCHAR' },
      setup: async ({ params }) => ({ mark: params.mark, lines: 0 }),
      cleanup: (emit, { state }) => emit({ text: state.lines + ' lines' }),
    }, async ({ line }, emit, { state, filename }) => {
      await new Promise(setImmediate);
      state.lines++;
      emit({ text: filename.split('/').pop() + ':' + line + state.mark });
    })`,
    { 'logs/a.log': 'x, "y\n\n', 'logs/b.log': 'z' },
  );
  const rows = await (await run()).rows();
  expect(rows.map(({ text }) => text)).toEqual(['a.log:x, "y!', 'a.log:!', 'b.log:z!', '3 lines']);
});

test('a combiner shrinks the shuffle, and a partitioner places each group', async () => {
  const { run } = project(
    `${WORDS}, partitions: 3, splitSize: 3000,
    steps({ log }) {
      const counts = { word: 'VARCHAR', n: 'INTEGER' };
      const add = ({ word }, rows, emit) => emit({ word, n: [...rows].reduce((sum, row) => sum + row.n, 0) });
      const words = map(log, { emits: counts }, ({ line }, emit) => line.split(' ').forEach((word) => emit({ word, n: 1 })));
      const partition = ({ word }, partitions) => partitions - word.length;
      return reduce(words, { groupBy: ['word'], emits: counts, combine: add, partition }, add);
    }`,
    { 'logs/a.log': 'a bb ccc a\n'.repeat(500) },
  );
  const result = await run();
  expect(await result.rows()).toEqual([
    { word: 'ccc', n: 500 },
    { word: 'bb', n: 500 },
    { word: 'a', n: 1000 },
  ]);
  expect(result.receipt.stages).toMatchObject([
    { tasks: 2, rowsOut: 6 },
    { tasks: 3, largestTaskRowsIn: 2 },
  ]);
});

test.each([20_000, 1_000_000])('groups of every size are in order, with splits of %i bytes', async (splitSize) => {
  // The first group outgrows what is kept in memory, and the others start and end all over their batches.
  const row = (i) => `${i % 2 ? '' : Math.floor(Math.sqrt(i))},${i % 6 === 0},${(i * 7919) % 101 || ''},${i % 13}`;
  const { run, folder } = project(
    `splitSize: ${splitSize * 5},
    tables: { t: { path: 't.csv', types: { a: 'BIGINT', b: 'BOOLEAN', rank: 'INTEGER' } } },
    steps: ({ t }) => reduce(t, {
      groupBy: ['a', 'b'], orderBy: { rank: 'desc' }, emits: { a: 'BIGINT', b: 'BOOLEAN', seen: 'VARCHAR' },
    }, (key, rows, emit) => emit({ ...key, seen: Array.from(rows, (row) => (row.rank ?? '') + '/' + row.tie).join() }))`,
    { 't.csv': linesOf('a,b,rank,tie', 30_000, row) },
  );
  const expected = await duckdb(`
    SELECT a, b, string_agg(concat(rank, '/', tie), ',' ORDER BY rank DESC NULLS LAST, tie::VARCHAR)
    FROM '${folder}/t.csv' GROUP BY ALL`);
  const rows = (await (await run()).rows()).map(Object.values);
  expect(rows.map(String).sort()).toEqual(expected.map(String).sort());
});

test('a reducer may stop reading a group', async () => {
  const { run } = project(
    `tables: { t: { path: 't.csv', types: { n: 'INTEGER' } } },
    steps: ({ t }) => reduce(t, { groupBy: ['k'], orderBy: { n: 'desc' }, emits: { k: 'VARCHAR', n: 'INTEGER' } },
      (_, [largest], emit) => emit(largest))`,
    { 't.csv': linesOf('k,n', 40_000, (n) => `k${n % 2},${n}`) },
  );
  expect(await sortedLines(await run())).toEqual(['k0,39998', 'k1,39999']);
});

test('SQL and code read each other, and any step can be published', async () => {
  const { run, folder } = project(
    `tables: { t: 't.csv' }, params: { least: 2 }, output: 'out/result.csv', splitSize: 12,
    steps() {
      const kept = sql('SELECT k, n FROM t WHERE n >= $least', { types: { n: 'BIGINT' }, output: 'out/kept.parquet' });
      const emits = { k: 'VARCHAR', n: 'BIGINT' };
      const doubled = map(kept, { emits, output: 'out/doubled/' }, ({ k, n }, emit) => emit({ k, n: n * 2n }));
      reduce(doubled, { groupBy: [], emits: { n: 'INTEGER' }, output: 'out/count.csv' },
        (_, rows, emit) => emit({ n: [...rows].length }));
      return sql('SELECT k, sum(doubled.n) AS n FROM doubled JOIN t USING (k) GROUP BY k ORDER BY k', { from: { doubled } });
    }`,
    { 't.csv': 'k,n\na,1\na,2\nb,3\nc,1\n' },
  );
  await run();
  const text = (name) => readFileSync(join(folder, 'out', name), 'utf8');
  expect(text('result.csv')).toBe('k,n\na,8\nb,6\n');
  expect(text('count.csv')).toBe('n\n2\n');
  const parquet = async (glob) => (await duckdb(`SELECT k || n FROM '${folder}/out/${glob}' ORDER BY 1`)).flat();
  expect(await parquet('kept.parquet')).toEqual(['a2', 'b3']);
  expect(await parquet('doubled/*.parquet')).toEqual(['a4', 'b6']);
});

test('steps over no rows give no rows', async () => {
  const { run } = project(
    `tables: { t: 't.csv' },
    steps({ t }) {
      const emits = { k: 'VARCHAR' };
      const rows = map(t, { emits, lookups: { t: lookup(t, 'k') } }, (row, emit) => emit(row));
      return reduce(rows, { groupBy: [], emits }, (_, __, emit) => emit({ k: 'called' }));
    }`,
    { 't.csv': 'k\n' },
  );
  expect(await (await run()).rows()).toEqual([]);
});

test('counters are the same after repeated attempts, a second reading and reuse', async () => {
  // The last row's spaces make its mapper start again on a tidied copy.
  const rows = `${linesOf('k,n', 30_000, (n) => `k${n % 3},${n}`)}   \nk0,30000\n`;
  const { run } = project(
    `tables: { t: { path: 't.csv', types: { n: 'INTEGER' } } }, splitSize: '150KB',
    steps: ({ t }) => reduce(
      map(t, { emits: { k: 'VARCHAR' } }, ({ k }, emit, task) => { task.count('rows'); emit({ k }); }),
      { groupBy: ['k'], emits: { k: 'VARCHAR' } }, (key, _, emit, { count }) => count('groups', 10))`,
    { 't.csv': rows },
  );
  const invoke = async ({ handler }, proceed) => {
    if (handler === 'task') await proceed();
    return proceed();
  };
  expect((await run({ invoke })).receipt.counters).toEqual({ groups: 30, rows: 30_001 });
  const { receipt } = await run();
  expect(receipt.counters).toEqual({ groups: 30, rows: 30_001 });
  expect(receipt.stages.every(({ tasks, reused }) => tasks === reused)).toBe(true);
});

test('a worker loads a lookup once, for all its tasks', async () => {
  const { run } = project(
    `tables: { t: 't.csv' }, splitSize: 10, concurrency: 1,
    steps: ({ t }) => map(t, { emits: { isNew: 'BOOLEAN' }, lookups: { t: lookup(t, 'k') } }, (_, emit, task) => {
      const [row] = task.lookups.t.get('k0');
      const seen = (globalThis.seenRows ??= new Map());
      if (!seen.has(row)) task.count('loads');
      seen.set(row, true);
      task.count('process ' + process.pid);
    })`,
    { 't.csv': `k\n${range(12, (n) => `k${n}\n`).join('')}` },
  );
  const { counters, stages } = (await run()).receipt;
  const workers = Object.keys(counters).length - 1;
  expect(counters.loads).toBe(workers);
  expect(stages.at(-1).tasks).toBeGreaterThan(workers);
});

test('rows that a split inside quotes invents neither fail the run nor count', async () => {
  const note = '"a\nghost,b\nghost,c\nghost,d\nghost,e"';
  const { run } = project(
    `tables: { t: 't.csv' }, splitSize: 17,
    steps: ({ t }) => map(t, { emits: { k: 'VARCHAR' } }, ({ k }, emit, task) => {
      task.count('rows');
      if (k === 'ghost') throw new Error('There is no such row.');
      emit({ k });
    })`,
    { 't.csv': linesOf('k,note', 3, (n) => `k${n},${note}`) },
  );
  const result = await run();
  expect(await sortedLines(result)).toEqual(['k0', 'k1', 'k2']);
  expect(result.receipt.counters).toEqual({ rows: 3 });
});

test('with anyOrder each group is still whole and follows orderBy, also where keys hash alike', async () => {
  // Two keys whose hashes have the same top 31 bits, each with rows for many batches, among a thousand others.
  const [[twins]] = await duckdb(
    "SELECT list(k) FROM (SELECT 'k' || i AS k FROM range(200000) t(i)) GROUP BY hash(k) >> 33 HAVING count(*) = 2 LIMIT 1",
  );
  const keyOf = (row) => (row % 3 < 2 ? twins[row % 3] : row % 1000 === 2 ? '' : `é${row % 1000}`);
  const job = project(
    `tables: { t: { path: 't.csv', types: { n: 'INTEGER' } } }, partitions: 1,
    steps: ({ t }) => reduce(
      t,
      { groupBy: ['k'], orderBy: { n: 'desc' }, anyOrder: true, emits: { k: 'VARCHAR', total: 'DOUBLE' } },
      ({ k }, rows, emit) => {
        let [total, last] = [0, Infinity];
        for (const row of rows) {
          if (row.k !== k || row.n > last) throw new Error('Out of place');
          [total, last] = [total + row.n, row.n];
        }
        emit({ k, total });
      },
    )`,
    { 't.csv': linesOf('k,n', 30_000, (row) => `${keyOf(row)},${row}`) },
  );
  const expected = await duckdb(`SELECT k, sum(n)::DOUBLE FROM '${job.folder}/t.csv' GROUP BY k`);
  const rows = await (await job.run()).rows();
  expect(rows.map(({ k, total }) => [k, total]).sort()).toEqual(expected.sort());
});
