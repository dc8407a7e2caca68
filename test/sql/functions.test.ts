import { expect, test } from 'vitest';
import { AGGREGATES, CHANCE, EXPANDING } from '../../engine/plan/syntax/functions.ts';
import { openReference } from './reference.ts';

// An aggregate that the planner took for a scalar function would be computed once in every task.

const { all } = await openReference();
const named = async (condition) =>
  (await all(`SELECT DISTINCT function_name FROM duckdb_functions() WHERE ${condition}`)).flat();
const macrosCalling = (functions) =>
  named(`function_type = 'macro' AND macro_definition NOT ILIKE '%select%'
    AND regexp_matches(macro_definition, '\\b(${[...functions].join('|')})"?\\(')`);
const unknown = (names, known) => names.filter((name) => !known.has(name));

test("the planner knows all of DuckDB's aggregates", async () => {
  expect(unknown(await named("function_type = 'aggregate'"), AGGREGATES)).toEqual([]);
  expect(unknown(await macrosCalling(AGGREGATES), AGGREGATES)).toEqual([]);
});

test('and the functions that unnest', async () => {
  expect(unknown(await macrosCalling(EXPANDING), EXPANDING)).toEqual([]);
});

test('and those that use chance', async () => {
  const withoutAValue = ['error', 'sleep_ms', 'write_log'];
  expect(unknown(await named("stability = 'VOLATILE'"), CHANCE).sort()).toEqual(withoutAValue);
});
