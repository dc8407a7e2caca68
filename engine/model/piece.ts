import { sum } from '../units.ts';

/** What one task wrote: a single object, holding a Parquet file for each bucket that has rows, end to end. */
export interface ShuffleObject {
  /** Its name in the work area, unique to the attempt that wrote it. */
  readonly name: string;
  /** In the order of the buckets and of the bytes. */
  readonly index: readonly (readonly [bucket: number, bytes: number, rows: number])[];
}

/** Some rows of one bucket of a shuffle object. */
export interface Piece {
  readonly object: string;
  /** The byte range of the bucket's file. */
  readonly start: number;
  readonly end: number;
  readonly rows: number;
  /** Set when the piece is only `rows` of the file's rows, after skipping this many. */
  readonly skip?: number;
}

/** The pieces of many objects by bucket, each bucket's in the order of the objects. */
export function piecesByBucket(objects: readonly ShuffleObject[]): Map<number, Piece[]> {
  const buckets = new Map<number, Piece[]>();
  for (const { name, index } of objects) {
    let start = 0;
    for (const [bucket, bytes, rows] of index) {
      if (!buckets.has(bucket)) buckets.set(bucket, []);
      buckets.get(bucket)?.push({ object: name, start, end: start + bytes, rows });
      start += bytes;
    }
  }
  return buckets;
}

/** Every piece, bucket after bucket. */
export function allPieces(objects: readonly ShuffleObject[]): Piece[] {
  return [...piecesByBucket(objects)].sort(([a], [b]) => a - b).flatMap(([, pieces]) => pieces);
}

export function rowsOf(pieces: readonly Piece[]): number {
  return sum(pieces, (piece) => piece.rows);
}

export function bytesOf(pieces: readonly Piece[]): number {
  return sum(pieces, (piece) => piece.end - piece.start);
}

/** Deals the rows, in order, into at most `count` nearly even shares. A piece is cut only if it is more than a share. */
export function sharePieces(pieces: readonly Piece[], count: number): Piece[][] {
  const quota = Math.ceil(rowsOf(pieces) / count);
  const shares: Piece[][] = Array.from({ length: count }, () => []);
  let dealt = 0;
  for (const piece of pieces) {
    for (const slice of piece.rows > quota ? cutAtQuotas(piece, dealt, quota) : [piece]) {
      shares[Math.floor((dealt + slice.rows / 2) / quota)]?.push(slice);
      dealt += slice.rows;
    }
  }
  return shares.filter((share) => share.length > 0);
}

function* cutAtQuotas(piece: Piece, dealt: number, quota: number): Iterable<Piece> {
  for (let taken = 0; taken < piece.rows; ) {
    const rows = Math.min(piece.rows - taken, quota - ((dealt + taken) % quota));
    yield { ...piece, rows, skip: (piece.skip ?? 0) + taken };
    taken += rows;
  }
}
