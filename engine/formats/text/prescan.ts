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
  let lastLine = '';
  for await (const block of split.blocks(reader.oddStarts)) {
    if (signal?.aborted || !isClean(block, split, reader)) return false;
    spool?.write(block);
    lastLine = lastLineOf(block) || lastLine;
    try {
      if (!split.quotes?.isOpen) await spool?.compactIfShort();
    } catch {
      return false;
    }
  }
  if (split.quotes?.isOpen && split.linesGiven > 0) return false;
  return !(mayBeFooter(lastLine, split) && (await split.isAtEnd()));
}

/** Given the latest lines of a split. */
export function isClean(block: Buffer, split: Split, reader: DirectReader): boolean {
  const isText = isAscii(block) || (isUtf8(block) && !block.includes(BOM));
  return isText && !split.hasOddLine && !reader.distrusts?.(block, split.quotes);
}

export function mayBeFooter(line: string, { layout }: Split): boolean {
  const [record] = layout.footer ? layout.records(`${line}\n`, true) : [];
  return record !== undefined && layout.footer?.(record) !== undefined;
}

/** The last line that is not blank. */
export function lastLineOf(block: Buffer): string {
  const start = block.lastIndexOf(LF, Math.max(0, block.length - KB)) + 1;
  const tail = block.toString('utf8', start).replace(/(?<=\n|^)\s*$/, '');
  return tail.slice(tail.lastIndexOf('\n', tail.length - 2) + 1, -1);
}
