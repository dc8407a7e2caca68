import type { ColumnStatistics, Sample } from '../formats/format.ts';
import type { Estimates } from '../model/table.ts';

/** A column is clustered if the widest row group's range fits this many times into the table's. */
const CLUSTERED_SPANS = 3;

/** What the sampled files' own statistics suggest of the whole table's columns, by key. */
export function recordedEstimates(samples: readonly Sample[], tableRows: number): Map<string, Estimates> {
  const keys = new Set(samples.flatMap(({ statistics }) => [...(statistics?.keys() ?? [])]));
  const recorded = (key: string): ColumnStatistics[] => samples.flatMap(({ statistics }) => statistics?.get(key) ?? []);
  return new Map([...keys].map((key) => [key, estimatesOf(recorded(key), tableRows)]));
}

export function estimatesOf(files: readonly ColumnStatistics[], tableRows: number): Estimates {
  const counts = files.flatMap(({ groupDistinct }) => groupDistinct ?? []);
  const inGroup = counts.length > 0 ? Math.max(...counts) : undefined;
  const ranges = files.flatMap(({ range }) => range ?? []);
  const storedShare = files[0]?.storedShare;
  if (!ranges[0])
    return { distinct: inGroup, storedShare, clustered: isInOrder(files.flatMap(({ textBounds = [] }) => textBounds)) };

  const least = Math.min(...ranges.map((range) => range.least));
  const greatest = Math.max(...ranges.map((range) => range.greatest));
  const { step } = ranges[0];
  const possible = step && (greatest - least) / step + 1;
  // Row groups are taken to hold the same values as far as their ranges overlap.
  const groupSpan = Math.max(step ?? 0, ...ranges.map((range) => range.groupSpan));
  const counted = inGroup && inGroup * Math.max(1, (greatest - least) / (groupSpan || Infinity));
  const distinct = (possible ?? counted) && Math.ceil(Math.min(possible ?? Infinity, counted ?? Infinity, tableRows));
  return { distinct, storedShare, range: [least, greatest], clustered: groupSpan * CLUSTERED_SPANS < greatest - least };
}

/** Text has no width to measure, so its row groups must not overlap at all. */
function isInOrder(bounds: readonly (readonly [string, string])[]): boolean {
  const ends = bounds.toSorted(([a], [b]) => (a < b ? -1 : 1)).flat();
  return new Set(ends).size > CLUSTERED_SPANS && ends.every((end, at) => (ends[at - 1] ?? end) <= end);
}
