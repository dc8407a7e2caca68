import { once, setMaxListeners } from 'node:events';
import { Worker } from 'node:worker_threads';
import { known } from '../../errors.ts';
import { evenRanges, type Scan, scanBytes } from '../../model/scan.ts';
import { sum } from '../../units.ts';
import type { Look, ReadContext } from '../format.ts';
import { lookAt } from './prescan.ts';
import type { TextFormat } from './text-format.ts';

/** One thread looks through text about as fast as this many of DuckDB's parse it. */
const READERS_PER_LOOKER = 3;

/** Looks through the files that DuckDB is reading in place. Gives how many rows they have, if they are clean. */
export async function lookInPlace(
  format: TextFormat,
  scan: Scan,
  context: ReadContext,
  signal: AbortSignal,
): Promise<number | undefined> {
  const count = scan.extents.length > 0 ? Math.floor(context.session.threads / READERS_PER_LOOKER) : 0;
  const looks = await (count > 1
    ? lookInThreads(scan, count, context, signal)
    : lookAt(format, scan, context.store, signal));
  return looks && sum(looks, ({ rows }) => rows);
}

/** Each thread takes a range of every file, and guesses whether it starts inside quotes, as a mapper does. */
async function lookInThreads(
  scan: Scan,
  count: number,
  { store }: ReadContext,
  signal: AbortSignal,
): Promise<Look[] | undefined> {
  setMaxListeners(0, signal);
  const ranges = scan.extents.map((extent) => evenRanges(extent, count));
  const byThread = await Promise.all(
    Array.from({ length: count }, async (_, position): Promise<Look[] | undefined> => {
      const workerData: Scan = { ...scan, extents: ranges.map((ofFile) => known(ofFile[position])) };
      const thread = new Worker(new URL('./look-thread.js', import.meta.url), { workerData, execArgv: [] });
      const [looks] = await once(thread, 'message', { signal }).finally(() => thread.terminate());
      return looks;
    }),
  );
  store.usage.bytesRead += scanBytes(scan);
  if (byThread.includes(undefined)) return undefined;
  const byFile = ranges.map((_, file) => byThread.map((looks) => known(looks?.[file])));
  return byFile.every(guessedRightly) ? byFile.flat() : undefined;
}

function guessedRightly(looks: readonly Look[]): boolean {
  let isQuoted = false;
  for (const { boundary } of looks) {
    if (boundary.startsQuoted !== isQuoted) return false;
    isQuoted = boundary.endsQuoted[isQuoted ? 1 : 0];
  }
  return true;
}
