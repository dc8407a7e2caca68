declare module 'unbzip2-stream/lib/bit_iterator.js' {
  export interface Bits {
    readonly bytesRead: number;
  }
  export default function bitIterator(nextBuffer: () => Buffer): Bits;
}

declare module 'unbzip2-stream/lib/bzip2.js' {
  import type { Bits } from 'unbzip2-stream/lib/bit_iterator.js';

  const bzip2: {
    /** Gives the size of the stream's blocks, in units of 100,000 bytes. */
    header(bits: Bits): number;
    /** Decodes a block and gives the stream's checksum so far, or checks that and gives null at the stream's end. */
    decompress(bits: Bits, write: (byte: number) => void, space: Int32Array, size: number, crc: number): number | null;
  };
  export default bzip2;
}
