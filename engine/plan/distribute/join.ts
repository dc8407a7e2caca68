import { type Join, onlyTests } from '../algebra/relation.ts';
import { oneTaskBecause } from '../unsupported.ts';
import { broadcastByChoice, broadcastIfSmall, broadcastJoin, looksUp, multiplies } from './broadcast-join.ts';
import { distribute } from './distribute.ts';
import { distinctRows, type Fragment, fenced, isSpread, readWhole } from './fragment.ts';
import { JoinSite } from './join-site.ts';
import { joinFragments } from './join-sql.ts';
import { couldTakeKeys, mayPassKeys, passKeys } from './key-filter.ts';
import { ifSorted, type OrderNeed } from './order.ts';
import { joinInRanges, sortedKey } from './range-join.ts';
import { shuffleJoin } from './shuffle-join.ts';
import {
  isLeftLighter,
  isUncertain,
  isWorthCopying,
  measured,
  type Operand,
  operandOf,
  type Side,
  smallAndBig,
} from './side.ts';
import type { Stages } from './stages.ts';

/** A side is measured before the other is planned if its keys would make a filter at this share of its likely size. */
const LEAST_HOPED = 1 / 32;

/**
 * The lighter side goes first. If it may be small it ends in a stage, and its real size decides the rest: whether its
 * keys filter the other side, and whether it is broadcast or both are shuffled.
 */
export function distributeJoin(rel: Join, need: OrderNeed, stages: Stages): Fragment {
  const site = new JoinSite(rel, need === 'exact' ? ifSorted(rel) : 'any', stages);
  if (site.isFree) return lighterFirst(site);
  const left = distributeSide(site, 'left');
  return bringTogether(site, left, withKeysOnce(site, distributeSide(site, 'right')));
}

function lighterFirst(site: JoinSite): Fragment {
  const { rel, stages } = site;
  const [left, right] = [operandOf(rel, 'left', stages), operandOf(rel, 'right', stages)];
  const [lighter, other] = isLeftLighter(left, right) ? [left, right] : [right, left];
  const given = distributeSide(site, lighter.which);
  const inOrder = (first: Side, second: Side): [Side, Side] => (lighter === left ? [first, second] : [second, first]);
  const key = sortedKey(site, given, other);
  if (!key) return bringTogether(site, ...inOrder(...withKeysPassed(site, withKeysOnce(site, given), other)));
  const [a, b] = inOrder(
    given,
    site.waiting(() => distributeSide(site, other.which)),
  );
  return (
    joinInRanges(site, key, { left: a.fragment, right: b.fragment }) ?? bringTogether(site, a, withKeysOnce(site, b))
  );
}

function withKeysPassed(site: JoinSite, given: Side, other: Operand): [lighter: Side, other: Side] {
  const { rel, stages } = site;
  const source = asKeySource(site, given, other);
  if (source) passKeys(rel, source, other, site.choice, stages);
  const awaited = source || couldTakeKeys(rel, other, stages) ? site.awaited() : [];

  // Stored without waiting for the other side, so that all of a table's dimensions are read in one turn.
  const boundsMuch =
    isUncertain(given) && site.bounds(given).some(({ table }) => table.source.bytes > stages.limits.broadcastBytes);
  const needsStage = boundsMuch || (isSpread(given.fragment) && !stages.isCheapToRepeat(given.fragment));
  const first = source ?? (needsStage && isWorthCopying(given, other, stages) ? site.stored(given) : given);
  const second = stages.waiting(awaited, () => distributeSide(site, other.which));
  return [first, withKeysOnce(site, second)];
}

/** The side in a stage of its own, if its keys may turn out few enough to filter the other. */
function asKeySource(site: JoinSite, side: Side, other: Operand): Side | undefined {
  const { rel, stages } = site;
  if (mayPassKeys(rel, side, 1, other, stages)) return site.stored(side);
  if (!isUncertain(side) || !mayPassKeys(rel, side, LEAST_HOPED, other, stages)) return undefined;
  return isWorthCopying(side, other, stages) ? site.stored(side) : measured(side, site.bucketed(side, other), stages);
}

function distributeSide(site: JoinSite, which: Side['which']): Side {
  const { conditions, [which]: rel } = site.rel;
  const rows = distribute(rel, which === 'left' ? site.leftNeed : 'any', site.stages);
  const fragment = conditions.some(({ fallible }) => fallible) ? fenced(rows) : rows;
  return { ...operandOf(site.rel, which, site.stages), fragment };
}

/** A side that is only tested for a match need move each of its rows once. */
function withKeysOnce({ rel }: JoinSite, side: Side): Side {
  const mayDrop = side.which === 'right' && onlyTests(rel.type) && isSpread(side.fragment);
  return mayDrop ? { ...side, fragment: distinctRows(side.fragment) } : side;
}

function bringTogether(site: JoinSite, left: Side, right: Side): Fragment {
  return site.waiting(() => moveRows(site, left, right));
}

function moveRows(site: JoinSite, left: Side, right: Side): Fragment {
  const { stages } = site;
  const hasKeys = site.keys.length > 0;
  if (site.leftNeed === 'exact') return inOneTask(site, left, right);
  if (!hasKeys && site.rel.type === 'full') {
    const isGathered = isSpread(left.fragment) || isSpread(right.fragment);
    return inOneTask(site, left, right, ...(isGathered ? [oneTaskBecause('a full join with no equality')] : []));
  }
  const [small, big] = smallAndBig(left, right);
  if (!isSpread(left.fragment) && !isSpread(right.fragment) && !multiplies(site)) {
    return broadcastJoin(site, small, small.fragment, big, '');
  }
  const broadcast = (why: string): Fragment =>
    broadcastJoin(site, small, stages.broadcast(small.fragment, small.rows), big, why);
  if (!hasKeys) return broadcast(small.rows.most <= 1 ? 'it is one row' : 'the join has no equality to shuffle by');
  if (small.copyable && stages.settings.strategy === 'broadcast') return broadcast('the strategy is broadcast');
  return site.isFree && small.copyable ? bySize(site, small, big) : shuffleJoin(site, small, big);
}

function bySize(site: JoinSite, given: Side, big: Side): Fragment {
  const { stages } = site;
  if (looksUp(site, given, big)) {
    return broadcastByChoice(site, given, given.fragment, { ...big, fragment: readWhole(big.fragment) });
  }
  if (stages.isCheapToRepeat(given.fragment)) {
    return broadcastByChoice(site, given, stages.broadcast(given.fragment, given.rows), big);
  }
  const small = isWorthCopying(given, big, stages) ? site.stored(given) : given;
  return site.waiting(() => broadcastIfSmall(site, small, big) ?? shuffleJoin(site, small, big));
}

function inOneTask(site: JoinSite, left: Side, right: Side, ...reasons: string[]): Fragment {
  const gathered = ({ fragment, rows }: Side): Fragment => site.stages.gather(fragment, rows);
  return joinFragments(site.rel, gathered(left), gathered(right), ...reasons);
}
