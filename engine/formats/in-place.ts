import type { Extent, Settings } from '../model/scan.ts';
import { isText } from '../store/native-paths.ts';
import { isS3 } from '../store/paths.ts';
import { MB, sum } from '../units.ts';
import { formatOf } from './registry.ts';

/** Below this, a copy costs less than the DuckDB instance that reading in place needs. */
const IN_PLACE_BYTES = 16 * MB;
/** Each worker looks them all up in every turn. Any others are copied. */
const MOST_IN_PLACE = 10_000;

type File = Pick<Extent, 'path' | 'bytes' | 'indivisible'>;

/** Whether it is a large local file, which DuckDB may read without a copy. */
export function isInReach(file: File): boolean {
  return file.bytes >= IN_PLACE_BYTES && isLocal(file);
}

/** DuckDB takes some names for globs, and knows only UTF-8. */
function isLocal({ path, indivisible }: File): boolean {
  return !indivisible && !isS3(path) && isText(path) && !/[*?[\\]/.test(path);
}

/**
 * The files that a run's tasks may read in place. It is one list for all of them, since each list takes a DuckDB
 * instance. Where DuckDB can read ranges, small files are taken too if together they are worth that.
 */
export function inPlacePaths(tables: readonly { settings: Settings; files: readonly File[] }[]): string[] {
  const files = tables.flatMap(({ settings, files }) =>
    files.filter(formatOf(settings).readsRanges ? isLocal : isInReach),
  );
  if (sum(files, ({ bytes }) => bytes) < IN_PLACE_BYTES) return [];
  const largest = files.sort((a, b) => b.bytes - a.bytes).slice(0, MOST_IN_PLACE);
  return largest.map(({ path }) => path);
}
