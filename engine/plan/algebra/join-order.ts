import { estimate } from './estimate.ts';
import { asField, type Condition, type Field, fieldsOf, usesOnly } from './expression.ts';
import { type Join, join, keysBetween, type Rel } from './relation.ts';

/**
 * Inner-joins the relations. It starts from the largest, which then stays where it is while small ones are copied to
 * it, and always adds the one that leaves the fewest rows: one with a key if it can, and a cross product only if it must.
 */
export function orderJoins(relations: readonly Rel[], conditions: readonly Condition[]): Rel {
  let joined = least(relations, (rel) => -roughly(estimate(rel).most));
  let waiting = relations.filter((rel) => rel !== joined);
  let unused = conditions;
  const limits = keyLimits(relations, conditions);
  while (waiting.length > 0) {
    const candidates = waiting.map((rel) => {
      const fields = [...joined.fields, ...rel.fields];
      const applicable = unused.filter((condition) => usesOnly(condition, fields));
      return join('inner', joined, rel, applicable);
    });
    const next = least(candidates, (candidate) => cost(candidate, limits));
    waiting = waiting.filter((rel) => rel !== next.right);
    unused = unused.filter((condition) => !next.conditions.includes(condition));
    joined = next;
  }
  return joined;
}

function cost(candidate: Join, limits: ReadonlyMap<Field, number>): number {
  const { left, right, conditions } = candidate;
  const keys = keysBetween(left.fields, right.fields, conditions);
  const rank = keys.length > 0 ? 0 : conditions.length > 0 ? 1 : 2;
  const limitOf = (field?: Field): number => (field && !field.distinct && limits.get(field)) || Infinity;
  const values = keys.reduce((product, key) => product * limitOf(asField(key.right)), 1);
  const growth = Math.max(
    estimate(candidate).likely / Math.max(1, estimate(left).likely),
    estimate(right).likely / values,
  );
  return rank * 10_000 + roughly(growth);
}

/** A key is taken to have no more values than the smallest relation that it is equated with, however indirectly. */
function keyLimits(relations: readonly Rel[], conditions: readonly Condition[]): Map<Field, number> {
  const limits = new Map(relations.flatMap((rel) => rel.fields.map((field) => [field, estimate(rel).most] as const)));
  const equated = conditions.flatMap(({ equality }) => (equality ? [fieldsOf(equality.left, equality.right)] : []));
  for (const fields of relations.flatMap(() => equated)) {
    const smallest = Math.min(...fields.map((field) => limits.get(field) ?? Infinity));
    for (const field of fields) limits.set(field, smallest);
  }
  return limits;
}

/** In powers of two, so that a table which grows a little keeps its place, and its tasks their ids. */
function roughly(amount: number): number {
  return Math.round(Math.log2(Math.min(Math.max(amount, 1e-30), 1e30)));
}

function least<T>(items: readonly T[], measure: (item: T) => number): T {
  return items.reduce((best, item) => (measure(item) < measure(best) ? item : best));
}
