import { identifier } from '../duckdb/sql-text.ts';
import { FanjoinError } from '../errors.ts';
import type { Checks } from '../model/check.ts';
import type { Column } from '../model/column.ts';
import { suggest } from '../suggest.ts';
import { formatCount, plural } from '../units.ts';
import { sameAlias } from './expect.ts';

const EXAMPLE_ROWS = 5;
const EXAMPLE_COLUMNS = 10;
const LONGEST_VALUE = 60;

/** One thing that a step's `checks` say of each of its rows. */
export type RowCheck = {
  /** Where the job says it: `steps.clean.checks.always`. */
  readonly key: string;
  /** The columns of its example rows: those that it names, and then the first others. */
  readonly shown: readonly Column[];
} & ({ readonly condition: string; readonly column?: string } | { readonly unique: readonly string[] });

/** One row of `breachQuery`: the count of the rows that break a check, or one of them. */
export interface Breach {
  readonly amount: bigint | null;
  readonly example: readonly (string | null)[] | null;
}

export function rowChecks(
  { unique, notNull = [], always = [] }: Checks,
  key: string,
  columns: readonly Column[],
): RowCheck[] {
  const names = columns.map(({ name }) => name);
  const needsNames = unique || notNull.length + always.length > 0;
  if (needsNames && (names.length === 0 || new Set(names.map((name) => name.toLowerCase())).size < names.length)) {
    const advice = 'Give each a name of its own, and list the values of any PIVOT with IN.';
    throw new FanjoinError('job', `${key} is about columns, so they must be known in advance. ${advice}`);
  }
  const own = (name: string, kind: string): string => {
    const found = names.find((other) => sameAlias(other, name));
    if (found !== undefined) return found;
    throw new FanjoinError('job', `${key}.${kind} names "${name}", which is not a column. ${suggest(name, names)}`);
  };
  const showing = (isNamed: (name: string) => boolean): Column[] => {
    const first = columns
      .toSorted((a, b) => Number(isNamed(b.name)) - Number(isNamed(a.name)))
      .slice(0, EXAMPLE_COLUMNS);
    return columns.filter((column) => first.includes(column));
  };
  const keys = unique?.map((name) => own(name, 'unique'));
  return [
    ...(keys ? [{ key: `${key}.unique`, unique: keys, shown: showing((name) => keys.includes(name)) }] : []),
    ...notNull.map((given) => {
      const column = own(given, 'notNull');
      const condition = `${identifier(column)} IS NOT NULL`;
      return { key: `${key}.notNull`, condition, column, shown: showing((name) => name === column) };
    }),
    ...always.map((condition) => {
      const words = condition.toLowerCase();
      return { key: `${key}.always`, condition, shown: showing((name) => words.includes(name.toLowerCase())) };
    }),
  ];
}

/** A SELECT that has rows if the columns' values are repeated. It compares hashes, so it may raise a false alarm. */
export function repeatsQuery(columns: readonly string[], from: string, where = keySql(columns).present): string {
  return `SELECT true AS repeated FROM ${from} WHERE ${where} GROUP BY hash(${keySql(columns).list}) HAVING count(*) > 1`;
}

/** A SELECT of `Breach` rows. */
export function breachQuery(check: RowCheck, table: string): string {
  const values = check.shown.map(({ name }) => `left(${identifier(name)}::VARCHAR, ${LONGEST_VALUE})`);
  const { where, order } = breakingSql(check);
  const broken = `FROM ${identifier(table)} ${where}`;
  return `SELECT count(*) AS amount, NULL::VARCHAR[] AS example FROM (${broken})
    UNION ALL (SELECT NULL, [${values.join(', ')}] FROM (${broken}) ${order} LIMIT ${EXAMPLE_ROWS})`;
}

function breakingSql(check: RowCheck): { where: string; order: string } {
  if ('condition' in check) return { where: `WHERE (${check.condition}\n) IS NOT TRUE`, order: '' };
  const { list, present } = keySql(check.unique);
  const where = `WHERE ${present} QUALIFY count(*) OVER (PARTITION BY ${list}) > 1`;
  // Any order will do that keeps like rows together, and some types have none.
  return { where, order: `ORDER BY hash(${list})` };
}

function keySql(columns: readonly string[]): { list: string; present: string } {
  const names = columns.map(identifier);
  return { list: names.join(', '), present: names.map((name) => `${name} IS NOT NULL`).join(' AND ') };
}

/** What is wrong, with example rows. Empty if the check holds. */
export function describeBreaches(check: RowCheck, breaches: readonly Breach[], rows: number): string[] {
  const amount = Number(breaches.find(({ example }) => example === null)?.amount);
  if (amount === 0) return [];
  const share = `${formatCount(amount)} of ${plural(rows, 'row')}${breaches.length > 1 ? ':' : '.'}`;
  const examples = breaches.flatMap(({ example }) => (example ? `  ${formatRow(example, check.shown)}` : []));
  if ('unique' in check)
    return [`${check.key} is [${check.unique.join(', ')}], but is repeated in ${share}`, ...examples];
  if (check.column !== undefined) return [`${check.key} has ${check.column}, but it is NULL in ${share}`, ...examples];
  return [`${check.key} has "${check.condition.trim()}", but it is not true of ${share}`, ...examples];
}

function formatRow(values: readonly (string | null)[], columns: readonly Column[]): string {
  const cells = columns.map(({ name, type }, at) => {
    const value = values[at] ?? null;
    return `${name}: ${value === null ? 'NULL' : type === 'VARCHAR' ? JSON.stringify(value) : value}`;
  });
  return cells.join(', ');
}
