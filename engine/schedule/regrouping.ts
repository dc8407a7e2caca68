// Stages that the plan does not have. They only copy an earlier stage's rows into fewer pieces, so that the requests of
// a run grow with its tasks and not with their square.
import { BUCKET, type Stage } from '../model/stage.ts';
import { MB } from '../units.ts';
import { pieceShares, type Share } from './share.ts';
import { COMPRESSED_SHARE, reducerWeight, weightOf } from './sizing.ts';
import type { StageOutput } from './stage-output.ts';

/** However many tasks a stage has, each may write this many files. */
const FILES_PER_TASK = 64;
/** A reducer can most likely take this many buckets, so their files need no merging stage. */
const FEW_BUCKETS_PER_FILE = 4;
/** What tasks read whole is gathered once they would make more requests than this for it between them. */
const MOST_WHOLE_READS = 2048;
const READS_PER_GATHERER = 256;
/** Opening this many pieces of one object takes about as long as a request. */
const PIECES_PER_READ = 16;
const GATHERER_WEIGHT = 128 * MB;
/** Gathering has to cut the requests by this factor to be worth a stage. */
const LEAST_GAIN = 4;

const INPUT = 'shuffle';
const MERGING = '+';
const GATHERING = '*';

/**
 * How many buckets share a file when `tasks` tasks each write to `span` buckets. It is 1 unless that would make over
 * `maxPieces`. Then merging stages take the coarse files apart, in as few and as even steps as they can.
 */
export function bucketsPerFileFor(tasks: number, span: number, maxPieces: number): number {
  const mostFiles = Math.max(2, Math.min(FILES_PER_TASK, Math.sqrt(maxPieces)));
  if (tasks * span <= maxPieces || span <= mostFiles) return 1;
  const least = 2 ** Math.ceil(Math.log2((tasks * span) / maxPieces));
  if (least <= FEW_BUCKETS_PER_FILE && least < span) return least;
  const steps = Math.ceil(Math.log2(span) / Math.log2(mostFiles));
  // Each step tells apart an even share of the bucket's bits.
  const bits = Math.ceil(Math.log2(span));
  return 2 ** (bits - Math.ceil(bits / steps));
}

/** The stage that takes an output's files apart, if they are coarse. Each of its tasks writes to one file's buckets. */
export function mergingStage(output: StageOutput, { keepsOrder }: Stage): Stage | undefined {
  if ((output.bucketsPerFile ?? 1) === 1) return undefined;
  const reason = 'A piece from every task to every bucket would be too many requests.';
  return { ...copyingStage(output, MERGING, 'merge the shuffle', reason), buckets: output.buckets, keepsOrder };
}

/** The stage that joins an output's pieces, if `readers` tasks would each fetch too many. */
export function gatheringStage(output: StageOutput, readers: number): Stage | undefined {
  const reads = readsOf(output);
  if (reads * readers <= MOST_WHOLE_READS || reads < LEAST_GAIN * gatherersOf(output)) return undefined;
  return copyingStage(output, GATHERING, 'gather', 'Each task that needs all these rows would fetch too many pieces.');
}

function readsOf({ pieces }: StageOutput): number {
  return Math.max(pieces.objectCount, pieces.count / PIECES_PER_READ);
}

function gatherersOf(output: StageOutput): number {
  return Math.ceil(Math.max(readsOf(output) / READS_PER_GATHERER, weightOf([output.pieces.total]) / GATHERER_WEIGHT));
}

function copyingStage({ id, columns, pieces }: StageOutput, suffix: string, title: string, reason: string): Stage {
  const bytes = pieces.total.end / COMPRESSED_SHARE;
  return {
    id: id + suffix,
    title,
    reasons: [reason],
    inputs: [{ name: INPUT, from: { stage: id }, spread: suffix === MERGING ? 'divisible' : 'split' }],
    work: { kind: 'sql', sql: `FROM ${INPUT}`, ordered: true },
    columns,
    estimatedBytes: bytes,
    likely: { rows: pieces.total.rows, bytes },
  };
}

export function isMerging({ id }: Stage): boolean {
  return id.endsWith(MERGING);
}

/** Coarse files have one more column, which only a merging stage reads. */
export function columnsRead(stage: Stage, { columns }: StageOutput): Stage['columns'] {
  return isMerging(stage) ? [...columns, { name: BUCKET, type: 'INTEGER' }] : columns;
}

/** The shares of a merging or gathering stage, and undefined for any other. */
export function regroupingShares(stage: Stage, outputs: ReadonlyMap<string, StageOutput>): Share[] | undefined {
  const output = outputs.get(INPUT);
  if (output && isMerging(stage)) return mergingShares(output);
  if (output && stage.id.endsWith(GATHERING)) return pieceShares(INPUT, output.pieces.byObject(), gatherersOf(output));
}

/** Their pieces are dealt out only when asked for, a file's at a time, since there may be millions. */
function mergingShares({ pieces }: StageOutput): Share[] {
  const weight = reducerWeight(weightOf([pieces.total]));
  let dealt: { bucket: number; shares: Share[] } | undefined;
  return pieces.buckets.flatMap((bucket) => {
    const count = Math.ceil(weightOf(pieces.get(bucket)) / weight);
    const shareAt = (position: number): Share | undefined => {
      if (dealt?.bucket !== bucket) dealt = { bucket, shares: pieceShares(INPUT, pieces.get(bucket), count) };
      return dealt.shares[position];
    };
    return Array.from({ length: count }, (_, position) => ({
      firstBucket: bucket,
      get pieces() {
        return shareAt(position)?.pieces;
      },
      divide: () => shareAt(position)?.divide(),
    }));
  });
}
