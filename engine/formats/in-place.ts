import { type Extent, isWhole, type Scan } from '../model/scan.ts';
import { isText } from '../store/native-paths.ts';
import { isS3 } from '../store/paths.ts';
import { MB } from '../units.ts';
import { formatOf } from './registry.ts';

/** Below this, a copy costs less than the new DuckDB instance that reading in place needs. */
const IN_PLACE_BYTES = 16 * MB;

/** Whether it is a large local file, which DuckDB may read without a copy. It takes some names for globs, and knows only UTF-8. */
export function isInReach({ path, bytes, indivisible }: Extent): boolean {
  return !indivisible && bytes >= IN_PLACE_BYTES && !isS3(path) && isText(path) && !/[*?[\\]/.test(path);
}

/** The files that DuckDB reads in place. It can read part of a file of blocks, but only all of a text. */
export function inPlacePaths({ extents, settings }: Scan): string[] {
  return extents
    .filter((extent) => isInReach(extent) && (isWhole(extent) || formatOf(settings).hasBlocks))
    .map(({ path }) => path);
}
