import pMap from 'p-map';
import { MB } from '../../units.ts';
import type { Store } from '../store.ts';
import type { Slice } from './part-plan.ts';

/** What all the uploads of this process may hold at once. A part that is larger goes alone. */
const BUDGET_BYTES = 64 * MB;
const READS_AT_ONCE = 16;

let held = 0;
const waiting: { bytes: number; admit: () => void }[] = [];

/** Joins slices in memory as soon as there is room. Unlike a stream, a buffer can be sent again. */
export async function withGathered<T>(
  slices: readonly Slice[],
  sources: Store,
  use: (buffer: Buffer) => Promise<T>,
): Promise<T> {
  let bytes = 0;
  const placed = slices.map((slice) => {
    const offset = bytes;
    bytes += slice.end - slice.start;
    return { ...slice, offset };
  });
  await new Promise<void>((admit) => {
    waiting.push({ bytes, admit });
    admitWaiting();
  });
  try {
    const buffer = Buffer.allocUnsafeSlow(bytes);
    const fill = async ({ source, start, end, offset }: Slice & { offset: number }): Promise<void> => {
      if (source instanceof Uint8Array) return buffer.set(source.subarray(start, end), offset);
      for await (const chunk of sources.read(source.path, { range: { start, end }, version: source.version })) {
        offset += chunk.copy(buffer, offset);
      }
    };
    await pMap(placed, fill, { concurrency: READS_AT_ONCE });
    return await use(buffer);
  } finally {
    held -= bytes;
    admitWaiting();
  }
}

function admitWaiting(): void {
  for (let next = waiting[0]; next && (held === 0 || held + next.bytes <= BUDGET_BYTES); next = waiting[0]) {
    waiting.shift();
    held += next.bytes;
    next.admit();
  }
}
