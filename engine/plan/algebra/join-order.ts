import { estimate } from './estimate.ts';
import { type Condition, usesOnly } from './expression.ts';
import { type Join, join, keysBetween, type Rel } from './relation.ts';

/**
 * Inner-joins the relations. It starts from the largest, which then stays where it is while small ones are copied to
 * it, and always adds the one that leaves the fewest rows: one with a key if it can, and a cross product only if it must.
 */
export function orderJoins(relations: readonly Rel[], conditions: readonly Condition[]): Rel {
  let joined = least(relations, (rel) => -roughly(estimate(rel).most));
  let waiting = relations.filter((rel) => rel !== joined);
  let unused = conditions;
  while (waiting.length > 0) {
    const candidates = waiting.map((rel) => {
      const fields = [...joined.fields, ...rel.fields];
      const applicable = unused.filter((condition) => usesOnly(condition, fields));
      return join('inner', joined, rel, applicable);
    });
    const next = least(candidates, cost);
    waiting = waiting.filter((rel) => rel !== next.right);
    unused = unused.filter((condition) => !next.conditions.includes(condition));
    joined = next;
  }
  return joined;
}

function cost(candidate: Join): number {
  const { left, right, conditions } = candidate;
  const rank = keysBetween(left.fields, right.fields, conditions).length > 0 ? 0 : conditions.length > 0 ? 1 : 2;
  return rank * 10_000 + roughly(estimate(candidate).likely / Math.max(1, estimate(left).likely));
}

/** In powers of two, so that a table which grows a little keeps its place, and its tasks their ids. */
function roughly(amount: number): number {
  return Math.round(Math.log2(Math.min(Math.max(amount, 1e-30), 1e30)));
}

function least<T>(items: readonly T[], measure: (item: T) => number): T {
  return items.reduce((best, item) => (measure(item) < measure(best) ? item : best));
}
