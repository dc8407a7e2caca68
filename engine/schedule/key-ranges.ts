// Where to cut sorted tables so that each task gets the same keys of all. A key is here its position among the bounds
// of every block, so that no type of value matters.
import { digest } from '../digest.ts';
import { known } from '../errors.ts';
import { sum } from '../units.ts';

/** A block whose keys lie from `low` to `high`. One that holds NULL has a second zone for that. */
export interface Zone {
  /** Which of the stage's sorted inputs it is of. */
  readonly input: number;
  readonly path: string;
  readonly fileBytes: number;
  readonly start: number;
  readonly bytes: number;
  readonly low: number;
  readonly high: number;
}

/** The position of NULL, which is a range of its own. */
export const NULLS = -1;

export interface KeyRange {
  readonly from: number;
  readonly below: number;
  /** Those that reach into it. */
  readonly zones: readonly Zone[];
}

/** Past either of these, a shuffle is cheaper or more even. */
const MOST = { timesRead: 2, timesSize: 4 };
/** Files that are out of order get tasks of their own, up to this share of their table. */
const MOST_UNSORTED = 1 / 8;

/** Ranges of about `wanted` bytes each. Undefined if the inputs are not sorted well enough. */
export function cutIntoRanges(
  zones: readonly Zone[],
  divisible: readonly boolean[],
  wanted: number,
): KeyRange[] | undefined {
  // A block that a cut goes through is read on both sides of it.
  const size = zones.reduce((most, { bytes }) => Math.max(most, 2 * bytes), wanted);
  const ranges: KeyRange[] = [];
  let room = MOST.timesRead * bytesOf(zones);
  for (const some of withUnsortedApart(zones, divisible, size)) {
    const cuts = cutsIn(some, size);
    for (const [position, from] of cuts.entries()) {
      const range = rangeOf(some, from, cuts[position + 1] ?? Infinity);
      const bytes = bytesOf(range.zones);
      room -= bytes;
      if (room < 0 || bytes > MOST.timesSize * size) return undefined;
      if (range.zones.length > 0) ranges.push(range);
    }
  }
  return ranges;
}

/** Undefined if no block starts inside it. */
export function halvesOf({ from, below, zones }: KeyRange): KeyRange[] | undefined {
  const lows = inOrder(zones).flatMap(({ low }) => (low > from && from !== NULLS ? low : []));
  const middle = lows[(lows.length - 1) >> 1];
  return middle === undefined ? undefined : [rangeOf(zones, from, middle), rangeOf(zones, middle, below)];
}

function rangeOf(zones: readonly Zone[], from: number, below: number): KeyRange {
  return { from, below, zones: zones.filter(({ low, high }) => low < below && high >= from) };
}

function cutsIn(zones: readonly Zone[], size: number): number[] {
  const cuts = [NULLS, 0];
  const opened = new Set<string>();
  let filled = 0;
  for (const zone of inOrder(zones.filter(({ low }) => low !== NULLS))) {
    const isAnchored = !opened.has(zone.path) && filled >= size / 4 && isAnchor(zone, size);
    if ((filled + zone.bytes > size || isAnchored) && zone.low > known(cuts.at(-1))) {
      cuts.push(zone.low);
      filled = 0;
    }
    opened.add(zone.path);
    filled += zone.bytes;
  }
  return cuts;
}

/** About every other range starts with a file that its name picks, so that a changed file moves only the cuts near it. */
function isAnchor({ path, fileBytes }: Zone, size: number): boolean {
  return Number.parseInt(digest(path).slice(0, 4), 16) / 2 ** 16 < fileBytes / (2 * size);
}

/** A late file with keys from all over would be in every range, and no task of an earlier run could be reused. */
function withUnsortedApart(zones: readonly Zone[], divisible: readonly boolean[], size: number): (readonly Zone[])[] {
  const byInput = divisible.map((_, input) => zones.filter((zone) => zone.input === input));
  const unsorted = new Set(byInput.flatMap((own) => ofUnsortedFiles(own, size)));
  const [input, another] = new Set([...unsorted].map((zone) => zone.input));
  if (input === undefined || another !== undefined || !divisible[input]) return [zones];
  if (bytesOf([...unsorted]) > MOST_UNSORTED * bytesOf(known(byInput[input]))) return [zones];
  return [
    zones.filter((zone) => !unsorted.has(zone)),
    zones.filter((zone) => unsorted.has(zone) || zone.input !== input),
  ];
}

/** The zones of each file that has a block whose keys span several ranges' worth of its own table. */
function ofUnsortedFiles(zones: readonly Zone[], size: number): Zone[] {
  const keyed = inOrder(zones.filter(({ low }) => low !== NULLS));
  const bytesBelow: number[] = [];
  let total = 0;
  for (const { low, bytes } of keyed) {
    while (bytesBelow.length <= low) bytesBelow.push(total);
    total += bytes;
  }
  const spanned = ({ low, high }: Zone): number => (bytesBelow[high] ?? total) - (bytesBelow[low + 1] ?? total);
  const paths = new Set(keyed.filter((zone) => spanned(zone) > 2 * size).map(({ path }) => path));
  return zones.filter(({ path }) => paths.has(path));
}

/** Each block once, however many inputs read it. */
function inOrder(zones: readonly Zone[]): Zone[] {
  return [...new Map(zones.map((zone) => [`${zone.start} ${zone.path}`, zone])).values()].sort((a, b) => a.low - b.low);
}

function bytesOf(zones: readonly Zone[]): number {
  return sum(inOrder(zones), ({ bytes }) => bytes);
}
