import snappy from 'snappyjs';
import { messageOf } from '../../errors.ts';
import { MB } from '../../units.ts';
import { ByteStream } from '../text/byte-stream.ts';
import { damaged } from './limits.ts';

/** Hadoop writes blocks of 256 KB unless it is told otherwise. */
const MAX_BLOCK_BYTES = 64 * MB;

/** Hadoop's framing: each block gives its unpacked length, and then pieces of raw Snappy, each after its own length. */
export async function* unsnappy(chunks: AsyncIterable<Buffer>, path: string): AsyncGenerator<Buffer> {
  const stream = new ByteStream(path, chunks as AsyncGenerator<Buffer>);
  const take = async (length: number): Promise<Buffer> => {
    if (length > MAX_BLOCK_BYTES) throw damaged(path, "a length is too large for Hadoop's Snappy");
    const bytes = await stream.peek(length);
    if (bytes.length < length) throw damaged(path, 'it ends inside a block of Snappy');
    await stream.skip(length);
    return bytes;
  };
  const takeLength = async (): Promise<number> => (await take(4)).readUInt32BE();
  try {
    while ((await stream.peek(1)).length > 0) {
      for (let left = await takeLength(); left > 0; ) {
        const plain = expand(await take(await takeLength()), Math.min(left, MAX_BLOCK_BYTES), path);
        left -= plain.length;
        yield plain;
        stream.release();
      }
    }
  } finally {
    await stream.close();
  }
}

function expand(piece: Buffer, most: number, path: string): Buffer {
  try {
    return snappy.uncompress(piece, most);
  } catch (error) {
    throw damaged(path, `Snappy says "${messageOf(error)}"`);
  }
}
