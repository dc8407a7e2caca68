import { emptyRelation, identifier } from '../duckdb/sql-text.ts';
import type { Scan } from '../model/scan.ts';
import type { Loaded } from './format.ts';
import { partsSql } from './local-files.ts';

/** DuckDB takes any text file for about this many rows. */
const ASSUMED_ROWS = 100;
/** DuckDB copies a struct's type for each member that is read, so one struct of all the columns costs their square. */
const GUARDED_TOGETHER = 32;

/** The query behind a scan's view. If there is a check, each row meets it where the column `gate` is computed. */
export function viewSql({ columns, constants, view }: Scan, loaded: Loaded, gate: string): string {
  const types = new Map([
    ...columns.map(({ name, rule }) => [name, rule.type] as const),
    ...constants.map(({ name, type }) => [name, type] as const),
  ]);
  const [first] = loaded.parts;
  if (!first) return emptyRelation(view.map((name) => ({ name, type: types.get(name) ?? '' })));

  const width = first.reader.cells.length + first.constants.length;
  const firstConstant = width - constants.length;
  const positions = new Map(columns.map(({ name }, index) => [name, index]));
  const values = [...loaded.values];
  for (const [index, { name, type }] of constants.entries()) {
    const own = positions.get(name);
    const constant = `CAST(c${firstConstant + index} AS ${type})`;
    positions.set(name, values.length);
    values.push(own === undefined ? constant : `coalesce(CAST(${values[own]} AS ${type}), ${constant})`);
  }
  const cells = `(${partsSql(loaded.parts)})${sizeHint(loaded, width, columns.length)}`;
  const typed = `SELECT *, ${values.map((value, index) => `${value} AS v${index}`).join(', ')} FROM (${cells})`;
  const select = view.map((name) => `v${positions.get(name)} AS ${identifier(name)}`).join(', ');
  if (!loaded.check) return `SELECT ${select} FROM (${typed})`;

  // No filter moves below a volatile column, and these hold all the others.
  const passed = `CASE WHEN ${loaded.check} THEN true ELSE error('${gate} failed') END`;
  const names = Array.from({ length: Math.ceil(values.length / GUARDED_TOGETHER) || 1 }, (_, group) =>
    group === 0 ? gate : `${gate}_${group}`,
  );
  const guards = names.map((name, group) => {
    const first = group * GUARDED_TOGETHER;
    const members = values.slice(first, first + GUARDED_TOGETHER).map((_, at) => `v${first + at}: v${first + at}`);
    return `{${[group === 0 ? `passed: ${passed}` : `kept${group}: random()`, ...members].join(', ')}} AS ${name}`;
  });
  const guarded = `SELECT ${guards.join(', ')} FROM (${typed})`;
  return `SELECT ${select} FROM (SELECT ${names.map((name) => `${name}.*`).join(', ')} FROM (${guarded})) WHERE passed`;
}

/**
 * Adds no rows, but tells DuckDB how many there are, or it would build a join's hash table from the larger side. It
 * believes the size of a range, and cannot see that this one is cut to nothing.
 */
function sizeHint({ estimatedRows = 0, check }: Loaded, width: number, flagAt: number): string {
  if (estimatedRows < ASSUMED_ROWS) return '';
  const cells = Array.from({ length: Math.max(1, width) }, (_, index) =>
    check && index === flagAt ? 'range < 0' : 'range::VARCHAR',
  );
  return ` UNION ALL SELECT ${cells.join(', ')} FROM (FROM range(${estimatedRows}) LIMIT (SELECT 0))`;
}
