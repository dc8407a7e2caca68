import duckdb, { type Vector } from '@duckdb/node-bindings';
import type { VectorType } from '../../model/code-values.ts';
import { INLINE_BYTES, SLOT_BYTES, StringReader } from './strings.ts';

// DuckDB's own layouts, read and written a column at a time, since a call into it costs more than a whole row may.

/** The most rows in a vector. */
export const VECTOR_SIZE = 2048;

const LONE_SURROGATE = /\p{Surrogate}/u;

const ARRAYS = { BOOLEAN: Uint8Array, INTEGER: Int32Array, BIGINT: BigInt64Array, DOUBLE: Float64Array };

/** Gives a function that reads each of one column's vectors in turn. */
export function vectorReader(type: VectorType): (vector: Vector, size: number) => ArrayLike<unknown> {
  if (type === 'VARCHAR') {
    const strings = new StringReader();
    return (vector, size) => strings.read(vector, size, nullsOf(vector, size));
  }
  return (vector, size) => {
    const isNull = nullsOf(vector, size);
    const { buffer, byteOffset } = duckdb.vector_get_data(vector, size * ARRAYS[type].BYTES_PER_ELEMENT);
    const numbers = new ARRAYS[type](buffer as ArrayBuffer, byteOffset, size);
    // A copy, since a group's rows outlive their vector.
    if (!isNull && type !== 'BOOLEAN') return numbers.slice();
    const values: unknown[] = [];
    for (let row = 0; row < size; row++) {
      if (isNull?.(row)) values.push(null);
      else values.push(type === 'BOOLEAN' ? numbers[row] !== 0 : numbers[row]);
    }
    return values;
  };
}

/** Undefined if no row is NULL. */
function nullsOf(vector: Vector, size: number): ((row: number) => boolean) | undefined {
  const validity: Uint8Array | null = duckdb.vector_get_validity(vector, Math.ceil(size / 64) * 8);
  if (!validity || validity.every((bits) => bits === 0xff)) return undefined;
  return (row) => ((validity[row >> 3] as number) & (1 << (row & 7))) === 0;
}

/** One column's values on their way into a vector. Setting a row again replaces it. */
export class VectorBuffer {
  readonly #data = new ArrayBuffer(VECTOR_SIZE * SLOT_BYTES);
  readonly #bytes = new Uint8Array(this.#data);
  readonly #words = new Int32Array(this.#data);
  readonly #validity = new Uint8Array(VECTOR_SIZE / 8);
  readonly #numbers: InstanceType<(typeof ARRAYS)[keyof typeof ARRAYS]> | undefined;
  /** By row, the strings that DuckDB has to store itself. */
  readonly #long: (string | undefined)[] = new Array(VECTOR_SIZE).fill(undefined);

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
    for (let row = 0; row < size && !this.#numbers; row++) {
      const text = this.#long[row];
      if (text === undefined) continue;
      duckdb.vector_assign_string_element(vector, row, text);
      bytes += text.length;
      this.#long[row] = undefined;
    }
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
        this.#long[row] = undefined;
        return true;
      }
    }
    this.#long[row] = text;
    return !LONE_SURROGATE.test(text);
  }
}
