import { bytesOf, type Piece, rowsOf, sharePieces } from '../model/piece.ts';
import { divideScan, type Scan, scanBytes } from '../model/scan.ts';
import { shuffleInputs, type TaskSpec, tableInputs } from '../model/task.ts';
import { sum } from '../units.ts';

/** What one task of a stage gets for itself, by input name. An input that is not named is `whole`, or empty. */
export interface Share {
  readonly scans?: Readonly<Record<string, Scan>>;
  readonly pieces?: Readonly<Record<string, readonly Piece[]>>;
  /** Of a merging task, the first of the buckets that it writes to. */
  readonly firstBucket?: number;
  /** Smaller shares that together give the same rows, if there are any. */
  divide(): Share[] | undefined;
}

/** What some inputs come to. The pieces of one object that a task reads lie end to end, and so are one range. */
export interface Reads {
  readonly bytes: number;
  readonly ranges: number;
  readonly shuffleRanges: number;
  readonly pieces: number;
  readonly rows: number;
}

export function readsOf({ scans = {}, pieces = {} }: Omit<Share, 'divide'>, besides?: Reads): Reads {
  const [files, shuffled] = [Object.values(scans), Object.values(pieces).flat()];
  const shuffleRanges = new Set(shuffled.map(({ object }) => object)).size;
  return {
    bytes: sum(files, scanBytes) + bytesOf(shuffled) + (besides?.bytes ?? 0),
    ranges: sum(files, ({ extents }) => extents.length) + shuffleRanges + (besides?.ranges ?? 0),
    shuffleRanges: shuffleRanges + (besides?.shuffleRanges ?? 0),
    // Those that every task reads are written once.
    pieces: shuffled.length,
    rows: rowsOf(shuffled) + (besides?.rows ?? 0),
  };
}

export function readsOfTask(spec: TaskSpec): Reads {
  const scans = tableInputs(spec).map(({ name, scan }) => [name, scan]);
  const pieces = shuffleInputs(spec).map(({ name, pieces }) => [name, pieces]);
  return readsOf({ scans: Object.fromEntries(scans), pieces: Object.fromEntries(pieces) });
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
