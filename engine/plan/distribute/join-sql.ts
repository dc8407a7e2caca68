import { estimate } from '../algebra/estimate.ts';
import { allOf, fieldsOf, sql } from '../algebra/expression.ts';
import { childrenOf, type Join, keysBetween, type Rel } from '../algebra/relation.ts';
import { Unsupported } from '../unsupported.ts';
import { countedJoinSql } from './counted-join.ts';
import { type Fragment, from, isSplit, isSpread, namesOf, over, selectList } from './fragment.ts';

/** Allows for the error in a sample. */
const MOST_GROWTH = 2;

/** The join of two fragments whose rows are already where they need to be. */
export function joinFragments(rel: Join, left: Fragment, right: Fragment, ...reasons: string[]): Fragment {
  if ((isSplit(left) && isSpread(right)) || (isSplit(right) && isSpread(left))) {
    throw new Unsupported('a join that the planner did not confirm, since rows that match could be in different tasks');
  }
  const { type, fields, mark, tally } = rel;
  const on = allOf(rel.conditions);
  const words = `${rel.asof ? 'ASOF ' : ''}${type.toUpperCase()} JOIN`;
  const test = mark && { field: mark, expression: sql`EXISTS (FROM ${from(right)} WHERE ${on})` };
  const plain = test
    ? sql`SELECT ${selectList(fields, [test])} FROM ${from(left)}`
    : sql`SELECT ${selectList(fields)} FROM ${from(left)} ${words} ${from(right)} ON ${on}`;
  const query = tally ? countedJoinSql(rel, tally, left, right) : plain;
  const multiplies = mayMultiply(rel);
  const notes = {
    steps: [describeJoin(rel)],
    reasons,
    mayMultiply: multiplies,
    hasOneSidedJoin: type !== 'inner',
    repeatable: !multiplies && !rel.asof && !tally,
  };
  return { ...over([left, right], query, fields, notes), join: { rel, left, right } };
}

function mayMultiply(rel: Join): boolean {
  const { left, right, conditions } = rel;
  const hasKeys = keysBetween(left.fields, right.fields, conditions).length > 0;
  return !hasKeys || estimate(rel).most > MOST_GROWTH * Math.max(estimate(left).most, estimate(right).most);
}

function describeJoin({ asof, left, right, conditions, tally, ...rel }: Join): string {
  const type = tally?.dropsUnmatched ? 'inner' : rel.type;
  const keys = keysBetween(left.fields, right.fields, conditions).map((key) => key.left);
  const on = keys.length > 0 ? ` on ${namesOf(fieldsOf(...keys))}` : '';
  if (type === 'mark') return `look up ${labelOf(left)} in ${labelOf(right)}${on}`;
  const kind = asof ? 'asof ' : type !== 'inner' ? `${type} ` : conditions.length === 0 ? 'cross ' : '';
  return `${kind}join ${labelOf(left)} with ${labelOf(right)}${on}`;
}

/** What to call a relation: by the table that most of its rows come from. */
export function labelOf(rel: Rel): string {
  if (rel.kind === 'table') return rel.source.name;
  const [first] = childrenOf(rel);
  if (!first) return 'constants';
  return rel.kind === 'aggregate' ? `grouped ${labelOf(first).replace(/^grouped /, '')}` : labelOf(first);
}
