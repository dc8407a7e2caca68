import { KB } from '../../units.ts';
import { CR, LF } from './byte-stream.ts';

/** Bytes are searched as strings, whose `indexOf` costs a tenth of a Buffer's. One of this size is cheap to collect. */
const SLICE_BYTES = 64 * KB;

/** The line feeds in some bytes, how many of them end a line that is empty, and whether a line has one of these starts. */
export function countLines(
  bytes: Buffer,
  oddStarts: readonly Buffer[] = [],
): { lines: number; empty: number; hasOdd: boolean } {
  const firstBytes = new Uint8Array(256);
  for (const [first = 0] of oddStarts) firstBytes[first] = 1;
  const isOdd = (at: number): boolean => oddStarts.some((start) => startsWith(bytes, at, start));
  let lines = 0;
  let empty = 0;
  let hasOdd = isOdd(0);
  for (let start = 0; start < bytes.length; start += SLICE_BYTES) {
    const text = bytes.toString('latin1', start, start + SLICE_BYTES);
    for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) {
      lines++;
      if (endsEmptyLine(bytes, start + at)) empty++;
      const next = start + at + 1;
      if (next < bytes.length && firstBytes[bytes[next] as number]) hasOdd ||= isOdd(next);
    }
  }
  return { lines, empty, hasOdd };
}

/** Whether some slice of whole lines, as one character to a byte, passes a test. */
export function someSlice(bytes: Buffer, test: (text: string) => boolean): boolean {
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = bytes.indexOf(LF, start + SLICE_BYTES) + 1 || bytes.length;
    if (test(bytes.toString('latin1', start, end))) return true;
  }
  return false;
}

export function startsWith(bytes: Buffer, at: number, start: Buffer): boolean {
  for (let index = 0; index < start.length; index++) if (bytes[at + index] !== start[index]) return false;
  return true;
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
