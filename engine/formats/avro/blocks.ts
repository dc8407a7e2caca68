import { FanjoinError } from '../../errors.ts';
import type { Extent } from '../../model/scan.ts';
import type { Store } from '../../store/store.ts';
import { formatBytes, KB, MB } from '../../units.ts';
import { MAGIC_BYTES, refuseForeign } from '../foreign.ts';
import { ByteStream, readOnward } from '../text/byte-stream.ts';
import { MAX_BLOCK_BYTES } from './codecs.ts';
import { type Header, MAGIC, readHeader } from './container.ts';
import { LONG } from './types.ts';

const USUAL_HEADER_BYTES = 64 * KB;
const MAX_HEADER_BYTES = 16 * MB;
/** A block starts with two longs: how many records it has, and how many bytes. */
const MAX_PREFIX_BYTES = 20;
/** A record of nulls takes no bytes, so the limit on those does not bound this. */
const MAX_BLOCK_RECORDS = 16_000_000;
const SEARCH_BYTES = 64 * KB;

export async function fetchHeader(extent: Extent, store: Store): Promise<Header> {
  const stream = new ByteStream(extent.path, readOnward(extent, 0, USUAL_HEADER_BYTES, store));
  try {
    refuseForeign(await stream.peek(MAGIC_BYTES), extent.path);
    for (let length = USUAL_HEADER_BYTES; ; length *= 16) {
      const start = await stream.peek(length);
      try {
        return readHeader(start, extent.path);
      } catch (error) {
        const mayBeLonger = start.length === length && start.subarray(0, MAGIC.length).equals(MAGIC);
        if (!mayBeLonger || length >= MAX_HEADER_BYTES) throw error;
      }
    }
  } finally {
    await stream.close();
  }
}

/** The blocks that start in an extent's range. Each follows the header's sync marker, by which the first is found. */
export async function* blocksOf(
  extent: Extent,
  header: Header,
  store: Store,
): AsyncGenerator<{ bytes: Buffer; records: number }> {
  const { path, end } = extent;
  const { sync } = header;
  if (end <= header.bytes) return;
  const start = Math.max(extent.start, header.bytes) - sync.length;
  const stream = new ByteStream(path, readOnward(extent, start, end + SEARCH_BYTES, store), start);
  try {
    await skipPast(sync, stream, end);
    while (stream.position < end) {
      const prefix = await stream.peek(MAX_PREFIX_BYTES);
      const count = LONG.decode(prefix, 0);
      const size = LONG.decode(prefix, Math.max(0, count.offset));
      const [records, bytes] = [Number(count.value), Number(size.value)];
      if (!(records >= 0 && records <= MAX_BLOCK_RECORDS && bytes >= 0 && bytes <= MAX_BLOCK_BYTES)) {
        const limit = formatBytes(MAX_BLOCK_BYTES);
        throw new FanjoinError('data', `${path} is damaged or cut short, or has a block past the limit of ${limit}.`);
      }
      const length = size.offset + bytes + sync.length;
      yield { bytes: await stream.peek(length), records };
      await stream.skip(length);
      stream.release();
    }
  } finally {
    await stream.close();
  }
}

/** Goes to the end of the next marker, or else as far as `end`. */
async function skipPast(marker: Buffer, stream: ByteStream, end: number): Promise<void> {
  while (stream.position < end) {
    const ahead = await stream.peek(SEARCH_BYTES);
    const at = ahead.indexOf(marker);
    if (at >= 0) return stream.skip(at + marker.length);
    await stream.skip(ahead.length < SEARCH_BYTES ? ahead.length : ahead.length - marker.length);
  }
}
