import { buffer } from 'node:stream/consumers';
import type { Pinned } from '../../model/object.ts';
import type { Store } from '../../store/store.ts';
import { KB } from '../../units.ts';
import { LF } from './byte-stream.ts';

/** Where the last lines of some bytes start. 0 unless the bytes are seen to have more lines than that. */
function startOfLast(bytes: Buffer, lines: number): number {
  let start = bytes.length;
  for (let line = 0; line < lines && start > 0; line++) start = start > 1 ? bytes.lastIndexOf(LF, start - 2) + 1 : 0;
  return start;
}

/** Where an object's last lines start. Every split asks, since a footer may be longer than the last of them. */
export async function footerStart({ path, version, bytes }: Pinned, lines: number, store: Store): Promise<number> {
  for (let length = 16 * KB; ; length *= 8) {
    const start = Math.max(0, bytes - length);
    const found = startOfLast(await buffer(store.read(path, { range: { start, end: bytes }, version })), lines);
    if (found > 0 || start === 0) return start + found;
  }
}

/** For a file whose end is found only by reading it. */
export async function* withoutFooter(chunks: AsyncIterable<Buffer>, lines: number): AsyncGenerator<Buffer> {
  let held = Buffer.alloc(0);
  for await (const chunk of chunks) {
    held = Buffer.concat([held, chunk]);
    const start = startOfLast(held, lines);
    yield held.subarray(0, start);
    held = held.subarray(start);
  }
}
