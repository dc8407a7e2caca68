import { sum } from '../units.ts';
import type { TableSpec } from './job.ts';
import type { Pinned } from './object.ts';
import type { MappedField, Overlay } from './overlay.ts';
import type { Rule } from './rule.ts';
import type { Predicate } from './table.ts';

/** How a table's files are read. */
export interface Settings extends Omit<TableSpec, 'path' | 'types'> {
  readonly table: string;
  readonly format: string;
  /** Keys of the columns that are declared to be text. */
  readonly declared?: readonly string[];
  /** fanjoin wrote the files, so nothing in them is skipped or trimmed. */
  readonly verbatim?: boolean;
  /** The table's metadata gives all its columns, so any other that a file has is ignored. */
  readonly closed?: boolean;
  /** The first file has a title above its header, so the like in another needs no proof. */
  readonly titled?: boolean;
}

/** One mapper's share of a table: whole files, or one range of one file. It holds nothing of any other file. */
export interface Scan {
  readonly settings: Settings;
  readonly extents: readonly Extent[];
  /** What is read from the files' contents. */
  readonly columns: readonly ScanColumn[];
  /** What is read from their paths. One with the name of a column stands in wherever that is NULL. */
  readonly constants: readonly { readonly name: string; readonly type: string }[];
  /** The names of both, in the view's order. */
  readonly view: readonly string[];
  /** Comparisons that every wanted row meets, by index in `columns`. */
  readonly bounds?: readonly (NonNullable<Predicate['comparison']> & { readonly column: number })[];
  /** A condition on the view's columns. The rows that fail it are another task's. */
  readonly where?: string;
  /** The query may have meant every column, so one that the sample lacked has to be noticed. */
  readonly wantsAll?: boolean;
  /** It has large files that were left whole only so as to be read in place. */
  readonly uncut?: boolean;
}

export interface ScanColumn {
  readonly name: string;
  /** What matches it in each file. */
  readonly key: string;
  /** The key matches in its own case only, since some record has it in two. */
  readonly exact?: boolean;
  readonly rule: Rule;
  /** Set if the table's metadata gives all the columns. It finds the column in each file, in place of its key. */
  readonly field?: MappedField;
}

export interface Extent extends Pinned {
  readonly start: number;
  readonly end: number;
  /** It is known not to split, as when it is compressed. */
  readonly indivisible?: boolean;
  /** Offsets in the range where a guess was wrong, and whether the line there really starts inside quotes. */
  readonly quoted?: Readonly<Record<number, boolean>>;
  /** The values of the scan's constants. */
  readonly constants?: readonly (string | null)[];
  readonly overlay?: Overlay;
}

export const COMPRESSED = /\.(gz|gzip|zst|zstd|bz2|bzip2|snappy|zip)$/i;
/** What compressed text is taken to expand by. */
export const COMPRESSION_RATIO = 4;

export function isWhole({ start, end, bytes }: Extent): boolean {
  return start === 0 && end === bytes;
}

/** Whether a block that starts here is the extent's. The last has the rest, should the file be longer than its table says. */
export function ownsBlock({ start, end, bytes }: Extent, blockStart: number): boolean {
  return blockStart >= start && (blockStart < end || end >= bytes);
}

export function scanBytes({ extents }: Scan): number {
  return sum(extents, ({ start, end }) => end - start);
}

/** Two smaller scans, for when a task ran out of memory or time. */
export function divideScan({ uncut: _, ...scan }: Scan): Scan[] | undefined {
  return halvesOf(scan.extents)?.map((extents) => ({ ...scan, extents }));
}

function halvesOf(extents: readonly Extent[]): Extent[][] | undefined {
  const half = extents.length >> 1;
  if (half > 0) return [extents.slice(0, half), extents.slice(half)];
  const [extent] = extents;
  if (!extent || extent.indivisible || extent.end - extent.start < 2) return undefined;
  const middle = Math.floor((extent.start + extent.end) / 2);
  return [[rangeOf(extent, extent.start, middle)], [rangeOf(extent, middle, extent.end)]];
}

function rangeOf({ quoted = {}, ...extent }: Extent, start: number, end: number): Extent {
  const within = Object.entries(quoted).filter(([offset]) => start <= Number(offset) && Number(offset) < end);
  return { ...extent, start, end, ...(within.length > 0 && { quoted: Object.fromEntries(within) }) };
}

export function evenRanges(file: Extent, count: number): Extent[] {
  const offset = (index: number): number => (index === count ? file.bytes : Math.floor((file.bytes / count) * index));
  return Array.from({ length: count }, (_, index) => rangeOf(file, offset(index), offset(index + 1)));
}

/** Whether a column's type is one that a value in another split could still widen. */
export function hasGuessedType({ columns }: Scan): boolean {
  return columns.some(({ rule }) => !rule.declared && rule.kind !== 'text');
}
