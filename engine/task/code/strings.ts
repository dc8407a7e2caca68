import duckdb, { type Vector } from '@duckdb/node-bindings';

/** A string is a 4-byte length, then either its bytes, or a 4-byte prefix and a pointer. */
export const SLOT_BYTES = 16;
export const INLINE_BYTES = 12;
/** Strings that lie this close are fetched together. Far less than a page, so the gap is readable memory. */
const MAX_GAP = 256;
const NON_ASCII_BITS = 0x80808080;

// Short strings repeat. Giving the same one again saves making it, and saves the user's Map or Set hashing it.
// A larger cache would miss the processor's own, which costs more than a new string.
const CACHE_BITS = 12;
const cachedSlots = new Int32Array(4 << CACHE_BITS);
const cachedTexts: string[] = new Array(1 << CACHE_BITS).fill('');
/** A column stops using the cache once this many more of its values were not there than were. */
const MAX_MISSES = 20_000;

/** Reads one column's vectors of strings. */
export class StringReader {
  #misses = 0;

  /** `isNull` is undefined if none is. */
  read(vector: Vector, size: number, isNull?: (row: number) => boolean): (string | null)[] {
    const bytes = duckdb.vector_get_data(vector, size * SLOT_BYTES) as Buffer;
    const words = new Int32Array(bytes.buffer, bytes.byteOffset, size * 4);
    const usesCache = this.#misses < MAX_MISSES;
    const values: (string | null)[] = new Array(size).fill(null);
    const long: number[] = [];
    let ascii: string | undefined;
    let misses = 0;
    let previous = -1;
    for (let row = 0, at = 0; row < size; row++, at += 4) {
      if (isNull?.(row)) continue;
      const length = words[at] as number;
      if (length > INLINE_BYTES) {
        long.push(row);
        continue;
      }
      if (previous >= 0 && isSameSlot(words, at, words, previous * 4)) {
        values[row] = values[previous] as string;
        continue;
      }
      previous = row;
      const entry = usesCache ? entryOf(words, at) : 0;
      if (usesCache && isSameSlot(words, at, cachedSlots, entry * 4)) {
        values[row] = cachedTexts[entry] as string;
        misses--;
        continue;
      }
      const start = row * SLOT_BYTES + 4;
      const bits = (words[at + 1] as number) | (words[at + 2] as number) | (words[at + 3] as number);
      ascii ??= bytes.toString('latin1');
      const text =
        bits & NON_ASCII_BITS ? bytes.toString('utf8', start, start + length) : ascii.slice(start, start + length);
      values[row] = text;
      if (!usesCache) continue;
      for (let word = 0; word < 4; word++) cachedSlots[entry * 4 + word] = words[at + word] as number;
      cachedTexts[entry] = text;
      misses++;
    }
    this.#misses = Math.max(0, this.#misses + misses);
    readLongStrings(bytes, long, values);
    return values;
  }
}

function isSameSlot(a: Int32Array, aAt: number, b: Int32Array, bAt: number): boolean {
  return a[aAt + 1] === b[bAt + 1] && a[aAt + 2] === b[bAt + 2] && a[aAt + 3] === b[bAt + 3] && a[aAt] === b[bAt];
}

/** A multiplicative hash of a short string's bytes. */
function entryOf(words: Int32Array, at: number): number {
  const first = Math.imul(words[at + 1] as number, 0x9e3779b1);
  const second = Math.imul(words[at + 2] as number, 0x85ebca6b);
  const third = Math.imul(words[at + 3] as number, 0xc2b2ae35);
  return (first + second + third) >>> (32 - CACHE_BITS);
}

function readLongStrings(slots: Buffer, rows: readonly number[], values: unknown[]): void {
  const words = new Uint32Array(slots.buffer, slots.byteOffset, slots.length / 4);
  // The upper half of a pointer is compared apart, since some platforms keep a tag in its top byte.
  const low = (index: number): number => words[(rows[index] as number) * 4 + 2] as number;
  const high = (index: number): number => words[(rows[index] as number) * 4 + 3] as number;
  const end = (index: number): number => low(index) + (words[(rows[index] as number) * 4] as number);
  for (let first = 0, next = 1; first < rows.length; first = next++) {
    const start = low(first);
    let last = end(first);
    while (next < rows.length && high(next) === high(first) && low(next) >= start && low(next) <= last + MAX_GAP) {
      last = Math.max(last, end(next));
      next++;
    }
    const pointer = slots.byteOffset + (rows[first] as number) * SLOT_BYTES + 8;
    const heap = duckdb.get_data_from_pointer(slots.buffer as ArrayBuffer, pointer, last - start) as Buffer;
    // Each is decoded alone, so that a string which the user keeps does not keep the rest alive.
    for (let index = first; index < next; index++)
      values[rows[index] as number] = heap.toString('utf8', low(index) - start, end(index) - start);
  }
}
