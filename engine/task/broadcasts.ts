import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { digest } from '../digest.ts';
import { scratchRoot } from '../duckdb/scratch.ts';
import type { ReadContext } from '../formats/format.ts';
import type { ShuffleInput } from '../model/task.ts';
import { readShuffle } from '../shuffle/read.ts';

interface Copy {
  readonly folder: string;
  readonly rows: Promise<string>;
  readers: number;
}

/** A worker's next task is most often of the same stage, so what the last one read whole stays on its disk. */
const copies = new Map<string, Copy>();

export interface Broadcasts extends Disposable {
  /** A query for the input's rows, if it is one of these. */
  rowsOf(input: ShuffleInput): Promise<string> | undefined;
}

/** Fetches those of the inputs that are not here yet, and removes every other copy that no task is reading. */
export function keptBroadcasts(
  inputs: readonly ShuffleInput[],
  context: ReadContext & { readonly work: string },
): Broadcasts {
  const own = new Map(inputs.map((input) => [input, copyOf(input, context)]));
  for (const copy of own.values()) copy.readers++;
  for (const [key, { folder, readers }] of copies) {
    if (readers > 0) continue;
    copies.delete(key);
    rmSync(folder, { recursive: true, force: true });
  }
  return {
    rowsOf: (input) => own.get(input)?.rows,
    [Symbol.dispose]() {
      for (const copy of own.values()) copy.readers--;
    },
  };
}

function copyOf({ pieces, columns }: ShuffleInput, context: ReadContext & { readonly work: string }): Copy {
  const key = digest([context.work, pieces, columns]);
  const kept = copies.get(key);
  if (kept) return kept;
  const folder = mkdtempSync(join(scratchRoot(), 'broadcast-'));
  const copy = { folder, rows: readShuffle(pieces, columns, context, folder), readers: 0 };
  copies.set(key, copy);
  // Under another key it is never read again, and is still removed.
  copy.rows.catch(() => copies.delete(key) && copies.set(folder, copy));
  return copy;
}
