import { type Piece, sharePieces } from '../model/piece.ts';
import type { Scan } from '../model/scan.ts';
import { divideScan } from '../model/scan.ts';

/** What one task of a stage gets for itself, by input name. An input that is not named is `whole`, or empty. */
export interface Share {
  readonly scans?: Readonly<Record<string, Scan>>;
  readonly pieces?: Readonly<Record<string, readonly Piece[]>>;
  /** Of a merging task, the first of the buckets that it writes to. */
  readonly firstBucket?: number;
  /** Smaller shares that together give the same rows, if there are any. */
  divide(): Share[] | undefined;
}

export const INDIVISIBLE: Share = { divide: () => undefined };

export function scanShare(name: string, scan: Scan): Share {
  return { scans: { [name]: scan }, divide: () => divideScan(scan)?.map((half) => scanShare(name, half)) };
}

/** Deals one input's pieces into up to `count` shares, each of which also gets all of `others`. */
export function pieceShares(
  name: string,
  pieces: readonly Piece[],
  count: number,
  others: Share['pieces'] = {},
): Share[] {
  return sharePieces(pieces, count).map((share) => ({
    pieces: { ...others, [name]: share },
    divide() {
      const halves = pieceShares(name, share, 2, others);
      return halves.length > 1 ? halves : undefined;
    },
  }));
}
