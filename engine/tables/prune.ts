import type { Session } from '../duckdb/session.ts';
import { identifier } from '../duckdb/sql-text.ts';
import { columnKey } from '../formats/column-names.ts';
import { mayHoldSql } from '../formats/statistics.ts';
import { convert } from '../formats/values/convert.ts';
import { ruleFor } from '../formats/values/rule.ts';
import type { Column } from '../model/column.ts';
import type { TableSpec } from '../model/job.ts';
import type { Predicate } from '../model/table.ts';
import type { Wanted } from '../model/wanted.ts';
import type { DataFile } from './providers/provider.ts';

/** A file, or a folder or manifest that stands for many. */
export type Candidate = Pick<DataFile, 'partition' | 'bounds'>;

export interface KnownColumn extends Column {
  /** Its value is in each candidate's `partition`, or else NULL. Otherwise only `bounds` tell anything of it. */
  readonly inPath?: boolean;
}

/** The candidates that may hold a wanted row. A condition on any other than these columns rules nothing out. */
export async function prune<Item extends Candidate>(
  items: readonly Item[],
  known: readonly KnownColumn[],
  wanted: Wanted,
  session: Session,
): Promise<readonly Item[]> {
  if (wanted.some((predicates) => predicates.length === 0)) return items;
  const usable = items.some(({ bounds }) => bounds) ? known : known.filter(({ inPath }) => inPath);
  const columns = new Map(usable.map((column) => [column.name.toLowerCase(), column]));
  const verdicts = new Map<string, boolean[] | undefined>();
  for (const predicate of wanted.flat()) {
    if (verdicts.has(predicate.sql)) continue;
    const test = testOf(predicate, columns);
    verdicts.set(predicate.sql, test && (await verdictsOf(items, test, session)));
  }
  const meets = (index: number) => (predicate: Predicate) => verdicts.get(predicate.sql)?.[index] ?? true;
  return items.filter((_, index) => wanted.some((predicates) => predicates.every(meets(index))));
}

/** The columns that a table's metadata may prune by: those with conditions, unless the job gives them another type. */
export function prunableColumns<Known extends Column>(
  columns: readonly Known[],
  spec: TableSpec,
  wanted: Wanted,
): Known[] {
  const redeclared = new Set(Object.keys(spec.types ?? {}).map(columnKey));
  const mentioned = new Set(wanted.flat().flatMap((predicate) => predicate.columns.map((name) => name.toLowerCase())));
  return columns.filter(({ name }) => mentioned.has(name.toLowerCase()) && !redeclared.has(columnKey(name)));
}

/** Whether every reader of the table has a condition on this column and no other. */
export function constrains(wanted: Wanted, name: string): boolean {
  const isOnIt = ({ columns }: Predicate): boolean =>
    columns.length > 0 && columns.every((column) => column.toLowerCase() === name.toLowerCase());
  return wanted.every((predicates) => predicates.some(isOnIt));
}

/** Gives the value that a file's rows have in a partition column, as text that DuckDB casts to its type. */
export function partitionReader({ name, type }: Column): (item: Candidate) => string | null {
  const key = name.toLowerCase();
  const rule = ruleFor({}, type);
  const converted = new Map<string | null, string | null>();
  return ({ partition = {} }) => {
    const value = Object.entries(partition).findLast(([each]) => each.toLowerCase() === key)?.[1] ?? null;
    if (!converted.has(value)) converted.set(value, convert(rule, value, {}) ?? value);
    return converted.get(value) ?? null;
  };
}

interface Test {
  readonly sql: string;
  readonly inputs: readonly Column[];
  valuesOf(item: Candidate): (string | null | undefined)[];
}

function testOf({ sql, columns: names, comparison }: Predicate, known: Map<string, KnownColumn>): Test | undefined {
  const columns = names.flatMap((name) => known.get(name.toLowerCase()) ?? []);
  const [first] = columns;
  if (!first || columns.length < names.length) return undefined;
  if (columns.every(({ inPath }) => inPath)) {
    const readers = columns.map(partitionReader);
    return { sql, inputs: columns, valuesOf: (item) => readers.map((read) => read(item)) };
  }
  const mayHold = comparison && mayHoldSql(comparison, first.type, 'low', 'high');
  if (!mayHold) return undefined;
  const key = first.name.toLowerCase();
  return {
    sql: `(${mayHold}) IS NOT FALSE`,
    inputs: ['low', 'high'].map((name) => ({ name, type: first.type })),
    valuesOf: ({ bounds }) => [bounds?.[key]?.min, bounds?.[key]?.max],
  };
}

async function verdictsOf(items: readonly Candidate[], test: Test, session: Session): Promise<boolean[] | undefined> {
  const keys = items.map((item) => JSON.stringify(test.valuesOf(item)));
  const distinct = [...new Set(keys)];
  const inputs = test.inputs.map(({ name, type }, at) => `CAST(__row[${at + 1}] AS ${type}) AS ${identifier(name)}`);
  try {
    const passing = await session.all<{ __at: number }>(
      `SELECT __at::INTEGER - 1 AS __at FROM (
         SELECT __at, ${inputs.join(', ')} FROM unnest($1::JSON::VARCHAR[][]) WITH ORDINALITY t(__row, __at)
       ) WHERE ${test.sql}`,
      [`[${distinct.join()}]`],
    );
    const passed = new Set(passing.map(({ __at }) => distinct[__at]));
    return keys.map((key) => passed.has(key));
  } catch {
    // A condition that fails on some value is left to the query, which may never apply it there.
    return undefined;
  }
}
