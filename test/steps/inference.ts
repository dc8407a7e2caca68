// Never run: inference.slow.test.ts has the compiler check it.
import { defineJob, lookup, map, reduce, run, sql } from 'fanjoin';

const job = defineJob({
  tables: {
    sales: { path: 'sales/', columns: ['id', 'city', 'price'], types: { id: 'bigint', price: 'DECIMAL(9,2)' } },
    cities: { path: 'cities.csv', types: { people: 'INTEGER' } },
    log: { path: 'log/', format: 'lines' },
  },
  steps({ sales, cities, log }) {
    const emits = { id: 'BIGINT', city: 'VARCHAR' } as const;
    map(log, { emits }, (row) => row.line satisfies string);
    // @ts-expect-error The mapper does not read that column.
    map(sales, { emits, reads: ['id'] }, (row) => row.city);
    const lookups = { cities: lookup(cities, 'name') };
    const mapped = map(sales, { emits, lookups, setup: async () => ({ seen: 0 }) }, (row, emit, task) => {
      row satisfies { id: bigint | null; city: string | null; price: string | null };
      task.state.seen satisfies number;
      task.lookups.cities.get(row.city)[0]?.people satisfies number | null | undefined;
      emit({ id: 7, city: null });
      // @ts-expect-error The table has no such column.
      row.town;
      // @ts-expect-error The key is text.
      task.lookups.cities.get(row.id);
      // @ts-expect-error A column is missing.
      emit({ id: 7n });
      // @ts-expect-error A BIGINT is not text.
      emit({ id: '7', city: '' });
    });
    // @ts-expect-error There is no such column to sort by.
    reduce(mapped, { groupBy: ['id'], orderBy: { town: 'asc' }, emits }, () => {});
    const partition = ({ city }: { city: string | null }) => city?.length ?? 0;
    reduce(
      mapped,
      { groupBy: ['city'], emits, partition, combine: (_, [row], emit) => row && emit(row) },
      (key, rows) => {
        key.city satisfies string | null;
        for (const row of rows) row.id satisfies bigint | null;
        // @ts-expect-error It is not part of the key.
        key.id;
      },
    );
    const counted = sql('SELECT count(*) AS n FROM mapped', { from: { mapped }, types: { n: 'BIGINT' } });
    return map(counted, { emits }, (row, emit) => emit({ id: row.n, city: row.city ?? null }));
  },
});

await run({ ...job, params: { day: '2026-12-01' } });

await run(
  defineJob({
    sql: 'SELECT pad(city, 9) FROM cities',
    functions: {
      pad: { takes: ['VARCHAR', 'INTEGER'], returns: 'VARCHAR', run: (text, width) => text.padEnd(width) },
      // @ts-expect-error A BIGINT is not text.
      shout: { takes: ['BIGINT'], returns: 'VARCHAR', run: (id) => id.toUpperCase() },
    },
  }),
);

await run({ steps: { one: { sql: 'SELECT 1 AS n', checks: { minRows: 1, always: 'n > 0' } } } });
