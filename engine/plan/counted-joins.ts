import type { JoinTally } from '../model/tally.ts';
import { estimate } from './algebra/estimate.ts';
import { type Condition, usesOnly } from './algebra/expression.ts';
import { type Bound, childrenOf, join, keysBetween, nodesBelow, type Rel } from './algebra/relation.ts';
import type { Context } from './bind/binder.ts';
import type { JoinSeen } from './bind/join.ts';
import { applyClauses, clausesAbove } from './bind/where-above.ts';
import type { Query } from './query.ts';

/** CASE cannot choose among values of these types. */
const UNWRAPPABLE = /\[\d+\]|VARIANT/;

/**
 * The same query, in which the joins that are to keep a tally count their left rows and those with
 * no match as they go. A join stays as it was if something above it might leave some of its rows unread.
 */
export function withCountedJoins(bound: Bound, { binder }: Context, { tallies }: Query): Bound {
  if (!tallies?.size) return bound;
  const joins = [...binder.joins.values()];
  const clauses = clausesAbove([bound.rel], joins);
  const byResult = new Map(joins.map((seen) => [seen.result, seen]));
  const visit = (rel: Rel, above: readonly Condition[]): Rel => {
    const seen = byResult.get(rel);
    if (!seen) {
      if (!('input' in rel) || mayStopEarly(rel)) return rel;
      return { ...rel, input: visit(rel.input, rel.kind === 'filter' ? [...above, ...rel.conditions] : above) };
    }
    const name = tallies.get(seen.alias.toLowerCase());
    const isFiltered = !above.every((condition) => usesOnly(condition, seen.left.fields));
    if (name !== undefined && isCountable(seen)) {
      const left = applyClauses(clauses.get(seen) ?? [], visit(seen.left, above));
      const tally = { name, dropsUnmatched: seen.kind === 'inner', isFiltered };
      return { ...join('left', left, seen.right, seen.conditions), fields: rel.fields, tally };
    }
    // Any other join, or one that a filter makes inner, does not read its left side if its right is empty.
    const readsAll = rel.kind === 'join' && seen.kind === 'left' && !isFiltered;
    return readsAll ? { ...rel, left: visit(rel.left, above) } : rel;
  };
  return { ...bound, rel: visit(bound.rel, []) };
}

export function talliesIn(rel: Rel): JoinTally[] {
  return [...nodesBelow(rel)].flatMap((node) => (node.kind === 'join' ? (node.tally ?? []) : []));
}

/** A limit, unless groups must be made of all the rows first. */
function mayStopEarly(rel: Rel): boolean {
  if (rel.kind !== 'sort' || rel.limit === undefined) return false;
  let below = rel.input;
  while (below.kind === 'extend' || below.kind === 'filter') below = below.input;
  return rel.limit === 0 || rel.keys.length === 0 || below.kind !== 'aggregate';
}

/** An inner join is counted as a left join, which would be the wrong way round if its left side were the smaller. */
function isCountable({ kind, left, right, conditions, result }: JoinSeen): boolean {
  const bare = result.kind === 'filter' ? result.input : result;
  const isPlain = bare.kind === 'join' && !bare.asof && childrenOf(bare)[0] === left;
  const suits = kind === 'left' || (kind === 'inner' && estimate(right).likely <= estimate(left).likely);
  return (
    isPlain &&
    suits &&
    keysBetween(left.fields, right.fields, conditions).length > 0 &&
    !conditions.some(({ volatile }) => volatile) &&
    !result.fields.some(({ type }) => UNWRAPPABLE.test(type))
  );
}
