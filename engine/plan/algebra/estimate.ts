import { sum } from '../../units.ts';
import { asField, type Condition, type Expression, type Field, fieldsOf } from './expression.ts';
import { childrenOf, type Join, keysBetween, onlyTests, type Rel } from './relation.ts';

/** Rows, guessed from the tables alone: never from finished stages, so a plan stays the same while it runs. */
export interface Estimate {
  readonly likely: number;
  /** If no filter and no grouping removed anything. */
  readonly most: number;
}

const OPAQUE_ROWS = 1000;
const ROWS_PER_LIST = 8;
const ROWS_PER_TASK = 4_000_000;

const known = new WeakMap<Rel, Estimate>();

export function estimate(rel: Rel): Estimate {
  const rows = known.get(rel) ?? compute(rel);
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
  return Math.round(
    rows *
      Math.max(
        1,
        sum(fields, (field) => field.width),
      ),
  );
}

export function countTasks(rows: number): number {
  return Math.max(1, Math.ceil(rows / ROWS_PER_TASK));
}

/** How many different values these have together, among this many rows. */
export function countGroups(keys: readonly Field[], rows: number): number {
  const combinations = keys.reduce((product, key) => product * (key.distinct ?? rows), 1);
  return Math.min(rows, combinations);
}

function compute(rel: Rel): Estimate {
  if (rel.kind === 'table') return { likely: rel.source.rows, most: rel.source.rows };
  if (rel.kind === 'join') return joined(rel);
  const children = childrenOf(rel).map(estimate);
  const [likely, most] = [sum(children, (child) => child.likely), sum(children, (child) => child.most)];
  switch (rel.kind) {
    case 'filter':
      return { likely: rel.conditions.reduce((rows, condition) => rows * selectivity(condition), likely), most };
    case 'extend': {
      const factor = rel.expanding.length > 0 ? ROWS_PER_LIST : 1;
      return { likely: likely * factor, most: most * factor };
    }
    case 'aggregate':
      return rel.keys.length === 0 ? { likely: 1, most: 1 } : { likely: countGroups(rel.keys, likely), most };
    case 'sort':
      return { likely: Math.min(likely, rel.limit ?? likely), most: Math.min(most, rel.limit ?? most) };
    case 'opaque':
      return children.length === 0 ? { likely: OPAQUE_ROWS, most: OPAQUE_ROWS } : { likely, most };
    default:
      return { likely, most };
  }
}

function selectivity({ comparison }: Condition): number {
  if (comparison?.operator !== '=') return 0.5;
  return Math.min(1, comparison.values.length / Math.max(1, comparison.field.distinct ?? 10));
}

function joined({ type, left, right, conditions, asof }: Join): Estimate {
  const [a, b] = [estimate(left), estimate(right)];
  if (onlyTests(type) || asof) return a;
  // With nothing known of a key, take it to be unique in the smaller side.
  const fewer = Math.min(a.most, b.most);
  const values = (side: Expression): number => (asField(side) ?? fieldsOf(side)[0])?.distinct ?? fewer;
  const keys = keysBetween(left.fields, right.fields, conditions);
  const domains = keys.map((key) => Math.max(values(key.left), values(key.right)));
  const combined = domains.reduce((product, size) => product * size, 1);
  const domain = Math.max(1, ...domains, Math.min(combined, fewer));
  return {
    likely: Math.max((a.likely * b.likely) / domain, type === 'inner' ? 0 : a.likely),
    most: Math.max((a.most * b.most) / domain, a.most, b.most),
  };
}
