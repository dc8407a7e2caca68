import { buffer } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { FanjoinError } from '../../errors.ts';
import type { DeletionVector } from '../../model/overlay.ts';
import { MissingObject, type Store } from '../../store/store.ts';
import { sum } from '../../units.ts';
import type { Run } from './row-groups.ts';

const PORTABLE = 1681511377;
/** An older form, whose own numbers are big-endian, and whose bitmaps follow their sizes in place of their keys. */
const NUMBERED = 1681511376;
const COOKIE_WITH_RUNS = 12347;
const COOKIE_WITHOUT_RUNS = 12346;
/** A container of more values than this is a bitmap, unless it is runs. */
const MAX_ARRAY_VALUES = 4096;
const CONTAINER_VALUES = 2 ** 16;

/** The rows that one of Delta's deletion vectors marks. In a file it has its size before it and its checksum after. */
export async function readDeletionVector({ at, count }: DeletionVector, store: Store): Promise<Run[]> {
  const damaged = (why: string): FanjoinError =>
    new FanjoinError('data', `A deletion vector in ${'path' in at ? at.path : 'the Delta log'} ${why}.`);
  let bitmap: Buffer;
  if ('inline' in at) bitmap = Buffer.from(at.inline, 'base64');
  else {
    const range = { start: at.offset, end: at.offset + at.bytes + 8 };
    const framed = await buffer(store.read(at.path, { range })).catch((error) => {
      throw error instanceof MissingObject ? damaged('is needed, but that file does not exist') : error;
    });
    bitmap = framed.subarray(4, -4);
    if (bitmap.length !== at.bytes || framed.readUInt32BE(framed.length - 4) !== crc32(bitmap))
      throw damaged('is damaged');
  }
  let runs: Run[];
  try {
    runs = decodeRoaring(bitmap);
  } catch {
    throw damaged('is damaged');
  }
  if (sum(runs, ({ start, end }) => end - start) !== count)
    throw damaged('has another number of rows than the log says');
  return runs;
}

/** The 64-bit form: for each value of the high 32 bits, a 32-bit bitmap of containers that share their next 16. */
function decodeRoaring(bytes: Buffer): Run[] {
  const runs: Run[] = [];
  let position = 0;
  const skip = (length: number): number => {
    position += length;
    return position - length;
  };
  const short = (): number => bytes.readUInt16LE(skip(2));
  const word = (): number => bytes.readUInt32LE(skip(4));
  const isSet = (offset: number, bit: number): boolean =>
    ((bytes.readUInt8(offset + (bit >> 3)) >> (bit & 7)) & 1) === 1;
  const add = (start: number, length = 1): void => {
    const last = runs.at(-1);
    if (last?.end === start) last.end += length;
    else runs.push({ start, end: start + length });
  };

  const isNumbered = bytes.readUInt32BE(0) === NUMBERED;
  if (word() !== PORTABLE && !isNumbered) throw new Error('Not a deletion vector.');
  const bitmaps = isNumbered ? bytes.readUInt32BE(skip(4)) : Number(bytes.readBigUInt64LE(skip(8)));
  for (let number = 0; number < bitmaps; number++) {
    const key = word();
    const high = (isNumbered ? number : key) * 2 ** 32;
    const cookie = word();
    const hasRuns = (cookie & 0xffff) === COOKIE_WITH_RUNS;
    if (!hasRuns && cookie !== COOKIE_WITHOUT_RUNS) throw new Error('Not a Roaring bitmap.');
    const count = hasRuns ? (cookie >>> 16) + 1 : Math.min(word(), CONTAINER_VALUES);
    const runFlags = skip(hasRuns ? Math.ceil(count / 8) : 0);
    const containers = Array.from({ length: count }, () => ({
      base: high + short() * CONTAINER_VALUES,
      values: short() + 1,
    }));
    // Offsets are for seeking, and a few containers with runs have none.
    if (!hasRuns || count >= 4) skip(4 * count);
    for (const [index, { base, values }] of containers.entries()) {
      if (hasRuns && isSet(runFlags, index))
        for (let left = short(); left > 0; left--) add(base + short(), short() + 1);
      else if (values <= MAX_ARRAY_VALUES) for (let left = values; left > 0; left--) add(base + short());
      else {
        const bits = skip(CONTAINER_VALUES / 8);
        for (let bit = 0; bit < CONTAINER_VALUES; bit++) if (isSet(bits, bit)) add(base + bit);
      }
    }
  }
  return runs;
}
