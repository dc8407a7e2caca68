import { parse } from 'lossless-json';
import type { DataFile } from '../providers/provider.ts';
import type { AddedFile } from './actions.ts';
import type { DeltaColumn } from './schema.ts';

type Values = Readonly<Record<string, unknown>> | undefined;

/** For a file without statistics. */
const BYTES_PER_ROW = 40;
/** Some writers pass a decimal's bounds through a double, which keeps this many digits. */
const DOUBLE_DIGITS = 15;
const LAST_CHARACTER = '\u{10ffff}';

export function rowsOf({ stats, size, deletionVector }: AddedFile): number {
  const [, records = size / BYTES_PER_ROW] = /"numRecords"\s*:\s*(\d+)/.exec(stats ?? '') ?? [];
  return Math.max(0, Math.ceil(Number(records)) - (deletionVector?.cardinality ?? 0));
}

/** The least and greatest values of these columns, widened by whatever writers are allowed to cut off. */
export function boundsOf({ stats }: AddedFile, columns: readonly DeltaColumn[]): DataFile['bounds'] {
  if (!stats || columns.length === 0) return undefined;
  const { minValues, maxValues } = parseStats(stats);
  const bounds = columns.flatMap(({ name, type, physicalName }) => {
    if (Number(/^DECIMAL\((\d+)/.exec(type)?.[1]) > DOUBLE_DIGITS) return [];
    const [min, max] = [minValues, maxValues]
      .map((values) => values?.[physicalName])
      .map((value) => (typeof value === 'string' ? value : undefined));
    return [[name.toLowerCase(), { min, max: max === undefined ? undefined : uncut(max, type) }]];
  });
  return Object.fromEntries(bounds);
}

/** Statistics are optional, so those that cannot be read count as none. Numbers are kept as their text. */
function parseStats(stats: string): { minValues?: Values; maxValues?: Values } {
  try {
    return parse(stats, null, String) ?? {};
  } catch {
    return {};
  }
}

/** A greatest text may be only a prefix, and a greatest time is cut to its millisecond. */
function uncut(max: string, type: string): string | undefined {
  if (type === 'VARCHAR') return max + LAST_CHARACTER;
  if (!type.startsWith('TIMESTAMP')) return max;
  const [, time = '', offset = 'Z', minutes = ''] = /^(.{19}[.\d]*)(?:Z|([+-]\d\d):?(\d\d)?)?$/.exec(max) ?? [];
  const instant = Date.parse(time.replace(' ', 'T') + (offset === 'Z' ? offset : `${offset}:${minutes || '00'}`));
  return /^\d{4}-/.exec(new Date(instant + 1).toJSON() ?? '')?.input;
}
