import { DuckDBInstance } from '@duckdb/node-api';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { castSql, convert } from '../../engine/formats/values/convert.ts';
import { observe } from '../../engine/formats/values/evidence.ts';
import { plainCastSql, plainSql } from '../../engine/formats/values/plain.ts';
import { ruleFor } from '../../engine/formats/values/rule.ts';

const duckdb = await (await DuckDBInstance.create()).connect();
await duckdb.run("SET TimeZone = 'UTC'");

/** What a column has shown, its settings, and more cells that DuckDB should be trusted with. */
const COLUMNS = [
  [['7'], {}, ['-12', '0', '9223372036854775807']],
  [['1.25'], {}, ['1.5', '3', '-0.07']],
  [['1.20'], {}, ['1.50', '-13.07']],
  [['1.5'], { type: 'DECIMAL(9,2)' }, ['1.50', '3', '0.1']],
  [['1.5e-07'], {}, ['0.1234567890123456', '3.0', '1e+22']],
  [['1,25'], {}, ['1,5', '3']],
  [['1,20'], {}, ['1,50']],
  [['1,5'], { type: 'DECIMAL(9,2)' }, ['1,50', '3']],
  [['0,1234567890123456'], {}, ['12,345678901234567']],
  [['true'], {}, ['FALSE']],
  [['2024-01-31'], {}, ['2024-02-29']],
  [['2024-01-31 10:00:00'], {}, ['2024-02-29 23:59:59.5', '2024-02-29T01:02:03']],
  [['2024-01-31 10:00:00.123456789'], {}, ['2024-02-29 23:59:59.000000001']],
  [['1/31/2024'], {}, ['1/2/2024', '01/02/2024', '2024-01-02']],
  [['31/01/2024'], {}, ['1/2/2024', '01/02/2024']],
  [['31-01-2024'], { type: 'DATE' }, ['01-02-2024']],
  [['01/01/2024'], {}, ['2024-01-02']],
  [['31.01.2024 9:30'], {}, ['01.02.2024 10:00', '1.2.2024 0:05']],
  [['1/31/2024 9:30:00 PM'], {}, ['1/2/2024 12:00:00 AM']],
  [['31-Jan-2024'], {}, ['01-Feb-2024']],
  [['2024/01/31'], {}, ['2024/02/01']],
  [['2024-25-12'], { dateFormat: '%Y-%-d-%-m' }, []],
  [['20240131'], { dateFormat: '%Y%m%d' }, ['20241112']],
  [['31/01/24'], { dateFormat: '%d/%m/%y' }, ['01/02/68', '01/02/69']],
  [['01/02/2024'], { dateFormat: '%d/%m/%Y', timestampFormat: '%m/%d/%Y' }, ['03/04/2024']],
  [['01/02/2024 10:00'], { timestampFormat: '%m/%d/%Y %H:%M' }, ['03/04/2024 00:00']],
];

/** Every cell that one or two edits make of the given ones. */
const edited = (cells) =>
  fc
    .tuple(
      fc.constantFrom(...cells),
      fc.array(fc.tuple(fc.nat(30), fc.nat(1), fc.constantFrom(...'0123459.,-+/:_ eET', '')), { maxLength: 2 }),
    )
    .map(([cell, edits]) =>
      edits.reduce((text, [at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut), cell),
    );

test.each(COLUMNS)(
  'after %j with %j, DuckDB is trusted only with cells that it reads as we do',
  async (seen, settings, usual) => {
    const { type, ...spelling } = { ...settings, delimiter: ',', path: '' };
    const ruleAfter = (cells) => {
      const evidence = {};
      for (const cell of cells) observe(evidence, cell, spelling, type && ruleFor({}, type));
      const { format: _, ...rule } = ruleFor(evidence, type);
      return {
        rule,
        whole: ruleFor(evidence, type),
        doubts: ['marker', 'shortYear', 'misformatted'].filter((sort) => evidence.examples?.[sort]),
      };
    };
    const { whole: rule, ...before } = ruleAfter(seen);
    const cells = [...new Set([...usual, ...fc.sample(edited([...seen, ...usual]), { seed: 1, numRuns: 3000 })])];
    const pairs = JSON.stringify(cells.map((cell) => ({ cell, ours: convert(rule, cell, spelling) ?? null })));

    const result = await duckdb.runAndReadAll(
      `SELECT cell, value IS NOT DISTINCT FROM ${castSql(rule, 'ours', spelling, 'TRY_CAST')} AS same
     FROM (SELECT *, ${plainCastSql(rule, 'cell', spelling)} AS value
       FROM (SELECT unnest($1::JSON::STRUCT(cell VARCHAR, ours VARCHAR)[], recursive := true)))
     WHERE ${plainSql(rule, 'cell', 'value', spelling)}`,
      [pairs],
    );

    const trusted = result.getRowObjectsJS();
    expect(trusted.map(({ cell }) => cell)).toEqual(expect.arrayContaining(usual));
    expect(trusted.filter(({ same }) => !same)).toEqual([]);
    for (const { cell } of trusted) expect(ruleAfter([...seen, cell]), cell).toMatchObject(before);
  },
);
