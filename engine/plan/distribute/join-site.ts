import { digest } from '../../digest.ts';
import type { Choice } from '../../model/stage.ts';
import { sum } from '../../units.ts';
import { bytesOf, cautiously } from '../algebra/estimate.ts';
import { allOf, type Equality, textOf } from '../algebra/expression.ts';
import { type Join, keysBetween } from '../algebra/relation.ts';
import { type Bucketing, bucketsFor } from '../buckets.ts';
import { bucketSide } from './join-buckets.ts';
import type { KeyBound } from './key-bounds.ts';
import { boundsThrough } from './key-filter.ts';
import type { OrderNeed } from './order.ts';
import { measured, type Operand, operandOf, type Side } from './side.ts';
import type { Output, Stages } from './stages.ts';

/** One join while it is being distributed, and the stages that its sides may end in. */
export class JoinSite {
  readonly rel: Join;
  readonly leftNeed: OrderNeed;
  readonly stages: Stages;
  readonly keys: readonly Equality[];
  readonly choice: Choice;
  /** Nothing has fixed how the sides meet, so their sizes decide. */
  readonly isFree: boolean;
  readonly #start: number;

  constructor(rel: Join, leftNeed: OrderNeed, stages: Stages) {
    this.rel = rel;
    this.leftNeed = leftNeed;
    this.stages = stages;
    this.keys = keysBetween(rel.left.fields, rel.right.fields, rel.conditions);
    this.choice = { id: digest(textOf(allOf(rel.conditions))), kind: 'broadcast' };
    const { strategy, revoked } = stages.settings;
    const isAuto = strategy === 'auto' && !revoked?.includes(this.choice.id);
    this.isFree = isAuto && !stages.oneTask && leftNeed === 'any' && this.keys.length > 0;
    this.#start = stages.mark();
  }

  stored(side: Side): Side {
    if (side.output) return side;
    const stages = this.stages;
    const output = stages.add(side.fragment, side.rows);
    stages.noteSides(output, this.rel);
    const keys = this.bounds(side).map(({ key }) => key);
    stages.askForValues(output, keys);
    return measured(side, output, stages);
  }

  /** What the side's keys could skip of the other's tables. */
  bounds({ which }: Side): KeyBound[] {
    const other = operandOf(this.rel, which === 'left' ? 'right' : 'left', this.stages);
    return boundsThrough(this.rel, other, this.stages);
  }

  /** A side's stage of the shuffle. The first of the two decides the number of buckets. */
  bucketed(side: Side, other: Operand & Pick<Side, 'output'>): Output {
    if (side.output?.bucketing) return side.output;
    const bucketing = other.output?.bucketing ?? this.bucketsFor(side, other);
    return bucketSide(this.rel, side, this.keys, bucketing, this.stages);
  }

  bucketsFor(...sides: Operand[]): Bucketing {
    const bytes = sum(sides, ({ rows, rel }) => bytesOf(cautiously(rows), rel.fields));
    return bucketsFor(bytes, this.choice.id, this.stages.settings);
  }

  /** The sizes that this join and its sides have asked for so far, and not had. */
  awaited(): string[] {
    return this.stages.awaitedSince(this.#start);
  }

  /** Whatever is planned here waits for those. */
  waiting<T>(plan: () => T): T {
    return this.stages.waiting(this.awaited(), plan);
  }
}
