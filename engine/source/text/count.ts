import { KB } from '../../units.ts';

/** A string of this size is cheap to make and to collect. */
const SLICE_BYTES = 64 * KB;

export function countLines(bytes: Buffer): number {
  return countCharacter(bytes, '\n');
}

/** Of an ASCII character. It goes through strings, whose `indexOf` costs a tenth of a Buffer's for each call. */
export function countCharacter(bytes: Buffer, character: string): number {
  let count = 0;
  for (let start = bytes.indexOf(character); start >= 0 && start < bytes.length; start += SLICE_BYTES) {
    const text = bytes.toString('latin1', start, start + SLICE_BYTES);
    for (let at = text.indexOf(character); at >= 0; at = text.indexOf(character, at + 1)) count++;
  }
  return count;
}
