import { type Extent, isWhole, type Scan } from '../model/scan.ts';
import { isText } from '../store/native-paths.ts';
import { isS3 } from '../store/paths.ts';
import { MB, sum } from '../units.ts';
import { formatOf } from './registry.ts';

/** Below this, a copy costs less than the DuckDB instance that reading in place needs. */
const IN_PLACE_BYTES = 16 * MB;

/** Whether it is a large local file, which DuckDB may read without a copy. */
export function isInReach(extent: Extent): boolean {
  return extent.bytes >= IN_PLACE_BYTES && isLocal(extent);
}

/** DuckDB takes some names for globs, and knows only UTF-8. */
function isLocal({ path, indivisible }: Extent): boolean {
  return !indivisible && !isS3(path) && isText(path) && !/[*?[\\]/.test(path);
}

/**
 * The files of a task's scans that DuckDB is to read in place. Of text it can read only a whole file. Where it can
 * read ranges, small files are taken too if together they are worth an instance.
 */
export function inPlacePaths(scans: readonly Scan[]): string[] {
  const extentsOf = (readsRanges: boolean): Extent[] =>
    scans.flatMap(({ settings, extents }) => (Boolean(formatOf(settings).readsRanges) === readsRanges ? extents : []));
  const text = extentsOf(false).filter((extent) => isInReach(extent) && isWhole(extent));
  const ranged = extentsOf(true).filter(isLocal);
  const isWorthIt = text.length > 0 || sum(ranged, ({ bytes }) => bytes) >= IN_PLACE_BYTES;
  return isWorthIt ? [...text, ...ranged].map(({ path }) => path) : [];
}
