import { KB } from '../../units.ts';
import { CR, LF } from './byte-stream.ts';

/** Bytes are searched as strings, whose `indexOf` costs a tenth of a Buffer's. One of this size is cheap to collect. */
const SLICE_BYTES = 64 * KB;

/** The line feeds in some bytes, and how many of them end a line that is empty. */
export function countLines(bytes: Buffer): { lines: number; empty: number } {
  let lines = 0;
  let empty = 0;
  for (let start = 0; start < bytes.length; start += SLICE_BYTES) {
    const text = bytes.toString('latin1', start, start + SLICE_BYTES);
    for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) {
      lines++;
      if (endsEmptyLine(bytes, start + at)) empty++;
    }
  }
  return { lines, empty };
}

/** Given a line feed in bytes that start with a line. */
export function endsEmptyLine(bytes: Buffer, at: number): boolean {
  const end = at > 0 && bytes[at - 1] === CR ? at - 1 : at;
  return end === 0 || bytes[end - 1] === LF;
}

export function countReturns(bytes: Buffer): number {
  let count = 0;
  for (let at = bytes.indexOf(CR); at >= 0; at = bytes.indexOf(CR, at + 1)) count++;
  return count;
}
