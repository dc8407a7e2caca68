import { known } from '../../errors.ts';
import type { Choice } from '../../model/stage.ts';
import { formatCount } from '../../units.ts';
import { countKeys, exactly, weightOf } from '../algebra/estimate.ts';
import {
  allOf,
  asField,
  type Equality,
  equal,
  type Field,
  fieldsOf,
  ref,
  sql,
  usesOnly,
} from '../algebra/expression.ts';
import { equalTo } from '../algebra/join-order.ts';
import { type Aggregate, type Join, keysBetween, type Rel } from '../algebra/relation.ts';
import { type Fragment, from, namesOf, over, selectList } from './fragment.ts';
import { labelOf } from './join-sql.ts';
import { type KeyBound, keyBoundsOf, withKeyBounds } from './key-bounds.ts';
import { isWorthCopying, type Operand, operandOf, SHUFFLE_COST, type Side, smallAndBig, tasksFor } from './side.ts';
import type { Output, Stages } from './stages.ts';

/**
 * The keys of a join's small side, as a semi join deep in the other side. It drops the rows that the join would drop
 * anyway, before they are shuffled or grouped. In
 *
 *     FROM parts JOIN (SELECT part, avg(price) FROM sales GROUP BY 1) USING (part) WHERE color = 'red'
 *
 * the mappers of sales get the red parts, and combine only the sales of those.
 */
export interface KeyFilter {
  /** Each left is a field of the rows that are filtered, and each right is computed from the source. */
  readonly keys: readonly Equality[];
  readonly source: Output;
  readonly bounds: readonly KeyBound[];
  readonly choice: Choice;
  readonly reason: string;
}

/** A place that keys can reach. */
interface Target {
  readonly rel: Rel;
  readonly keys: readonly Equality[];
  /** The weight of what is shuffled, grouped or stored between there and the join. */
  readonly moved: number;
}

/** A filter is part of each task's id, so it is used only where it keeps no more than this. */
const MOST_KEPT = 1 / 3;

/** Whether the small side's keys would repay a filter if it had this share of its likely rows. */
export function mayPassKeys(join: Join, small: Operand, share: number, other: Operand, stages: Stages): boolean {
  const rows = exactly(small.rows.likely * share);
  return gainfulTargets(join, { ...small, rows, bytes: small.bytes * share }, other, stages).length > 0;
}

/** Leaves filters for the other side to pick up as it is distributed. */
export function passKeys(join: Join, small: Side, other: Operand, choice: Choice, stages: Stages): void {
  const targets = gainfulTargets(join, small, other, stages);
  for (const { rel, keys, share } of targets) {
    const names = namesOf(fieldsOf(...keys.map((key) => key.left)));
    const source = `about ${formatCount(Math.ceil(small.rows.likely))} rows of ${labelOf(small.rel)}`;
    const reason = `${labelOf(rel)} is filtered on ${names} by the keys of ${source}, because few of its rows can match.`;
    const filter = { keys, source: known(small.output), bounds: keyBoundsOf({ rel, keys }), choice, reason };
    stages.keyFilters.set(rel, [...(stages.keyFilters.get(rel) ?? []), filter]);
    stages.rows.scale(rel, share);
  }
  // The join finds as many matches as before, among fewer rows.
  const kept = stages.rows.of(other.rel).likely / other.rows.likely;
  if (kept > 0 && (join.type === 'inner' || join.type === 'semi')) stages.rows.scale(join, 1 / kept);
}

export function withKeyFilter(given: Fragment, filter: KeyFilter, stages: Stages): Fragment {
  const { keys, source, bounds, choice, reason } = filter;
  const rows = withKeyBounds(given, bounds, source, stages);
  const wanted = stages.read(source, 'whole');
  const query = sql`SELECT ${selectList(rows.fields)} FROM ${from(rows)} SEMI JOIN ${from(wanted)} ON ${allOf(keys.map(equal))}`;
  return over([rows, wanted], query, rows.fields, { reasons: [reason], choices: [choice] });
}

/** Whether some size of the small side could lead to a filter. That does not depend on what has been measured of it. */
export function couldTakeKeys(join: Join, other: Operand, stages: Stages): boolean {
  return largeTargets(join, other, likelyWeight(other.rel, stages), stages).length > 0;
}

function gainfulTargets(join: Join, small: Operand, other: Operand, stages: Stages): (Target & { share: number })[] {
  if (small.bytes > stages.limits.broadcastBytes) return [];
  const isCopied = isWorthCopying(small, other, stages) && !stages.settings.passesAllKeys;
  const moved = isCopied ? 0 : likelyWeight(other.rel, stages);
  return largeTargets(join, other, moved, stages).flatMap((target) => {
    const share = matchedShare(target, small, stages);
    const saved = SHUFFLE_COST * target.moved * (1 - share);
    const copy = weightOf(small.rows.likely, fieldsOf(...target.keys.map((key) => key.right)));
    const spent = tasksFor(stages.rows.of(target.rel), stages) * copy;
    const gains = share <= MOST_KEPT && saved > spent;
    return gains || stages.settings.passesAllKeys ? { ...target, share: Math.min(share, 1) } : [];
  });
}

