import { known } from '../../errors.ts';
import { estimate } from '../algebra/estimate.ts';
import { allOf, asField, castTo, type Equality, fieldsOf, sql } from '../algebra/expression.ts';
import { type Join, keysBetween } from '../algebra/relation.ts';
import type { Bucketing } from '../buckets.ts';
import { concatenate } from './distribute.ts';
import { distinctRows, type Fragment, project } from './fragment.ts';
import { joinFragments, labelOf } from './join-sql.ts';
import type { Placement } from './placement.ts';
import type { Side } from './side.ts';
import { hashBucket, type Output, type Stages } from './stages.ts';

/** Ends one side of a join in a stage that is bucketed by the keys. */
export function bucketSide(
  { type }: Join,
  { which, fragment, rows }: Pick<Side, 'which' | 'fragment' | 'rows'>,
  keys: readonly Equality[],
  bucketing: Bucketing,
  stages: Stages,
): Output {
  const { buckets } = bucketing;
  // hash() depends on the type, so both sides hash the one in which they are compared.
  const hashed = hashBucket(
    keys.map((key) => castTo(key[which], key.type, 'TRY_CAST')),
    buckets,
  );
  const present = keys.filter((key) => !key.nullsMatch).map((key) => sql`${key[which]} IS NOT NULL`);
  if (present.length === 0) return stages.add(fragment, rows, { ...bucketing, expression: hashed });
  // A row with a NULL key matches nothing: it can go to any bucket, or nowhere if only matches are kept.
  if (type === 'full' || (which === 'left' && type !== 'inner' && type !== 'semi')) {
    const anywhere = hashBucket([sql`random()`], buckets);
    const expression = sql`CASE WHEN ${allOf(present)} THEN ${hashed} ELSE ${anywhere} END`;
    return stages.add(fragment, rows, { ...bucketing, expression });
  }
  const matchable = project(fragment, fragment.fields, [], sql` WHERE ${allOf(present)}`);
  return stages.add(matchable, rows, { ...bucketing, expression: hashed });
}

/** A side's hot bucket may be divided if the other side's rows appear only with a match. */
export function joinBuckets(
  rel: Join,
  outputs: Record<Side['which'], Output>,
  keys: readonly Equality[],
  reason: string,
  stages: Stages,
): Fragment {
  const { left, right } = outputs;
  if (rel.type !== 'full') {
    const rightSpread = rel.type === 'inner' && !rel.asof ? 'divisible' : 'partition';
    const joined = joinFragments(rel, stages.read(left, 'divisible'), stages.read(right, rightSpread), reason);
    const divisible = rightSpread === 'divisible' ? [left, right] : [left];
    return { ...joined, placement: placementAfter(rel, keys, known(left.bucketing), divisible) };
  }
  const [hotLeft, hotRight] = [stages.hotRows(left), stages.hotRows(right)];
  if (hotLeft === undefined || hotRight === undefined || hotLeft + hotRight === 0 || allOf(rel.conditions).volatile) {
    return joinFragments(rel, stages.read(left, 'partition'), stages.read(right, 'partition'), reason);
  }
  return hotLeft >= hotRight
    ? inTwoHalves(rel, left, right, stages)
    : inTwoHalves({ ...rel, left: rel.right, right: rel.left }, right, left, stages);
}

/** Where the rows of a join are, if its sides were bucketed by these keys. */
export function placementAfter(
  { type }: Join,
  keys: readonly Equality[],
  bucketing: Bucketing,
  divisible: readonly Output[],
): Placement {
  const hashed = keys.map((key) => {
    const sides = type === 'inner' ? [key.left, key.right] : [key.left];
    return { type: key.type, fields: sides.flatMap((side) => asField(side) ?? []) };
  });
  return { keys: hashed, bucketing, divisible, scattersNulls: type !== 'inner' && type !== 'semi' };
}

/** A full join cannot divide a bucket, but it is a left join plus an anti join, and each of those can. */
function inTwoHalves(rel: Join, hot: Output, other: Output, stages: Stages): Fragment {
  const reason = `A key of ${labelOf(rel.left)} is hot, so the full join runs as a left join and an anti join.`;
  const kept = joinFragments(
    { ...rel, type: 'left' },
    stages.read(hot, 'divisible'),
    stages.read(other, 'partition'),
    reason,
  );

  const fields = rel.fields.filter((field) => other.fields.includes(field));
  const anti: Join = { ...rel, type: 'anti', left: rel.right, right: rel.left, fields };
  const compared = fieldsOf(...rel.conditions).filter((field) => hot.fields.includes(field));
  const fragment = distinctRows(project(stages.read(hot, 'split'), compared));
  const keys = keysBetween(other.fields, hot.fields, rel.conditions);
  const side = { which: 'right', fragment, rows: estimate(rel.left) } as const;
  const values = bucketSide(anti, side, keys, known(hot.bucketing), stages);
  const unmatched = joinFragments(anti, stages.read(other, 'divisible'), stages.read(values, 'partition'), reason);
  const nulls = rel.fields
    .filter((field) => !fields.includes(field))
    .map((field) => ({ field, expression: sql`CAST(NULL AS ${field.type})` }));
  const halves = [
    { fragment: kept, rows: estimate(rel) },
    { fragment: project(unmatched, rel.fields, nulls), rows: estimate(rel.right) },
  ];
  return concatenate(halves, stages);
}
