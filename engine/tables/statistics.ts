import type { ColumnStatistics, Sample } from '../formats/format.ts';
import type { Estimates } from '../model/table.ts';
import { sum } from '../units.ts';

/** A column is clustered if a usual row group's range fits this many times into the table's. */
const CLUSTERED_SPANS = 3;
/** Text has no width to measure, so this share of its row groups must end before the next starts. */
const APART_SHARE = 3 / 4;

/** What the sampled files' own statistics suggest of the whole table's columns, by key. */
export function recordedEstimates(samples: readonly Sample[], tableRows: number): Map<string, Estimates> {
  const keys = new Set(samples.flatMap(({ statistics }) => [...(statistics?.keys() ?? [])]));
  const columns = [...keys].map((key) => ({
    key,
    files: samples.flatMap(({ statistics }) => statistics?.get(key) ?? []),
  }));
  const total = sum(columns, ({ files }) => bytesOf(files));
  return new Map(
    columns.map(({ key, files }) => [
      key,
      { ...estimatesOf(files, tableRows), storedShare: bytesOf(files) / total || 0 },
    ]),
  );
}

export function estimatesOf(files: readonly ColumnStatistics[], tableRows: number): Estimates {
  const counts = files.flatMap(({ groupDistinct }) => groupDistinct ?? []);
  const inGroup = counts.length > 0 ? Math.max(...counts) : undefined;
  const ranges = files.flatMap(({ range }) => range ?? []);
  if (!ranges[0])
    return { distinct: inGroup, clustered: isInOrder(files.flatMap(({ textBounds = [] }) => textBounds)) };

  const least = Math.min(...ranges.map((range) => range.least));
  const greatest = Math.max(...ranges.map((range) => range.greatest));
  const { step } = ranges[0];
  const possible = step && (greatest - least) / step + 1;
  // Row groups are taken to hold the same values as far as their ranges overlap.
  const groupSpan = Math.max(step ?? 0, usualSpan(files));
  const counted = inGroup && inGroup * Math.max(1, (greatest - least) / (groupSpan || Infinity));
  const distinct = (possible ?? counted) && Math.ceil(Math.min(possible ?? Infinity, counted ?? Infinity, tableRows));
  return { distinct, range: [least, greatest], clustered: groupSpan * CLUSTERED_SPANS < greatest - least };
}

/** The median by bytes, so that a small upload in no order does not change the plan. */
function usualSpan(files: readonly ColumnStatistics[]): number {
  const spans = files.flatMap(({ range, bytes }) => (range ? { span: range.groupSpan, bytes } : []));
  let left = bytesOf(spans) / 2;
  for (const one of spans.sort((a, b) => b.span - a.span)) {
    left -= bytesOf([one]);
    if (left <= 0) return one.span;
  }
  return 0;
}

function bytesOf(files: readonly Pick<ColumnStatistics, 'bytes'>[]): number {
  return sum(files, ({ bytes = 1 }) => bytes);
}

function isInOrder(bounds: readonly (readonly [string, string])[]): boolean {
  const sorted = bounds.toSorted(([a], [b]) => (a < b ? -1 : 1));
  const apart = sorted.filter(([least, greatest], at) => {
    const [next] = sorted[at + 1] ?? [];
    return next === undefined || (least < next && greatest <= next);
  });
  return sorted.length > CLUSTERED_SPANS && apart.length >= sorted.length * APART_SHARE;
}
