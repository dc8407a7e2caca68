import { FanjoinError } from '../../errors.ts';
import { LF } from '../text/byte-stream.ts';

const SPACE = 0x20;
const QUOTE = 0x22;
const COMMA = 0x2c;
const OPEN_ARRAY = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** Rewrites an array's items, or a run of objects, as JSON Lines. If it is `wrapped`, all around the array is dropped. */
export async function* oneToALine(
  chunks: AsyncIterable<Buffer>,
  path: string,
  { wrapped = false } = {},
): AsyncGenerator<Buffer> {
  let depth = 0;
  let inArray = false;
  let inString = false;
  let isEscaped = false;
  for await (const chunk of chunks) {
    const output = Buffer.allocUnsafe(2 * chunk.length);
    let length = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at] as number;
      if (inString) {
        inString = isEscaped || byte !== QUOTE;
        isEscaped = !isEscaped && byte === BACKSLASH;
      } else if (wrapped && !inArray) {
        inArray = byte === OPEN_ARRAY;
        continue;
      } else if (byte <= SPACE && (depth === 0 || byte === LF)) {
        continue;
      } else if (depth === 0 && (inArray ? byte === COMMA || byte === CLOSE_ARRAY : byte === OPEN_ARRAY)) {
        if (inArray) output[length++] = LF;
        inArray = byte !== CLOSE_ARRAY;
        continue;
      } else if (byte === QUOTE) inString = true;
      else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) depth++;
      else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) depth--;
      output[length++] = byte;
      if (depth === 0 && !inArray && !inString && byte === CLOSE_OBJECT) output[length++] = LF;
    }
    yield output.subarray(0, length);
  }
  if (inArray || depth !== 0) {
    const what = inArray ? 'its array' : 'an object';
    throw new FanjoinError('data', `${path} is cut short or is not JSON: ${what} is never closed.`);
  }
}
