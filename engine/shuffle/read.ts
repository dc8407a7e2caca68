import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import pMap from 'p-map';
import { emptyRelation, literalList } from '../duckdb/sql-text.ts';
import type { ReadContext } from '../formats/format.ts';
import { type Run, runsOf } from '../lists.ts';
import type { Column } from '../model/column.ts';
import type { Piece } from '../model/piece.ts';
import { recycle } from '../store/chunks.ts';
import { MissingObject, type Store } from '../store/store.ts';
import { dataPath } from '../store/work-area.ts';
import { decodeColumns } from './encoding.ts';

/** Enough to fill a Lambda's network, and far below its limit on open files. */
const READS_AT_ONCE = 16;

interface Download extends Piece {
  readonly file: string;
}

/** Fetches the pieces into a scratch folder, and gives a query for their rows, in the pieces' order. */
export async function readShuffle(
  pieces: readonly Piece[],
  columns: readonly Column[],
  { store, session, work }: ReadContext & { readonly work: string },
  folder = session.scratch,
): Promise<string> {
  if (pieces.length === 0) return emptyRelation(columns);
  const stem = join(folder, `piece-${randomUUID()}-`);
  const downloads = pieces.map((piece, position) => ({ ...piece, file: stem + position }));
  const byPlace = downloads.toSorted((a, b) =>
    a.object === b.object ? a.start - b.start : a.object < b.object ? -1 : 1,
  );
  const ranges = runsOf(byPlace, (a, b) => a.object === b.object && a.end === b.start);
  await pMap(ranges, (range) => fetchRange(store, dataPath(work, range[0].object), range), {
    concurrency: READS_AT_ONCE,
  });
  return runsOf(downloads, (a, b) => a.skip === undefined && b.skip === undefined)
    .map((run) => {
      const [{ skip, rows }] = run;
      const files = `read_parquet(${literalList(run.map(({ file }) => file))}, hive_partitioning = false) AS piece`;
      const slice = skip === undefined ? '' : ` WHERE piece.file_row_number BETWEEN ${skip} AND ${skip + rows - 1}`;
      return `SELECT ${decodeColumns(columns)} FROM ${files}${slice}`;
    })
    .join(' UNION ALL ');
}

/** Reads pieces that lie end to end in one request, and cuts the bytes into their files. */
async function fetchRange(store: Store, path: string, downloads: Run<Download>): Promise<void> {
  let position = downloads[0].start;
  const { end } = downloads.at(-1) ?? downloads[0];
  let next = 0;
  for await (let chunk of store.read(path, { range: { start: position, end } })) {
    for (let download = downloads[next]; download && chunk.length > 0; download = downloads[next]) {
      const taken = chunk.subarray(0, download.end - position);
      appendFileSync(download.file, taken);
      chunk = chunk.subarray(taken.length);
      position += taken.length;
      if (position === download.end) next++;
    }
    recycle(chunk);
  }
  // Work data is not flushed to disk, so a power cut can leave it short.
  if (position !== end) throw new MissingObject(path);
}
