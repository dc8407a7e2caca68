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

/** The pieces of many objects. They are held as numbers and made when asked for, since a shuffle may have millions. */
export class PieceIndex {
  count = 0;
  /** All the rows and bytes, as if they were one piece. */
  readonly total = { object: '', start: 0, end: 0, rows: 0 };
  readonly names: string[] = [];
  /** For each piece: its object's position, its start, its end and its rows. */
  readonly byBucket = new Map<number, number[]>();

  constructor(objects: readonly ShuffleObject[] = []) {
    for (const object of objects) this.add(object);
  }

  add({ name, index }: ShuffleObject): void {
    const object = this.names.push(name) - 1;
    let start = 0;
    for (const [bucket, bytes, rows] of index) {
      if (!this.byBucket.has(bucket)) this.byBucket.set(bucket, []);
      this.byBucket.get(bucket)?.push(object, start, start + bytes, rows);
      start += bytes;
      this.total.rows += rows;
    }
    this.total.end += start;
    this.count += index.length;
  }

  get objectCount(): number {
    return this.names.length;
  }

  /** Those that have rows, in order. */
  get buckets(): number[] {
    return [...this.byBucket.keys()].sort((a, b) => a - b);
  }

  /** In the order of the objects. */
  get(bucket: number): Piece[] {
    const numbers = this.byBucket.get(bucket) ?? [];
    const pieces: Piece[] = [];
    for (let at = 0; at < numbers.length; at += 4) {
      const object = this.names[numbers[at] as number] as string;
      pieces.push({ object, start: numbers[at + 1], end: numbers[at + 2], rows: numbers[at + 3] } as Piece);
    }
    return pieces;
  }

  /** Every piece, object after object, so that each object takes one request. */
  byObject(): Piece[] {
    const pieces = new Map(this.names.map((name) => [name, [] as Piece[]]));
    for (const bucket of this.buckets) for (const piece of this.get(bucket)) pieces.get(piece.object)?.push(piece);
    return [...pieces.values()].flat();
  }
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
