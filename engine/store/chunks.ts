import { KB, MB } from '../units.ts';

const LEAST_POOLED_BYTES = 64 * KB;
const MOST_SPARE_BYTES = 32 * MB;

const lent = new WeakSet<ArrayBufferLike>();
const spares: ArrayBufferLike[] = [];
let spareBytes = 0;

/** Room for bytes that are being read. Left to the collector, a gigabyte of chunks costs dozens of full collections. */
export function newChunk(length: number): Buffer {
  if (length < LEAST_POOLED_BYTES) return Buffer.allocUnsafeSlow(length);
  const capacity = 2 ** Math.ceil(Math.log2(length));
  const position = spares.findLastIndex(({ byteLength }) => byteLength === capacity);
  const [spare] = position < 0 ? [] : spares.splice(position, 1);
  const memory = spare ?? Buffer.allocUnsafeSlow(capacity).buffer;
  if (spare) spareBytes -= capacity;
  lent.add(memory);
  return Buffer.from(memory, 0, length);
}

/** Gives back a chunk that a store has read, once nothing refers to any part of it. Other buffers are ignored. */
export function recycle({ buffer }: Buffer): void {
  if (!lent.delete(buffer)) return;
  spares.push(buffer);
  spareBytes += buffer.byteLength;
  while (spareBytes > MOST_SPARE_BYTES) spareBytes -= spares.shift()?.byteLength ?? 0;
}
