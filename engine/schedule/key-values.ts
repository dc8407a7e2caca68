import { identifier } from '../duckdb/sql-text.ts';
import type { ReadContext } from '../formats/format.ts';
import type { PieceIndex } from '../model/piece.ts';
import { type KeyValues, MOST_KEY_ROWS, type Stage, type StageSize } from '../model/stage.ts';
import { readShuffle } from '../shuffle/read.ts';
import { MissingObject } from '../store/store.ts';
import { MB } from '../units.ts';

/** Advance reads the stage itself, so it must be quick to. */
const MOST = { bytes: 8 * MB, objects: 200 };
/** The values go into the spec of every mapper that they bound. */
const MOST_LISTED = 100;
const LONGEST_VALUE = 200;

interface Summary {
  readonly first: string[] | null;
  readonly greatest: string;
  readonly longest: number;
}

/** What a small finished stage holds in its key columns. Without it the plan is right too, and only reads more. */
export async function keyValuesOf(
  { keyColumns = [], columns }: Stage,
  pieces: PieceIndex,
  context: ReadContext & { readonly work: string },
): Promise<StageSize['values']> {
  const { end: bytes, rows: count } = pieces.total;
  const isSmall = count <= MOST_KEY_ROWS && bytes <= MOST.bytes && pieces.objectCount <= MOST.objects;
  if (keyColumns.length === 0 || !isSmall) return undefined;
  const rows = await readShuffle(pieces.byObject(), columns, context).catch((error: unknown) => {
    // The tasks that read it will report that, and it is then written again.
    if (!(error instanceof MissingObject)) throw error;
  });
  if (!rows) return undefined;
  const values: Record<string, KeyValues> = {};
  for (const name of keyColumns) {
    const [summary] = await context.session.all<Summary>(
      `SELECT min(key, ${MOST_LISTED + 1})::VARCHAR[] AS first, max(key)::VARCHAR AS greatest, max(length(key::VARCHAR))::INTEGER AS longest
       FROM (SELECT DISTINCT ${identifier(name)} AS key FROM (${rows})) WHERE key IS NOT NULL`,
    );
    if (!summary || summary.longest > LONGEST_VALUE) continue;
    const all = summary.first ?? [];
    values[name] =
      all.length > MOST_LISTED && all[0] !== undefined ? { least: all[0], greatest: summary.greatest } : { all };
  }
  return values;
}
