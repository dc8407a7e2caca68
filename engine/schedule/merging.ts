import { piecesByBucket, type ShuffleObject } from '../model/piece.ts';
import { BUCKET, type Stage } from '../model/stage.ts';
import { MB } from '../units.ts';
import { pieceShares, type Share } from './share.ts';
import { weightOf } from './sizing.ts';

/** Each piece may be a request. S3 takes 45 seconds to serve this many from a new prefix, longer than a merging stage. */
const MAX_PIECES = 250_000;
const LEAST_FILES = 4;
/** A merging task only copies rows, so it takes more than a reducer. */
export const MERGER_WEIGHT = 128 * MB;

const INPUT = 'shuffle';

/**
 * How many buckets share a file when `tasks` tasks each write to `span` buckets. It is 1 unless that would make too
 * many pieces. Then a merging stage takes the coarse files apart: each of its tasks writes to only `bucketsPerFile` buckets.
 */
export function bucketsPerFileFor(tasks: number, span: number, maxPieces: number = MAX_PIECES): number {
  if (tasks * span <= maxPieces || span < 2 * LEAST_FILES) return 1;
  // Two even steps make the fewest pieces.
  const files = Math.max(LEAST_FILES, Math.min(Math.sqrt(span), maxPieces / tasks));
  return 2 ** Math.round(Math.log2(span / files));
}

export function mergingStage(stage: Stage): Stage {
  return {
    id: `${stage.id}+`,
    title: 'merge the shuffle',
    reasons: ['A piece from every task to every bucket would be too many requests.'],
    inputs: [{ name: INPUT, from: { stage: stage.id }, spread: 'divisible' }],
    work: { kind: 'sql', sql: `FROM ${INPUT}`, ordered: true },
    columns: stage.columns,
    buckets: stage.buckets,
    estimatedBytes: stage.estimatedBytes,
  };
}

/** The columns of a stage's coarse files. */
export function coarseColumns(stage: Stage): Stage['columns'] {
  return [...stage.columns, { name: BUCKET, type: 'INTEGER' }];
}

export function mergingShares(objects: readonly ShuffleObject[]): Share[] {
  return [...piecesByBucket(objects)]
    .sort(([a], [b]) => a - b)
    .flatMap(([, pieces]) => pieceShares(INPUT, pieces, Math.ceil(weightOf(pieces) / MERGER_WEIGHT)));
}

/** Whether a stage is the given one or one of its merging stages, through the last of which it is read. */
export function isOrMerges(id: string, givenId: string): boolean {
  return id === givenId || id.startsWith(`${givenId}+`);
}
