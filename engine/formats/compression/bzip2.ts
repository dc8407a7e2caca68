import bitIterator from 'unbzip2-stream/lib/bit_iterator.js';
import bzip2 from 'unbzip2-stream/lib/bzip2.js';
import { KB } from '../../units.ts';
import { checkExpansion, damaged } from './limits.ts';

const BLOCK_UNIT = 100_000;
/** A packed block is smaller than this many times its size. */
const WORST_GROWTH = 1.25;
const CHUNK_BYTES = 256 * KB;

/**
 * Unpacks one or more streams, a block at a time. The package's own stream takes no heed of its reader, and holds all
 * that a megabyte expands to.
 */
export async function* unbzip2(chunks: AsyncIterable<Buffer>, path: string): AsyncGenerator<Buffer> {
  const source = chunks[Symbol.asyncIterator]();
  const ahead: Buffer[] = [];
  let received = 0;
  let unpacked = 0;
  /** The decoder cannot wait, so a whole block must be there before it starts. False if nothing is left. */
  const fetchAhead = async (taken: number, bytes: number): Promise<boolean> => {
    while (received - taken < bytes) {
      const { done, value } = await source.next();
      if (done) break;
      if (value.length > 0) ahead.push(value);
      received += value.length;
    }
    return received > taken;
  };
  const decoding = <T>(step: () => T): T => {
    try {
      return step();
    } catch (error) {
      throw damaged(path, `bzip2 says "${(error as Error).message}"`);
    }
  };

  try {
    await fetchAhead(0, KB);
    const bits = bitIterator(() => ahead.shift() ?? endsEarly());
    while (await fetchAhead(bits.bytesRead, KB)) {
      const space = new Int32Array(BLOCK_UNIT * decoding(() => bzip2.header(bits)));
      for (let crc: number | null = 0; crc !== null; ) {
        await fetchAhead(bits.bytesRead, space.length * WORST_GROWTH);
        const [output, before]: [Output, number] = [new Output(), crc];
        crc = decoding(() => bzip2.decompress(bits, output.write, space, space.length, before));
        for (const chunk of output.finish()) {
          unpacked += chunk.length;
          checkExpansion(path, bits.bytesRead, unpacked);
          yield chunk;
        }
      }
    }
  } finally {
    await source.return?.();
  }
}

function endsEarly(): never {
  throw new Error('unexpected end of file');
}

class Output {
  readonly #full: Buffer[] = [];
  #chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  #length = 0;

  readonly write = (byte: number): void => {
    this.#chunk[this.#length++] = byte;
    if (this.#length < CHUNK_BYTES) return;
    this.#full.push(this.#chunk);
    this.#chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    this.#length = 0;
  };

  finish(): Buffer[] {
    return [...this.#full, this.#chunk.subarray(0, this.#length)];
  }
}
