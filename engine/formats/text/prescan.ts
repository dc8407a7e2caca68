import { isAscii, isUtf8 } from 'node:buffer';
import { FanjoinError } from '../../errors.ts';
import type { Scan } from '../../model/scan.ts';
import type { Store } from '../../store/store.ts';
import { KB } from '../../units.ts';
import { LF } from './byte-stream.ts';
import { BOM } from './decode.ts';
import { type Split, splitsOf } from './split.ts';
import type { Spool } from './spool.ts';
import type { DirectReader, TextFormat } from './text-format.ts';

/** The rows of files that DuckDB is reading in place. Undefined unless all are clean. */
export async function prescanInPlace(
  format: TextFormat,
  scan: Scan,
  store: Store,
  signal: AbortSignal,
): Promise<number | undefined> {
  let rows = 0;
  try {
    for await (const split of splitsOf(format, scan, store)) {
      const reader = split.layout.direct?.(scan, 0);
      if (!reader || !(await prescan(split, reader, { signal }))) return undefined;
      rows += split.rows;
    }
    return rows;
  } catch (error) {
    // Reading the file again, carefully, will say what is wrong.
    if (error instanceof FanjoinError) return undefined;
    throw error;
  }
}

/** Whether a split is free of what DuckDB would misread without failing. It is copied to the spool on the way. */
export async function prescan(
  split: Split,
  reader: DirectReader,
  { spool, signal }: { spool?: Spool; signal?: AbortSignal },
): Promise<boolean> {
  const { layout } = split;
  let lastLine = '';
  for await (const block of split.blocks(reader.oddStarts)) {
    const isText = isAscii(block) || (isUtf8(block) && !block.includes(BOM));
    if (signal?.aborted || !isText || split.hasOddLine || reader.distrusts?.(block, split.quotes)) return false;
    spool?.write(block);
    lastLine = lastLineOf(block) || lastLine;
    try {
      if (!split.quotes?.quoted) await spool?.compactIfShort();
    } catch {
      return false;
    }
  }
  if (split.quotes?.quoted && split.linesGiven > 0) return false;
  const [last] = layout.footer ? layout.records(`${lastLine}\n`, true) : [];
  return !(last && layout.footer?.(last) && (await split.isAtEnd()));
}

/** The last line that is not blank. */
function lastLineOf(block: Buffer): string {
  const start = block.lastIndexOf(LF, Math.max(0, block.length - KB)) + 1;
  const tail = block.toString('utf8', start).replace(/(?<=\n|^)\s*$/, '');
  return tail.slice(tail.lastIndexOf('\n', tail.length - 2) + 1, -1);
}
