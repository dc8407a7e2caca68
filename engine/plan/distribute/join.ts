import { digest } from '../../digest.ts';
import type { Choice } from '../../model/stage.ts';
import { formatBytes, sum } from '../../units.ts';
import { bytesOf, cautiously, estimate } from '../algebra/estimate.ts';
import { allOf, type Equality, fieldsOf, textOf } from '../algebra/expression.ts';
import { type Join, keysBetween, onlyTests } from '../algebra/relation.ts';
import { type Bucketing, bucketsFor } from '../buckets.ts';
import { oneTaskBecause } from '../unsupported.ts';
import { distribute } from './distribute.ts';
import { distinctRows, type Fragment, fenced, isSpread, noting, readWhole } from './fragment.ts';
import { joinFragments, labelOf } from './join-sql.ts';
import { type KeyBound, withKeyBounds } from './key-bounds.ts';
import { boundsThrough, couldTakeKeys, mayPassKeys, passKeys } from './key-filter.ts';
import { ifSorted, type OrderNeed } from './order.ts';
import { placedKeys, undivided } from './placement.ts';
import { bucketSide, joinBuckets, placementAfter } from './shuffle-join.ts';
import { isLeftLighter, isWorthCopying, measured, type Operand, operandOf, type Side, smallAndBig } from './side.ts';
import type { Output, Stages } from './stages.ts';

/** A side is measured before the other is planned if its keys would make a filter at this share of its likely size. */
const LEAST_HOPED = 1 / 32;

export function distributeJoin(rel: Join, need: OrderNeed, stages: Stages): Fragment {
  return new JoinPlanner(rel, need === 'exact' ? ifSorted(rel) : 'any', stages).plan();
}

/**
 * The lighter side goes first. If it may be small it ends in a stage, and its real size decides the rest: whether its
 * keys filter the other side, and whether it is broadcast or both are shuffled.
 */
class JoinPlanner {
  readonly #rel: Join;
  readonly #leftNeed: OrderNeed;
  readonly #stages: Stages;
  readonly #keys: readonly Equality[];
  readonly #choice: Choice;
  /** Nothing has fixed how the sides meet, so their sizes decide. */
  readonly #isFree: boolean;
  readonly #start: number;

