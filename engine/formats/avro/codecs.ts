import { crc32, inflateRawSync } from 'node:zlib';
import { formatBytes, MB } from '../../units.ts';

/** Packed or not. Writers make blocks of some tens of kilobytes. */
export const MAX_BLOCK_BYTES = 64 * MB;

export type Codec = (block: Buffer) => Buffer | Promise<Buffer>;

/** How to expand a block, by the name in a file's header. */
export const CODECS: ReadonlyMap<string, Codec> = new Map<string, Codec>([
  ['null', (block) => block],
  ['deflate', (block) => inflateRawSync(block, { maxOutputLength: MAX_BLOCK_BYTES })],
  ['snappy', unsnappy],
  ['zstandard', async (block) => expand(block, (await import('../text/zstd.ts')).unzstd)],
  ['bzip2', async (block) => expand(block, (await import('../compression/bzip2.ts')).unbzip2)],
]);

/** A block ends with the CRC-32 of what it expands to. */
async function unsnappy(block: Buffer): Promise<Buffer> {
  const { default: snappy } = await import('snappyjs');
  const plain = snappy.uncompress(block.subarray(0, -4), MAX_BLOCK_BYTES);
  if (crc32(plain) !== block.readUInt32BE(block.length - 4)) throw new Error('a checksum is wrong');
  return plain;
}

async function expand(
  block: Buffer,
  unpack: (chunks: AsyncIterable<Buffer>, name: string) => AsyncIterable<Buffer>,
): Promise<Buffer> {
  const chunks = async function* (): AsyncIterable<Buffer> {
    yield block;
  };
  const pieces: Buffer[] = [];
  let bytes = 0;
  for await (const piece of unpack(chunks(), 'a block')) {
    bytes += piece.length;
    if (bytes > MAX_BLOCK_BYTES) throw new Error(`a block expands past the limit of ${formatBytes(MAX_BLOCK_BYTES)}`);
    pieces.push(piece);
  }
  return Buffer.concat(pieces);
}
