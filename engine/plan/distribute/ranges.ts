import { digest } from '../../digest.ts';
import { isWholeType } from '../../duckdb/sql-text.ts';
import type { Choice, RangeKey } from '../../model/stage.ts';
import type { Field } from '../algebra/expression.ts';
import type { TableMention } from '../algebra/relation.ts';
import { type Fragment, type Input, noting, withInputs } from './fragment.ts';
import type { Stages } from './stages.ts';

// Files that are sorted by a key are spread by it already: a task that takes one range of the key from each table has
// every row of its groups and every match of its rows. That is right whatever the files hold, and the scheduler
// revokes it if their statistics show that it would read too much.

/** Their bounds in a file's statistics are exact, and in the order that SQL compares by. */
const BOUNDED = /^(DECIMAL\(\d+,\d+\)|DATE|TIMESTAMP( WITH TIME ZONE)?|VARCHAR)$/;

const UNSORTED =
  'it or the table that it meets has too many files, no statistics, or keys that overlap, repeat much or are NULL all over';

/** Those of a mention's fields by which its table could be cut into ranges. */
export function sortedFields({ source, fields }: TableMention, stages: Stages): Field[] {
  if (!stages.adapts || !source.hasStatistics || source.bytes <= stages.limits.dimensionBytes) return [];
  const clustered = new Set(source.columns.flatMap(({ name, clustered }) => (clustered ? name : [])));
  return fields.filter(
    ({ name, type }) =>
      clustered.has(name) &&
      (isWholeType(type) || BOUNDED.test(type)) &&
      !stages.settings.revoked?.includes(choiceOf(source.name, name).id),
  );
}

/** Says of each field that only seemed to be in order why that is not used. */
export function whyUnsorted({ source, fields }: TableMention, { settings }: Stages): string[] {
  const unsorted = fields.filter(({ name }) => settings.revoked?.includes(choiceOf(source.name, name).id));
  return unsorted.map(({ name }) => `${source.name} is not read in ranges of ${name}: ${UNSORTED}.`);
}

/** Whether one bound can cut both. */
export function areComparable(a: Field, b: Field): boolean {
  return a.type === b.type || (isWholeType(a.type) && isWholeType(b.type));
}

/** The same rows with each task's in one range of the field, if the files' order gives that. */
export function inRanges(rows: Fragment, field: Field): Fragment | undefined {
  const spread = rows.inputs.filter(({ spread }) => spread !== 'whole');
  const sorted = spread.find((input) => input.sorted?.includes(field));
  if (sorted?.spread === 'range') return rows;
  if (!sorted || spread.length > 1 || !('table' in sorted.from)) return undefined;
  const { table } = sorted.from;
  const ranged: Input = { ...sorted, spread: 'range', key: { column: field.name, divisible: true }, sorted: [field] };
  const reasons = [`${table} is sorted by ${field.name}, so each task reads one range of that, with no shuffle.`];
  const noted = noting(rows, { reasons, choices: [choiceOf(table, field.name)], repeatable: true });
  return withInputs(
    noted,
    rows.inputs.map((input) => (input === sorted ? ranged : input)),
  );
}

/** The same rows, with all those of a key in one task. */
export function keptTogether(rows: Fragment): Fragment {
  return withKeys(rows, { divisible: false });
}

/** The same rows, but for those whose key is NULL. Scattered, they would have one task read the whole table. */
export function withoutNulls(rows: Fragment): Fragment {
  return withKeys(rows, { dropsNulls: true });
}

function withKeys(rows: Fragment, change: Partial<RangeKey>): Fragment {
  const inputs = rows.inputs.map((input) => (input.key ? { ...input, key: { ...input.key, ...change } } : input));
  return withInputs(rows, inputs);
}

export function isKeptTogether({ inputs }: Fragment): boolean {
  return inputs.every(({ spread, key }) => spread === 'whole' || key?.divisible === false);
}

/** For rows whose fields are about to be padded with NULL, which then says nothing of their place. */
export function withoutOrder(rows: Fragment): Fragment {
  return withInputs(
    rows,
    rows.inputs.map((input) => ({ ...input, sorted: [] })),
  );
}

function choiceOf(table: string, column: string): Choice {
  return { id: digest(['order', table, column]), kind: 'order' };
}
