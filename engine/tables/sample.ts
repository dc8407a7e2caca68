import pMap, { pMapIterable } from 'p-map';
import { known } from '../errors.ts';
import { columnKey } from '../formats/column-names.ts';
import type { ReadContext, Sample } from '../formats/format.ts';
import { formatOf } from '../formats/registry.ts';
import { type FileSpelling, hasNotations, observe } from '../formats/values/evidence.ts';
import { plainReader } from '../formats/values/plain.ts';
import { ruleFor } from '../formats/values/rule.ts';
import { count } from '../formats/values/tally.ts';
import { textOf, type Value } from '../formats/values/value.ts';
import type { Pinned } from '../model/object.ts';
import type { Settings } from '../model/scan.ts';
import type { Estimates } from '../model/table.ts';
import { sum } from '../units.ts';
import type { ColumnSet } from './columns.ts';
import { recordedEstimates } from './statistics.ts';
import type { ColumnProfile } from './table.ts';

export const SAMPLED_FILES = 12;
/** Plan opens this many files, at most, for a column that `types` names. */
const MOST_SEARCHED_FILES = 5000;
/** Each may need a decoder with a large window. */
const SAMPLES_AT_ONCE = 6;
const SAMPLED_VALUES = 20_000;
const FIRST_VALUES = 30;

type FileSample = Sample & Pick<Pinned, 'bytes'>;

/** Evenly spaced files, the first and the last among them. */
export async function sampleFiles(
  objects: readonly Pinned[],
  given: Settings,
  context: ReadContext,
): Promise<FileSample[]> {
  const wanted = Math.min(objects.length, SAMPLED_FILES);
  const chosen = Array.from(
    { length: wanted },
    (_, index) => objects[Math.round((index * (objects.length - 1)) / (wanted - 1 || 1))] as Pinned,
  );
  const together = chosen.length > 0 && (await (await formatOf(given).open()).sampleAll?.(chosen, given, context));
  if (together) return together.map((sample, position) => ({ ...sample, bytes: known(chosen[position]).bytes }));
  for (let object = chosen.shift(); object; object = chosen.shift()) {
    const first = await sampleFile(object, given, context, true);
    if (first.textBytes === 0 && chosen.length > 0) continue;
    const sample = (other: Pinned): Promise<FileSample> => sampleFile(other, first.settings, context, false);
    return [first, ...(await pMap(chosen, sample, { concurrency: SAMPLES_AT_ONCE }))];
  }
  return [];
}

async function sampleFile(
  file: Pinned,
  settings: Settings,
  context: ReadContext,
  isFirst: boolean,
): Promise<FileSample> {
  const { path, version, bytes } = file;
  const format = await formatOf(settings).open();
  return {
    ...(await format.sample({ path, version, bytes, start: 0, end: bytes }, settings, context, isFirst)),
    bytes,
  };
}

/** Adds the columns of other files to the set, until it has all of these. */
export async function searchFiles(
  set: ColumnSet,
  names: readonly string[],
  objects: readonly Pinned[],
  settings: Settings,
  context: ReadContext,
): Promise<void> {
  const known = new Set(set.settle().map(({ name }) => columnKey(name)));
  const missing = new Set(names.map(columnKey).filter((key) => !known.has(key)));
  if (missing.size === 0 || objects.length <= SAMPLED_FILES) return;
  const sample = (object: Pinned): Promise<Sample> => sampleFile(object, settings, context, false);
  const searched = objects.slice(-MOST_SEARCHED_FILES);
  for await (const { columns, spelling } of pMapIterable(searched, sample, { concurrency: SAMPLES_AT_ONCE })) {
    const found = columns.filter(({ name }) => missing.delete(columnKey(name)));
    if (found.length > 0) set.addFile(spelling.path, columns);
    if (missing.size === 0) return;
  }
}

/** Adds the samples' values to the columns' evidence, and returns what they suggest of each column's size, by key. */
export function observeSamples(set: ColumnSet, samples: readonly Sample[], tableRows: number): Map<string, Estimates> {
  const counts = new Map<string, Map<Value, number>>();
  for (const { columns: stored, rows, spelling } of samples) {
    const some = rows.slice(0, Math.max(20, SAMPLED_VALUES / samples.length / stored.length));
    for (const [index, { key }] of stored.entries()) {
      const profile = set.get(key);
      if (!profile || some.length === 0) continue;
      const seen = counts.get(key) ?? new Map<Value, number>();
      counts.set(key, seen);
      const unseen: Value[] = [];
      for (const { [index]: value = null } of some) {
        if (!seen.has(value)) unseen.push(value);
        seen.set(value, (seen.get(value) ?? 0) + 1);
      }
      observeValues(profile, new Map(unseen.map((value) => [value, seen.get(value) ?? 1])), spelling);
    }
  }
  const sampled = [...counts].map(([key, seen]) => [key, estimate(seen, tableRows)] as const);
  return new Map([...sampled, ...recordedEstimates(samples, tableRows)]);
}

/** The first few suggest a rule, and of the rest only those that are not plain under it can add anything. */
function observeValues(
  { evidence, declared }: ColumnProfile,
  rowsByValue: ReadonlyMap<Value, number>,
  spelling: FileSpelling,
): void {
  const given = declared === undefined ? undefined : ruleFor({}, declared);
  if (given && !hasNotations(given)) return;
  const values = [...rowsByValue];
  for (const [value, rows] of values.slice(0, FIRST_VALUES)) observe(evidence, value, spelling, given, rows);
  const readPlain = plainReader(ruleFor(evidence, declared), spelling);
  for (const [value, rows] of values.slice(FIRST_VALUES)) {
    if (typeof value !== 'string' || readPlain(value) === undefined) observe(evidence, value, spelling, given, rows);
    else if (!given) count(evidence, value, spelling.path, rows);
  }
  // Only now is it known whether to look for both 1.1 and 1.10. No row is counted again.
  const rule = ruleFor(evidence, declared);
  if (rule.careful && rule.padded) for (const [value] of values) observe(evidence, value, spelling, rule, 0);
}

/** Chao's estimate: the more values were seen once rather than twice, the more were not seen at all. */
function estimate(seen: ReadonlyMap<Value, number>, tableRows: number): Estimates {
  const rows = sum(seen.values(), Number);
  const [once = 0, twice = 0] = [1, 2].map((times) => sum(seen.values(), (count) => Number(count === times)));
  const distinct = once === rows ? tableRows : seen.size + (once * (once - 1)) / (2 * (twice + 1));
  return {
    width: Math.ceil(sum(seen, ([value, count]) => (value === null ? 0 : textOf(value).length * count)) / rows),
    distinct: Math.round(Math.min(distinct, seen.size * Math.max(1, tableRows / rows))),
  };
}
