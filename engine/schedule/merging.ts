import { piecesByBucket } from '../model/piece.ts';
import { BUCKET, type Stage } from '../model/stage.ts';
import { MB, sum } from '../units.ts';
import { pieceShares, type Share } from './share.ts';
import { COMPRESSED_SHARE, weightOf } from './sizing.ts';
import type { StageOutput } from './stage-output.ts';

/** Each piece may be a request. S3 takes 45 seconds to serve this many from a new prefix, longer than a merging stage. */
const MAX_PIECES = 250_000;
const LEAST_FILES = 4;
/** A merging task only copies rows, so it takes more than a reducer. */
const MERGER_WEIGHT = 128 * MB;

const INPUT = 'shuffle';

/**
 * How many buckets share a file when `tasks` tasks each write to `span` buckets. It is 1 unless that would make too
 * many pieces. Then a merging stage takes the coarse files apart: each of its tasks writes to one file's buckets.
 */
export function bucketsPerFileFor(tasks: number, span: number, maxPieces: number = MAX_PIECES): number {
  if (tasks * span <= maxPieces || span < 2 * LEAST_FILES) return 1;
  // Two even steps make the fewest pieces.
  const files = Math.max(LEAST_FILES, Math.min(Math.sqrt(span), maxPieces / tasks));
  return 2 ** Math.round(Math.log2(span / files));
}

/** The stage that takes an output's files apart, if they are coarse. */
export function mergingStage({ id, columns, buckets, bucketsPerFile = 1, objects }: StageOutput): Stage | undefined {
  if (bucketsPerFile === 1) return undefined;
  return {
    id: `${id}+`,
    title: 'merge the shuffle',
    reasons: ['A piece from every task to every bucket would be too many requests.'],
    inputs: [{ name: INPUT, from: { stage: id }, spread: 'divisible' }],
    work: { kind: 'sql', sql: `FROM ${INPUT}`, ordered: true },
    columns,
    buckets,
    estimatedBytes: sum(objects, ({ index }) => sum(index, ([, bytes]) => bytes)) / COMPRESSED_SHARE,
  };
}

export function isMerging({ id }: Stage): boolean {
  return id.endsWith('+');
}

/** Coarse files have one more column, which only a merging stage reads. */
export function columnsRead(stage: Stage, { columns }: StageOutput): Stage['columns'] {
  return isMerging(stage) ? [...columns, { name: BUCKET, type: 'INTEGER' }] : columns;
}

export function mergingShares({ objects }: StageOutput): Share[] {
  return [...piecesByBucket(objects)]
    .sort(([a], [b]) => a - b)
    .flatMap(([firstBucket, pieces]) =>
      pieceShares(INPUT, pieces, Math.ceil(weightOf(pieces) / MERGER_WEIGHT)).map((share) => ({
        ...share,
        firstBucket,
      })),
    );
}
