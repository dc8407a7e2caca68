import { sum } from '../../units.ts';
import { asField, type Condition, type Equality, type Expression, type Field, fieldsOf } from './expression.ts';
import { childrenOf, type Join, keysBetween, type Rel } from './relation.ts';

export interface Estimate {
  readonly likely: number;
  /** If no filter and no grouping removed anything. */
  readonly most: number;
}

const OPAQUE_ROWS = 1000;
const ROWS_PER_LIST = 8;
const ROWS_PER_TASK = 4_000_000;
/** What a condition keeps when nothing better is known. */
export const USUAL_SHARE = 1 / 3;
const NARROWEST_RANGE = 1 / 2000;
const UNMATCHED_SHARE = 1 / 2;
const CAUTION = 4;
/** What handling a row costs, beside its bytes. */
const BYTES_PER_ROW = 24;

const known = new WeakMap<Rel, Estimate>();

/** Rows, guessed from the tables alone: never from finished stages, so it stays the same while a job runs. */
export function estimate(rel: Rel): Estimate {
  const rows = known.get(rel) ?? estimateFrom(rel, estimate);
  known.set(rel, rows);
  return rows;
}

export function exactly(rows: number): Estimate {
  return { likely: rows, most: rows };
}

/** What a step that turns so many rows into so many leaves. */
export function through({ likely, most }: Estimate, step: (rows: number) => number): Estimate {
  return { likely: step(likely), most: step(most) };
}

export function bytesOf(rows: number, fields: readonly Field[]): number {
  const width = sum(fields, (field) => field.width);
  return Math.round(rows * Math.max(1, width));
}

/** The work of moving these rows, in bytes. */
export function weightOf(rows: number, fields: readonly Field[]): number {
  return bytesOf(rows, fields) + rows * BYTES_PER_ROW;
}

/** For a choice that costs more if the rows are underestimated. */
export function cautiously({ likely, most }: Estimate): number {
  return Math.min(most, likely * CAUTION);
}

export function countTasks(rows: number): number {
  return Math.max(1, Math.ceil(rows / ROWS_PER_TASK));
}

/** How many different values these have together, among this many rows. */
export function countGroups(keys: readonly Field[], rows: number): number {
  const combinations = keys.reduce((product, key) => product * (key.distinct ?? key.tableRows ?? rows), 1);
  return Math.min(rows, combinations);
}

/** A relation's rows, from those of its children. */
export function estimateFrom(rel: Rel, rowsOf: (child: Rel) => Estimate): Estimate {
  if (rel.kind === 'table') return exactly(rel.source.rows);
  if (rel.kind === 'join') return joined(rel, rowsOf(rel.left), rowsOf(rel.right));
  const children = childrenOf(rel).map(rowsOf);
  const [likely, most] = [sum(children, (child) => child.likely), sum(children, (child) => child.most)];
  switch (rel.kind) {
    case 'filter':
      return { likely: Math.max(likely * shareKept(rel.conditions), Math.min(likely, 1)), most };
    case 'extend':
      return through({ likely, most }, (rows) => rows * (rel.expanding.length > 0 ? ROWS_PER_LIST : 1));
    case 'aggregate':
      return rel.keys.length === 0 ? exactly(1) : { likely: countGroups(rel.keys, likely), most };
    case 'sort':
      return through({ likely, most }, (rows) => Math.min(rows, rel.limit ?? rows));
    case 'opaque':
      return children.length === 0 ? exactly(OPAQUE_ROWS) : { likely, most };
    default:
      return { likely, most };
  }
}

/** Conditions are taken to be independent, but for the two ends of a column's known range. */
export function shareKept(conditions: readonly Condition[]): number {
  const ranges = new Map<Field, number>();
  let product = 1;
  for (const { comparison, share = USUAL_SHARE } of conditions) {
    if (!comparison?.field.range || comparison.operator === '=') product *= share;
    else ranges.set(comparison.field, (ranges.get(comparison.field) ?? 1) - (1 - share));
  }
  return [...ranges.values()].reduce((all, share) => all * Math.max(share, NARROWEST_RANGE), product);
}

function joined({ type, left, right, conditions, asof }: Join, a: Estimate, b: Estimate): Estimate {
  if (type === 'mark' || asof) return a;
  if (type === 'anti') return { likely: a.likely * UNMATCHED_SHARE, most: a.most };
  const keys = keysBetween(left.fields, right.fields, conditions);
  const others = conditions.filter((condition) => keysBetween(left.fields, right.fields, [condition]).length === 0);
  const matches = (b.likely / countKeys(keys, { rel: left, rows: a }, { rel: right, rows: b })) * shareKept(others);
  if (type === 'semi') return { likely: a.likely * Math.min(1, matches), most: a.most };
  const allKeys = countKeys(keys, { rel: left, rows: exactly(a.most) }, { rel: right, rows: exactly(b.most) });
  const pairs = (a.most * b.most) / allKeys;
  return {
    likely: a.likely * Math.max(matches, type === 'inner' ? 0 : 1),
    most: Math.max(pairs, a.most, b.most),
  };
}

export interface Sized {
  readonly rel: Rel;
  readonly rows: Estimate;
}

/** One pair of rows in this many agrees on all the keys. */
export function countKeys(keys: readonly Equality[], left: Sized, right: Sized): number {
  const pairs = keys.map((key) => [valuesOf(key.left, left), valuesOf(key.right, right)] as const);
  const counts = pairs.map(([a, b]) => (a.count < b.count ? countKey(a, b) : countKey(b, a)));
  const combinations = counts.reduce((product, count) => product * count, 1);
  // Several keys together are at best unique in the smaller of their tables.
  const fewer = Math.min(estimate(left.rel).most, estimate(right.rel).most);
  return Math.max(1, ...counts, Math.min(combinations, fewer));
}

interface Values {
  readonly count: number;
  /** No more is known than that there may be about as many as rows. */
  readonly looksUnique: boolean;
  /** Those that the side has when it is joined. */
  readonly rows: number;
}

function valuesOf(key: Expression, { rel, rows }: Sized): Values {
  const { distinct, tableRows = estimate(rel).most } = asField(key) ?? fieldsOf(key)[0] ?? {};
  const count = distinct ?? tableRows;
  return { count, looksUnique: count >= tableRows / 2, rows: rows.likely };
}

/** The key with fewer values is taken to be the one that the other refers to, or to have all that the other's filters keep. */
function countKey(fewer: Values, more: Values): number {
  if (fewer.looksUnique && more.looksUnique) return fewer.count;
  return Math.max(fewer.count, Math.min(more.count, more.rows));
}
