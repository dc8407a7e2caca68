import { known } from '../errors.ts';
import type { ReadContext } from '../formats/format.ts';
import { allPieces, bytesOf, piecesByBucket, rowsOf, type ShuffleObject } from '../model/piece.ts';
import type { StageSize } from '../model/stage.ts';
import { readShuffle } from '../shuffle/read.ts';
import { sum } from '../units.ts';
import type { Seal } from './head.ts';
import type { Ledger } from './ledger.ts';
import { doneIn } from './stage-log.ts';

/** What a finished stage wrote. */
export interface StageOutput extends Pick<Seal, 'columns' | 'buckets' | 'bucketsPerFile'> {
  readonly id: string;
  readonly objects: readonly ShuffleObject[];
}

export async function outputOf(ledger: Ledger, id: string): Promise<StageOutput> {
  const { columns, buckets, bucketsPerFile } = known(ledger.entry(id).seal);
  const objects = doneIn(await ledger.log(id)).flatMap(({ shuffle }) => shuffle ?? []);
  return { id, columns, buckets, bucketsPerFile, objects };
}

/** Fetches the rows of a small finished stage, and gives a query for them. */
export async function rowsQuery(ledger: Ledger, id: string, context: ReadContext): Promise<string> {
  const { objects, columns } = await outputOf(ledger, id);
  return readShuffle(allPieces(objects), columns, { ...context, work: ledger.head.run.work });
}

export function sizeOf({ objects, buckets, bucketsPerFile = 1 }: StageOutput): StageSize {
  const files = [...piecesByBucket(objects).values()];
  const rows = sum(files, rowsOf);
  const largestFile = files.reduce((largest, pieces) => Math.max(largest, rowsOf(pieces)), 0);
  // Of buckets that share a file, all but one are taken to be of the mean size.
  const largestBucketRows = buckets && Math.round(largestFile - (rows / buckets) * (bucketsPerFile - 1));
  return { bytes: sum(files, bytesOf), rows, largestBucketRows };
}