/** The tables of the other side that the small side's keys could bound. */
export function boundsThrough(join: Join, other: Operand, stages: Stages): KeyBound[] {
  return targetsOf(join, other, 0, stages).flatMap(keyBoundsOf);
}

function largeTargets(join: Join, other: Operand, moved: number, stages: Stages): Target[] {
  return targetsOf(join, other, moved, stages).filter((target) => target.moved > stages.limits.tinyBytes);
}

function targetsOf(join: Join, other: Operand, moved: number, stages: Stages): Target[] {
  const mayDrop = other.copyable || join.type === 'semi';
  if (!mayDrop || join.conditions.some(({ fallible, volatile }) => fallible || volatile)) return [];
  const small = other.which === 'left' ? join.right : join.left;
  const keys = keysBetween(other.rel.fields, small.fields, join.conditions).filter(
    (key) => !key.nullsMatch && asField(key.left),
  );
  return targetsIn({ rel: other.rel, keys, moved }, stages);
}

function matchedShare({ rel, keys }: Target, small: Operand, stages: Stages): number {
  const target = { rel, rows: stages.rows.of(rel) };
  const shareOf = (some: readonly Equality[], values: number): number =>
    Math.max(1, Math.min(values, small.rows.likely)) / countKeys(some, target, small);
  const ofEach = keys.map((key) => {
    const field = asField(key.right);
    return shareOf([key], field ? stages.rows.valuesOf(small.rel, field) : Infinity);
  });
  return Math.min(shareOf(keys, Infinity), ...ofEach);
}

function likelyWeight(rel: Rel, stages: Stages): number {
  return weightOf(stages.rows.of(rel).likely, rel.fields);
}

/** The deepest places at or below one. */
function targetsIn(target: Target, stages: Stages): Target[] {
  const { rel, keys, moved } = target;
  if (keys.length === 0) return [];
  const among = (fields: readonly Field[]): Equality[] => keys.filter((key) => usesOnly(key.left, fields));
  const below = (child: Rel, own: readonly Equality[], moves = false): Target[] =>
    targetsIn({ rel: child, keys: own, moved: moved + (moves ? likelyWeight(child, stages) : 0) }, stages);
  const deeper = (): Target[] => {
    switch (rel.kind) {
      case 'filter':
        return rel.input.kind === 'table' ? [] : below(rel.input, keys);
      case 'extend':
        return below(rel.input, among(rel.input.fields));
      case 'aggregate':
        return below(rel.input, rel.sets ? [] : among(rel.keys), hasManyGroups(rel, stages));
      case 'window':
        return below(rel.input, among(rel.partition.flatMap((key) => asField(key) ?? [])), true);
      case 'union':
        return rel.branches.flatMap((branch) => {
          const own = onOtherFields(keys, (field) => branch.fields[rel.fields.indexOf(field)]);
          return below(branch.rel, own);
        });
      case 'join':
        return sidesReached(rel, keys, stages).flatMap((side) => below(side.rel, side.keys, side.moves));
      default:
        return [];
    }
  };
  const found = deeper();
  return found.length > 0 ? found : [target];
}

/** A combiner with few groups costs no more than the filter would. */
function hasManyGroups(rel: Aggregate, stages: Stages): boolean {
  return likelyWeight(rel, stages) > stages.limits.tinyBytes;
}

/** The sides of a join whose rows may be dropped by their keys. An equality takes a key from one side to the other. */
function sidesReached(
  rel: Join,
  keys: readonly Equality[],
  stages: Stages,
): { rel: Rel; keys: Equality[]; moves: boolean }[] {
  if (rel.type === 'full' || rel.asof || rel.tally) return [];
  const [left, right] = [operandOf(rel, 'left', stages), operandOf(rel, 'right', stages)];
  const [small, big] = smallAndBig(left, right);
  const keepsOnlyMatches = rel.type === 'inner' || rel.type === 'semi';
  return (keepsOnlyMatches ? [left, right] : [left]).map((side) => ({
    rel: side.rel,
    keys: onOtherFields(keys, (field) =>
      equalTo(field, keepsOnlyMatches ? rel.conditions : []).find((other) => side.rel.fields.includes(other)),
    ),
    moves: side === small || !isWorthCopying(small, big, stages),
  }));
}

/** The keys for which `standIn` has a field with the same value. */
function onOtherFields(keys: readonly Equality[], standIn: (field: Field) => Field | undefined): Equality[] {
  return keys.flatMap((key) => {
    const field = standIn(known(asField(key.left)));
    return field ? { ...key, left: ref(field) } : [];
  });
}
