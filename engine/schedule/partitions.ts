import { type Piece, rowsOf } from '../model/piece.ts';
import { sum } from '../units.ts';
import { pieceShares, type Share } from './share.ts';
import { reducerWeight, weightOf } from './sizing.ts';

/** A bucket is hot at this many times the median, if it is big enough for a second task to be worth starting. */
const HOT_FACTOR = 4;
const LEAST_HOT_ROWS = 20_000;

export interface PartitionedInput {
  readonly name: string;
  readonly divisible: boolean;
  readonly buckets: { get(bucket: number): readonly Piece[] };
}

/**
 * Assigns buckets to reducers from their real sizes, in bucket order. A hot bucket is divided. Small neighbours are
 * merged, unless the user asked for `oneEach`.
 */
export function partitionShares(
  inputs: readonly PartitionedInput[],
  bucketCount: number,
  oneEach: boolean,
  leastWeight = 0,
): Share[] {
  const weights = Array.from({ length: bucketCount }, (_, bucket) =>
    sum(inputs, (input) => weightOf(piecesOf(input, [bucket]))),
  );
  const total = sum(weights, (weight) => weight);
  const median = weights.toSorted((a, b) => a - b)[Math.floor((bucketCount - 1) / 2)] ?? 0;
  const fair = oneEach ? total / bucketCount : Math.max(leastWeight, reducerWeight(total));

  const shares: Share[] = [];
  let group: number[] = [];
  let groupWeight = 0;
  const closeGroup = (): void => {
    if (group.length > 0) shares.push(bucketShare(inputs, group));
    group = [];
    groupWeight = 0;
  };
  for (const [bucket, weight] of weights.entries()) {
    if (!oneEach && weight === 0) continue;
    const isHot = weight > 1.5 * fair && weight > HOT_FACTOR * (oneEach ? median : Math.min(median, fair));
    const divided = isHot ? divideBucket(inputs, bucket, fair, LEAST_HOT_ROWS) : undefined;
    if (oneEach || divided || groupWeight + weight > fair) closeGroup();
    if (divided) shares.push(...divided);
    else {
      group.push(bucket);
      groupWeight += weight;
    }
  }
  closeGroup();
  return shares;
}

function bucketShare(inputs: readonly PartitionedInput[], buckets: readonly number[]): Share {
  return {
    get pieces() {
      return piecesByInput(inputs, buckets);
    },
    divide() {
      const [only = 0] = buckets;
      if (buckets.length === 1) return divideBucket(inputs, only, Infinity, 2);
      const middle = buckets.length >> 1;
      return [bucketShare(inputs, buckets.slice(0, middle)), bucketShare(inputs, buckets.slice(middle))];
    },
  };
}

/** Shares out the bucket's largest divisible input, and copies the others to each share. */
function divideBucket(
  inputs: readonly PartitionedInput[],
  bucket: number,
  fair: number,
  leastRows: number,
): Share[] | undefined {
  const [largest] = inputs
    .filter((input) => input.divisible)
    .map((input) => ({ name: input.name, pieces: piecesOf(input, [bucket]) }))
    .sort((a, b) => weightOf(b.pieces) - weightOf(a.pieces));
  if (!largest || rowsOf(largest.pieces) < leastRows) return undefined;
  const others = piecesByInput(inputs, [bucket]);
  const weight = weightOf(largest.pieces);
  const copied = sum(Object.values(others), weightOf) - weight;
  // When what would be copied is most of the bucket, dividing only repeats it.
  if (Number.isFinite(fair) && copied > 2 * weight) return undefined;
  return pieceShares(largest.name, largest.pieces, Math.max(2, Math.ceil(weight / fair)), others);
}

function piecesByInput(inputs: readonly PartitionedInput[], buckets: readonly number[]): Record<string, Piece[]> {
  return Object.fromEntries(inputs.map((input) => [input.name, piecesOf(input, buckets)]));
}

function piecesOf(input: PartitionedInput, buckets: readonly number[]): Piece[] {
  return buckets.flatMap((bucket) => input.buckets.get(bucket));
}
