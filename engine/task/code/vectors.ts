import duckdb, { type Vector } from '@duckdb/node-bindings';
import type { VectorType } from '../../model/code-values.ts';

// DuckDB's own layouts, read and written a column at a time, since a call into it costs more than a whole row may.

/** The most rows in a vector. */
export const VECTOR_SIZE = 2048;

/** A string is a 4-byte length, then either its bytes, or a 4-byte prefix and a pointer. */
const SLOT_BYTES = 16;
const INLINE_BYTES = 12;
/** Strings that lie this close are fetched together. Far less than a page, so the gap is readable memory. */
const MAX_GAP = 256;
const NON_ASCII_BITS = 0x80808080;
const LONE_SURROGATE = /\p{Surrogate}/u;

const ARRAYS = { BOOLEAN: Uint8Array, INTEGER: Int32Array, BIGINT: BigInt64Array, DOUBLE: Float64Array };

export function readVector(vector: Vector, type: VectorType, size: number): unknown[] {
  const validity: Uint8Array | null = duckdb.vector_get_validity(vector, Math.ceil(size / 64) * 8);
  if (type === 'VARCHAR') return readStrings(vector, size, validity);
  const { buffer, byteOffset } = duckdb.vector_get_data(vector, size * ARRAYS[type].BYTES_PER_ELEMENT);
  const numbers = new ARRAYS[type](buffer as ArrayBuffer, byteOffset, size);
  const values: unknown[] = [];
  for (let row = 0; row < size; row++) {
    if (isNull(validity, row)) values.push(null);
    else values.push(type === 'BOOLEAN' ? numbers[row] !== 0 : numbers[row]);
  }
  return values;
}

function isNull(validity: Uint8Array | null, row: number): boolean {
  return validity !== null && ((validity[row >> 3] as number) & (1 << (row & 7))) === 0;
}

function readStrings(vector: Vector, size: number, validity: Uint8Array | null): (string | null)[] {
  const bytes = duckdb.vector_get_data(vector, size * SLOT_BYTES) as Buffer;
  const words = new Uint32Array(bytes.buffer, bytes.byteOffset, size * 4);
  const ascii = bytes.toString('latin1');
  const values: (string | null)[] = [];
  const long: number[] = [];
  for (let row = 0; row < size; row++) {
    const length = words[row * 4] as number;
    const start = row * SLOT_BYTES + 4;
    const bits = (words[row * 4 + 1] as number) | (words[row * 4 + 2] as number) | (words[row * 4 + 3] as number);
    if (isNull(validity, row)) values.push(null);
    else if (length > INLINE_BYTES) {
      long.push(row);
      values.push('');
    } else if (bits & NON_ASCII_BITS) values.push(bytes.toString('utf8', start, start + length));
    else values.push(ascii.slice(start, start + length));
  }
  readLongStrings(bytes, words, long, values);
  return values;
}

function readLongStrings(slots: Buffer, words: Uint32Array, rows: readonly number[], values: unknown[]): void {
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

/** One column's values on their way into a vector. Setting a row again replaces it. */
export class VectorBuffer {
  readonly #data = new ArrayBuffer(VECTOR_SIZE * SLOT_BYTES);
  readonly #bytes = new Uint8Array(this.#data);
  readonly #words = new Int32Array(this.#data);
  readonly #validity = new Uint8Array(VECTOR_SIZE / 8);
  readonly #numbers: InstanceType<(typeof ARRAYS)[keyof typeof ARRAYS]> | undefined;
  /** By row, the strings that DuckDB has to store itself. */
  readonly #long = new Map<number, string>();

  constructor(type: VectorType) {
    this.#numbers = type === 'VARCHAR' ? undefined : new ARRAYS[type](this.#data);
  }

  /** False for a string that UTF-8 cannot hold. */
  set(row: number, value: unknown): boolean {
    const valid = this.#validity[row >> 3] as number;
    this.#validity[row >> 3] = value === null ? valid & ~(1 << (row & 7)) : valid | (1 << (row & 7));
    if (!this.#numbers) return this.#setString(row, (value ?? '') as string);
    if (value !== null) this.#numbers[row] = value as number;
    return true;
  }

  /** Returns about how many bytes it copied. */
  copyTo(vector: Vector, size: number): number {
    let bytes = size * (this.#numbers?.BYTES_PER_ELEMENT ?? SLOT_BYTES);
    duckdb.copy_data_to_vector(vector, 0, this.#data, 0, bytes);
    duckdb.vector_ensure_validity_writable(vector);
    duckdb.copy_data_to_vector_validity(vector, 0, this.#validity.buffer, 0, this.#validity.length);
    for (const [row, text] of this.#long) {
      if (row < size) duckdb.vector_assign_string_element(vector, row, text);
      bytes += text.length;
    }
    this.#long.clear();
    return bytes;
  }

  #setString(row: number, text: string): boolean {
    const words = this.#words;
    const bytes = this.#bytes;
    const { length } = text;
    words[row * 4] = words[row * 4 + 1] = words[row * 4 + 2] = words[row * 4 + 3] = 0;
    if (length <= INLINE_BYTES) {
      let bits = 0;
      for (let index = 0; index < length; index++) {
        const code = text.charCodeAt(index);
        bits |= code;
        bytes[row * SLOT_BYTES + 4 + index] = code;
      }
      if (bits < 0x80) {
        words[row * 4] = length;
        if (this.#long.size > 0) this.#long.delete(row);
        return true;
      }
    }
    this.#long.set(row, text);
    return !LONE_SURROGATE.test(text);
  }
}