  constructor(rel: Join, leftNeed: OrderNeed, stages: Stages) {
    this.#rel = rel;
    this.#leftNeed = leftNeed;
    this.#stages = stages;
    this.#keys = keysBetween(rel.left.fields, rel.right.fields, rel.conditions);
    this.#choice = { id: digest(textOf(allOf(rel.conditions))), kind: 'broadcast' };
    const { strategy, revoked } = stages.settings;
    const isAuto = strategy === 'auto' && !revoked?.includes(this.#choice.id);
    this.#isFree = isAuto && !stages.oneTask && leftNeed === 'any' && this.#keys.length > 0;
    this.#start = stages.mark();
  }

  plan(): Fragment {
    const [left, right] = this.#isFree ? this.#lighterFirst() : [this.#side('left'), this.#side('right')];
    return this.#waiting(() => this.#place(left, right));
  }

  #lighterFirst(): [left: Side, right: Side] {
    const stages = this.#stages;
    const [left, right] = [operandOf(this.#rel, 'left', stages), operandOf(this.#rel, 'right', stages)];
    const [lighter, other] = isLeftLighter(left, right) ? [left, right] : [right, left];
    const given = this.#side(lighter.which);
    const source = this.#asKeySource(given, other);
    if (source) passKeys(this.#rel, source, other, this.#choice, stages);
    const awaited = source || couldTakeKeys(this.#rel, other, stages) ? stages.awaitedSince(this.#start) : [];

    // Stored without waiting for the other side, so that all of a table's dimensions are read in one turn.
    const boundsMuch =
      isUncertain(given) && this.#bounds(given).some(({ table }) => table.source.bytes > stages.limits.broadcastBytes);
    const needsStage = boundsMuch || (isSpread(given.fragment) && !stages.isCheapToRepeat(given.fragment));
    const first = source ?? (needsStage && isWorthCopying(given, other, stages) ? this.#stored(given) : given);
    const second = stages.waiting(awaited, () => this.#side(other.which));
    return lighter === left ? [first, second] : [second, first];
  }

  /** The side in a stage of its own, if its keys may turn out few enough to filter the other. */
  #asKeySource(side: Side, other: Operand): Side | undefined {
    const stages = this.#stages;
    if (mayPassKeys(this.#rel, side, 1, other, stages)) return this.#stored(side);
    if (!isUncertain(side) || !mayPassKeys(this.#rel, side, LEAST_HOPED, other, stages)) return undefined;
    return isWorthCopying(side, other, stages)
      ? this.#stored(side)
      : measured(side, this.#bucketed(side, other), stages);
  }

  #side(which: Side['which']): Side {
    const { type, conditions, [which]: rel } = this.#rel;
    let fragment = distribute(rel, which === 'left' ? this.#leftNeed : 'any', this.#stages);
    if (which === 'right' && onlyTests(type) && isSpread(fragment)) fragment = distinctRows(fragment);
    if (conditions.some(({ fallible }) => fallible)) fragment = fenced(fragment);
    return { ...operandOf(this.#rel, which, this.#stages), fragment };
  }

  #stored(side: Side): Side {
    if (side.output) return side;
    const stages = this.#stages;
    const output = stages.add(side.fragment, side.rows);
    stages.noteSides(output, this.#rel);
    const keys = this.#bounds(side).map(({ key }) => key);
    stages.askForValues(output, keys);
    return measured(side, output, stages);
  }

  /** What the side's keys could skip of the other's tables. */
  #bounds({ which }: Side): KeyBound[] {
    const other = operandOf(this.#rel, which === 'left' ? 'right' : 'left', this.#stages);
    return boundsThrough(this.#rel, other, this.#stages);
  }

  #place(left: Side, right: Side): Fragment {
    const stages = this.#stages;
    const hasKeys = this.#keys.length > 0;
    if (this.#leftNeed === 'exact') return this.#inOneTask(left, right);
    if (!hasKeys && this.#rel.type === 'full') {
      const isGathered = isSpread(left.fragment) || isSpread(right.fragment);
      return this.#inOneTask(left, right, ...(isGathered ? [oneTaskBecause('a full join with no equality')] : []));
    }
    const [small, big] = smallAndBig(left, right);
    if (!isSpread(left.fragment) && !isSpread(right.fragment) && !this.#multiplies()) {
      return this.#copying(small, small.fragment, big, '');
    }
    const broadcast = (why: string): Fragment =>
      this.#copying(small, stages.broadcast(small.fragment, small.rows), big, why);
    if (!hasKeys) return broadcast('the join has no equality to shuffle by');
    if (small.copyable && stages.settings.strategy === 'broadcast') return broadcast('the strategy is broadcast');
    return this.#isFree && small.copyable ? this.#bySize(small, big) : this.#shuffled(small, big);
  }

  #bySize(given: Side, big: Side): Fragment {
    const stages = this.#stages;
    if (this.#looksUp(given, big)) {
      return this.#chosen(given, given.fragment, { ...big, fragment: readWhole(big.fragment) });
    }
    if (stages.isCheapToRepeat(given.fragment)) {
      return this.#chosen(given, stages.broadcast(given.fragment, given.rows), big);
    }
    const small = isWorthCopying(given, big, stages) ? this.#stored(given) : given;
    return this.#waiting(() => this.#copyingIfSmall(small, big) ?? this.#shuffled(small, big));
  }

  /** Little is left of a large table, and one task has it. That task reads a modest dimension too, which saves a turn. */
  #looksUp(small: Side, big: Side): boolean {
    const { adapts, limits } = this.#stages;
    const isRemnant = !isSpread(small.fragment) && estimate(small.rel).most > estimate(big.rel).most;
    const hasRoom = sum(small.fragment.inputs, ({ bytes }) => bytes) <= limits.broadcastBytes;
    const isModest = this.#stages.isCheapToRepeat(big.fragment, limits.dimensionBytes);
    return adapts && isRemnant && hasRoom && isModest && !this.#multiplies();
  }

  #copyingIfSmall(small: Side, big: Side): Fragment | undefined {
    if (!small.output || !isWorthCopying(small, big, this.#stages)) return undefined;
    return this.#chosen(small, this.#stages.read(small.output, 'whole'), big);
  }

  #shuffled(given: Side, big: Side): Fragment {
    const stages = this.#stages;
    const inPlace = this.#whereOneIs(big, given) ?? this.#whereOneIs(given, big);
    if (inPlace) return inPlace;
    const first = this.#waiting(() => this.#bucketed(given, big));
    const maySurprise = this.#isFree && given.copyable && isUncertain(given);
    const small = maySurprise ? measured(given, first, stages) : given;
    return this.#waiting(() => {
      const copied = maySurprise && this.#copyingIfSmall(small, big);
      if (copied) return copied;
      const second = this.#bucketed(big, { ...small, output: first });
      const outputs = small.which === 'left' ? { left: first, right: second } : { left: second, right: first };
      const reason = `Both sides are shuffled by the key, because ${this.#whyShuffled(small)}.`;
      return joinBuckets(this.#rel, outputs, this.#keys, reason, stages);
    });
  }

  /** A side's stage of the shuffle. The first of the two decides the number of buckets. */
  #bucketed(side: Side, other: Operand & Pick<Side, 'output'>): Output {
    if (side.output?.bucketing) return side.output;
    const bucketing = other.output?.bucketing ?? this.#bucketsFor(side, other);
    return bucketSide(this.#rel, side, this.#keys, bucketing, this.#stages);
  }

  #bucketsFor(...sides: Operand[]): Bucketing {
    const bytes = sum(sides, ({ rows, rel }) => bytesOf(cautiously(rows), rel.fields));
    return bucketsFor(bytes, this.#choice.id, this.#stages.settings);
  }

  /** If an earlier shuffle has spread one side by the key, only the other moves. */
  #whereOneIs(placed: Side, other: Side): Fragment | undefined {
    const [rel, stages] = [this.#rel, this.#stages];
    const { placement } = placed.fragment;
    const keys = placedKeys(placed.fragment, placed.which, this.#keys);
    if (!placement || !keys || rel.type === 'full' || other.output?.bucketing) return undefined;
    const { bucketing } = placement;
    if (bucketing.buckets < this.#bucketsFor(placed, other).buckets) return undefined;
    const kept = undivided(placed.fragment, placement, fieldsOf(...keys.map((key) => key[placed.which])), stages);
    if (!kept) return undefined;

    const moved = this.#waiting(() => bucketSide(rel, other, keys, bucketing, stages));
    const inOrder = <T>(own: T, others: T): [T, T] => (placed.which === 'left' ? [own, others] : [others, own]);
    if (stages.hotRows(moved)) {
      const [left, right] = inOrder(bucketSide(rel, placed, keys, bucketing, stages), moved);
      const reason = `Both sides are shuffled by the key, because ${labelOf(other.rel)} has a hot one.`;
      return joinBuckets(rel, { left, right }, keys, reason, stages);
    }
    const after = placementAfter(rel, keys, bucketing, []);
    return { ...joinFragments(rel, ...inOrder(kept, stages.read(moved, 'partition'))), placement: after };
  }

  #whyShuffled({ copyable, rel, bytes }: Side): string {
    if (!copyable) return 'a full join keeps the unmatched rows of both';
    if (this.#isFree) return `${labelOf(rel)} is too large to broadcast (about ${formatBytes(bytes)})`;
    return this.#stages.settings.strategy === 'auto' ? 'a broadcast ran out of memory' : 'the strategy is shuffle';
  }

  #chosen(small: Side, copy: Fragment, big: Side): Fragment {
    const why = `it is small (about ${formatBytes(small.bytes)})`;
    const { output } = small;
    const fragment = output ? withKeyBounds(big.fragment, this.#bounds(small), output, this.#stages) : big.fragment;
    return this.#copying(small, noting(copy, { choices: [this.#choice], repeatable: true }), { ...big, fragment }, why);
  }

  #copying(small: Side, copy: Fragment, big: Side, why: string): Fragment {
    const stages = this.#stages;
    const isCrowded = !isSpread(big.fragment) && this.#multiplies();
    const own = isCrowded ? stages.read(big.output ?? stages.add(big.fragment, big.rows), 'split') : big.fragment;
    const reasons = isSpread(own) ? [`${labelOf(small.rel)} is broadcast to every task, because ${why}.`] : [];
    if (small.which === 'right') return joinFragments(this.#rel, own, copy, ...reasons);
    // DuckDB makes its hash table of the right side.
    return joinFragments({ ...this.#rel, left: big.rel, right: small.rel }, own, copy, ...reasons);
  }

  /** It gives too many rows for one task, although its sides may fit one. */
  #multiplies(): boolean {
    const { adapts, limits, rows } = this.#stages;
    return adapts && rows.of(this.#rel).likely > limits.oneTaskRows;
  }

  #inOneTask(left: Side, right: Side, ...reasons: string[]): Fragment {
    const gathered = ({ fragment, rows }: Side): Fragment => this.#stages.gather(fragment, rows);
    return joinFragments(this.#rel, gathered(left), gathered(right), ...reasons);
  }

  /** Whatever is planned here waits for the sizes that this join has asked for so far. */
  #waiting<T>(plan: () => T): T {
    return this.#stages.waiting(this.#stages.awaitedSince(this.#start), plan);
  }
}

function isUncertain({ rows }: Operand): boolean {
  return rows.likely < rows.most;
}
