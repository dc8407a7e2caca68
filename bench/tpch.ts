import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { literal } from '../engine/duckdb/sql-text.ts';
import type { Case } from './cases.ts';
import type { Input } from './inputs.ts';

const QUERIES = new URL('tpch/', import.meta.url);
const COPIES_PER_GB = 100;

/** How each copy of the small data set differs: keys move past the last copy's, and sums and names do not tie. */
const SHIFTS: readonly (readonly [RegExp, string])[] = [
  [/_orderkey$/, '+ copy * 60000'],
  [/_custkey$/, '+ copy * 1500'],
  [/_partkey$/, '+ copy * 2000'],
  [/_suppkey$/, '+ copy * 100'],
  [/_(extendedprice|totalprice|acctbal)$/, '+ copy * 0.01'],
  [/^[cs]_name$/, "|| '-' || copy"],
];

/** The 22 queries, on the scale 0.01 tables in FANJOIN_TEST_DATA copied a hundred times. None without that data. */
export function tpchCases(): Case[] {
  const folder = resolve(process.env.FANJOIN_TEST_DATA ?? '', 'tpch-sf0.01');
  if (!existsSync(folder)) return [];
  const schema: Record<string, Input['columns']> = JSON.parse(readFileSync(join(folder, 'schema.json'), 'utf8'));
  const inputs = Object.entries(schema).map(([name, columns]) => [name, inputOf(name, columns, folder)] as const);
  return readdirSync(QUERIES)
    .filter((file) => file.endsWith('.sql'))
    .sort()
    .map((file) => {
      const sql = readFileSync(new URL(file, QUERIES), 'utf8').replace(/;\s*$/, '');
      const tables = Object.fromEntries(inputs.filter(([name]) => new RegExp(`\\b${name}\\b`, 'i').test(sql)));
      return { name: `tpch-${file.replace('.sql', '')}`, sql, tables, target: 2 };
    });
}

function inputOf(name: string, columns: Input['columns'], folder: string): Input {
  const types = Object.entries(columns).map(([column, type]) => `${column}: '${type}'`);
  const small = `read_csv(${literal(join(folder, `${name}.tbl.gz`))}, delim = '|', header = false, columns = {${types}, after_last: 'VARCHAR'})`;
  const shifted = Object.keys(columns).map(
    (column) => `${column} ${SHIFTS.find(([pattern]) => pattern.test(column))?.[1] ?? ''}`,
  );
  const isFixed = name === 'nation' || name === 'region';
  return {
    path: `tpch/${name}.tbl`,
    format: 'pipes',
    columns,
    declared: true,
    rows: (scale) =>
      `SELECT ${shifted} FROM range(${isFixed ? 1 : Math.ceil(COPIES_PER_GB * scale)}) t(copy), ${small}`,
  };
}
