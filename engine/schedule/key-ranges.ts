import { digest } from '../digest.ts';
import { identifier } from '../duckdb/sql-text.ts';
import { known } from '../errors.ts';
import type { Scan } from '../model/scan.ts';
import { sum } from '../units.ts';
import type { Share } from './share.ts';

/** A table's rows as a stage reads them, by a key. */
export interface SortedInput {
  readonly name: string;
  readonly column: string;
  readonly divisible: boolean;
  /** Of all its files. */
  readonly scan: Scan;
  readonly zones: readonly Zone[];
}

/** A block whose keys lie from `low` to `high`, both positions among the bounds of all blocks. */
export interface Zone {
  readonly file: number;
  readonly start: number;
  readonly bytes: number;
  readonly low: number;
  readonly high: number;
}

/** The position of NULL, which is a range of its own. A block that has some has one more zone for them. */
export const NULLS = -1;

/** Past either of these, a shuffle is cheaper or more even. */
const MOST = { timesRead: 2, timesSize: 4 };
/** Files that are out of order get tasks of their own, up to this share of their table. */
const MOST_STRAY = 1 / 8;

/**
 * Cuts the inputs at the same keys into shares of about `size` bytes. Undefined if they are not sorted well enough.
 * `bounds` has the SQL for each position.
 */
export function rangeShares(
  inputs: readonly SortedInput[],
  bounds: readonly string[],
  wanted: number,
): Share[] | undefined {
  // A block that a cut goes through is read on both sides of it.
  const size = inputs.flatMap(({ zones }) => zones).reduce((most, { bytes }) => Math.max(most, 2 * bytes), wanted);
  const ranges = withStraysApart(inputs, size).flatMap((some) => cut(some, size));
  const weights = ranges.map((range) => bytesOf(range.inputs));
  if (
    sum(weights, Number) > MOST.timesRead * bytesOf(inputs) ||
    weights.some((weight) => weight > MOST.timesSize * size)
  ) {
    return undefined;
  }
  return ranges.map((range) => shareOf(range, bounds));
}

interface Range {
  readonly from: number;
  readonly below: number;
  /** With only the zones that reach into it. */
  readonly inputs: readonly SortedInput[];
}

/** A late file with keys from all over would be in every range, and no task of an earlier run could be reused. */
function withStraysApart(inputs: readonly SortedInput[], size: number): (readonly SortedInput[])[] {
  const [only, another] = inputs.flatMap((input) => {
    const files = strayFiles(input.zones, size);
    return files.size > 0 ? { input, files } : [];
  });
  if (!only?.input.divisible || another) return [inputs];
  const { input, files } = only;
  const part = (isStray: boolean): SortedInput => ({
    ...input,
    zones: input.zones.filter(({ file }) => files.has(file) === isStray),
  });
  if (bytesOf([part(true)]) > bytesOf([input]) * MOST_STRAY) return [inputs];
  return [false, true].map((isStray) => inputs.map((other) => (other === input ? part(isStray) : other)));
}

/** Those with a block whose keys span more than a share of their own table. */
function strayFiles(zones: readonly Zone[], size: number): Set<number> {
  const bytesFrom: number[] = [];
  for (const { low, bytes } of zones) if (low !== NULLS) bytesFrom[low] = (bytesFrom[low] ?? 0) + bytes;
  let total = 0;
  const bytesUpTo = Array.from(bytesFrom, (bytes = 0) => (total += bytes));
  const spanned = ({ low, high }: Zone): number =>
    high > low ? (bytesUpTo[high - 1] ?? total) - known(bytesUpTo[low]) : 0;
  return new Set(zones.filter((zone) => spanned(zone) > 2 * size).map(({ file }) => file));
}

function cut(inputs: readonly SortedInput[], size: number): Range[] {
  const cuts = [NULLS, 0];
  let filled = 0;
  for (const { low, bytes, path, opensFile } of blocksIn(inputs).filter(({ low }) => low !== NULLS)) {
    // Some files always start a range, so that a change to one moves only the cuts near it.
    const isAnchor =
      filled >= size / 4 && Number.parseInt(digest(path).slice(0, 4), 16) / 2 ** 16 < opensFile / (2 * size);
    if ((filled + bytes > size || isAnchor) && low > known(cuts.at(-1))) {
      cuts.push(low);
      filled = 0;
    }
    filled += bytes;
  }
  return cuts.flatMap((from, at) => rangeOf(inputs, from, cuts[at + 1] ?? Infinity) ?? []);
}

/** In the order of their keys, each once however many inputs read it. `opensFile` is its file's size if it is the first there. */
function blocksIn(inputs: readonly SortedInput[]): (Zone & { path: string; opensFile: number })[] {
  const blocks = new Map<string, Zone & { path: string; fileBytes: number }>();
  for (const { scan, zones } of inputs) {
    for (const zone of zones) {
      const { path, bytes: fileBytes } = known(scan.extents[zone.file]);
      if (zone.low !== NULLS || !blocks.has(`${zone.start} ${path}`))
        blocks.set(`${zone.start} ${path}`, { ...zone, path, fileBytes });
    }
  }
  const opened = new Set<string>();
  return [...blocks.values()]
    .sort((a, b) => a.low - b.low)
    .map(({ fileBytes, ...block }) => ({
      ...block,
      opensFile: opened.size < opened.add(block.path).size ? fileBytes : 0,
    }));
}

function bytesOf(inputs: readonly SortedInput[]): number {
  return sum(blocksIn(inputs), ({ bytes }) => bytes);
}

/** Undefined if no input has a row in it. */
function rangeOf(all: readonly SortedInput[], from: number, below: number): Range | undefined {
  const inputs = all.map((input) => ({
    ...input,
    zones: input.zones.filter(({ low, high }) => low < below && high >= from),
  }));
  return inputs.some(({ zones }) => zones.length > 0) ? { from, below, inputs } : undefined;
}

function shareOf(range: Range, bounds: readonly string[]): Share {
  const { from, below, inputs } = range;
  const filled = inputs.filter(({ zones }) => zones.length > 0);
  return {
    scans: Object.fromEntries(filled.map((input) => [input.name, scanOf(input, range, bounds)])),
    divide() {
      const lows = blocksIn(inputs).flatMap(({ low }) => (low > from ? low : []));
      const middle = lows[(lows.length - 1) >> 1];
      if (middle === undefined) return undefined;
      const halves = [rangeOf(inputs, from, middle), rangeOf(inputs, middle, below)];
      return halves.flatMap((half) => (half ? shareOf(half, bounds) : []));
    },
  };
}

function scanOf({ scan, zones, column }: SortedInput, { from, below }: Range, bounds: readonly string[]): Scan {
  const extents = [...new Set(zones.map(({ file }) => file))].map((file) => {
    const starts = zones.filter((zone) => zone.file === file).sort((a, b) => a.start - b.start);
    const [first, last] = [known(starts[0]), known(starts.at(-1))];
    return { ...known(scan.extents[file]), start: first.start, end: last.start + last.bytes };
  });
  const tests =
    from === NULLS
      ? ['IS NULL']
      : [from > 0 ? `>= ${bounds[from]}` : 'IS NOT NULL', ...(below < Infinity ? [`< ${bounds[below]}`] : [])];
  return { ...scan, extents, where: tests.map((test) => `${identifier(column)} ${test}`).join(' AND ') };
}
