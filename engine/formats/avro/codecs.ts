import { buffer } from 'node:stream/consumers';
import { crc32, inflateRawSync } from 'node:zlib';

export type Codec = (block: Buffer) => Buffer | Promise<Buffer>;

/** How to expand a block, by the name in a file's header. */
export const CODECS: ReadonlyMap<string, Codec> = new Map<string, Codec>([
  ['null', (block) => block],
  ['deflate', (block) => inflateRawSync(block)],
  ['snappy', unsnappy],
  ['zstandard', unzstandard],
]);

/** A block ends with the CRC-32 of what it expands to. */
async function unsnappy(block: Buffer): Promise<Buffer> {
  const { default: snappy } = await import('snappyjs');
  const plain = snappy.uncompress(block.subarray(0, -4));
  if (crc32(plain) !== block.readUInt32BE(block.length - 4)) throw new Error('a checksum is wrong');
  return plain;
}

async function unzstandard(block: Buffer): Promise<Buffer> {
  const { unzstd } = await import('../text/zstd.ts');
  const chunks = async function* (): AsyncIterable<Buffer> {
    yield block;
  };
  return buffer(unzstd(chunks()));
}
