import { known } from '../errors.ts';
import { PieceIndex, rowsOf } from '../model/piece.ts';
import type { StageSize } from '../model/stage.ts';
import { readShuffle } from '../shuffle/read.ts';
import type { Seal } from './head.ts';
import type { Ledger, RunContext } from './ledger.ts';
import { doneIn } from './stage-log.ts';

/** What a finished stage wrote. */
export interface StageOutput extends Pick<Seal, 'columns' | 'buckets' | 'bucketsPerFile'> {
  readonly id: string;
  readonly pieces: PieceIndex;
}

export async function outputOf(ledger: Ledger, id: string): Promise<StageOutput> {
  const { columns, buckets, bucketsPerFile, index } = known(ledger.entry(id).seal);
  const pieces = index ? Object.assign(new PieceIndex(), await ledger.get(index)) : await indexOf(ledger, id);
  return { id, columns, buckets, bucketsPerFile, pieces };
}

export async function indexOf(ledger: Ledger, id: string): Promise<PieceIndex> {
  const pieces = new PieceIndex();
  for await (const log of ledger.logs(id)) for (const { shuffle } of doneIn(log)) if (shuffle) pieces.add(shuffle);
  return pieces;
}

/** Fetches the rows of a small finished stage, and gives a query for them. */
export async function rowsQuery(id: string, context: RunContext): Promise<string> {
  const { pieces, columns } = await outputOf(context.ledger, id);
  return readShuffle(pieces.byObject(), columns, { ...context, work: context.ledger.head.run.work });
}

export function sizeOf({ pieces, buckets, bucketsPerFile = 1 }: Omit<StageOutput, 'id' | 'columns'>): StageSize {
  const { end: bytes, rows } = pieces.total;
  const largestFile = pieces.buckets.reduce((largest, bucket) => Math.max(largest, rowsOf(pieces.get(bucket))), 0);
  // Of buckets that share a file, all but one are taken to be of the mean size.
  const largestBucketRows = buckets && Math.round(largestFile - (rows / buckets) * (bucketsPerFile - 1));
  return { bytes, rows, largestBucketRows };
}
