import { digest } from '../digest.ts';
import type { Session } from '../duckdb/session.ts';
import type { ReadContext } from '../formats/format.ts';
import { isInReach } from '../formats/in-place.ts';
import { formatOf } from '../formats/registry.ts';
import { parseType } from '../formats/values/rule.ts';
import { COMPRESSED, COMPRESSION_RATIO, type Extent, evenRanges, isWhole, type Scan } from '../model/scan.ts';
import type { TableRead } from '../model/table.ts';
import { GB, sum } from '../units.ts';
import { isInferred, typeOf } from './columns.ts';
import type { DataFile, Snapshot } from './providers/provider.ts';
import { partitionReader, prune } from './prune.ts';
import type { ColumnProfile, Table } from './table.ts';

const FILENAME: ColumnProfile = { name: 'filename', key: '/', inPath: true, evidence: {}, rule: parseType('VARCHAR') };
/** A file larger than this share of a split gets a mapper of its own. */
const PACKED_SHARE = 1 / 8;
const MAX_PACKED_FILES = 2500;
/** A larger file is cut all the same, so that a run which is stopped loses little. */
const MAX_UNCUT_BYTES = 8 * GB;

/** A scan for each mapper. A `splitSize` of Infinity gives exactly one, of everything in order. */
export async function planScans(
  table: Table,
  snapshot: Snapshot,
  read: TableRead,
  splitSize: number,
  context: ReadContext,
): Promise<Scan[]> {
  const { settings } = table;
  const format = formatOf(settings);
  const profileNamed = columnFinder(table);
  const writtenKeys = new Map(read.writtenKeys?.map(({ name, isAlsoNumber }) => [name, isAlsoNumber]));
  const profiles = read.columns.map(profileNamed).map((profile) => {
    const isAsWritten = (read.asWritten || writtenKeys.has(profile.name)) && isInferred(profile);
    return isAsWritten ? { ...profile, rule: FILENAME.rule } : profile;
  });
  // Of two columns with one name, the view has the later.
  const alsoChecked = read.columns.filter((name) => writtenKeys.get(name)).map(profileNamed);
  const columns = [...alsoChecked, ...profiles]
    .filter((profile) => !profile.inPath)
    .map(({ name, key, exact, rule, field }) => ({ name, key, exact, rule, field }));
  // Where keys are optional, any row may lack the one that its folder has.
  const inPath = profiles.filter(
    (profile) => profile.inPath || profile.partlyInPath || (table.hasRareKeys && profile.folderType),
  );
  const bounds = read.predicates.flatMap(({ comparison, columns: [name = ''] }) => {
    const { key, partlyInPath } = profileNamed(name);
    const column = partlyInPath ? -1 : columns.findIndex((each) => each.key === key);
    return comparison && column >= 0 && format.hasStatistics ? { ...comparison, column } : [];
  });
  const names = new Set(profiles.map(({ name }) => name));
  const wantsAll = format.columns === 'keys' && table.profiles.every(({ name }) => names.has(name));
  const scan = {
    settings,
    columns,
    constants: inPath.map((profile) => ({ name: profile.name, type: typeOf(profile) })),
    view: profiles.map(({ name }) => name),
    ...(bounds.length > 0 && { bounds }),
    ...(wantsAll && !settings.verbatim && !settings.closed && !settings.columns && { wantsAll }),
  };
  const readers = scan.constants.map((column) =>
    profileNamed(column.name) === FILENAME ? ({ path }: DataFile) => path : partitionReader(column),
  );
  const files = (await wantedFiles(table, snapshot, read, context.session)).map((file) => {
    const { path, version, bytes, overlay } = file;
    const isIndivisible = !format.hasBlocks && (COMPRESSED.test(path) || table.indivisible);
    const constants = inPath.length > 0 && { constants: readers.map((reader) => reader(file)) };
    // Also for a file that is read whole, since its task may be divided.
    const quoted = Object.hasOwn(table.quoted, path) && { quoted: table.quoted[path] };
    return {
      path,
      version,
      bytes,
      start: 0,
      end: bytes,
      ...(isIndivisible && { indivisible: true }),
      ...quoted,
      ...constants,
      ...(overlay && { overlay }),
    };
  });
  const isUncut = (file: Extent): boolean => read.uncut === true && isInReach(file) && file.bytes <= MAX_UNCUT_BYTES;
  const all = (): Extent[][] => (splitSize === Infinity ? [files] : share(files, splitSize, isUncut));
  const shares = read.prefix === undefined ? all() : firstShares(files, splitSize, read.prefix);
  return shares.map((extents) => ({ ...scan, extents, ...(extents.some(isUncut) && { uncut: true }) }));
}

/** Finds a column in any letter case, since no two names differ only in that. */
function columnFinder({ profiles }: Table): (name: string) => ColumnProfile {
  const named = new Map(profiles.map((profile) => [profile.name.toLowerCase(), profile]));
  return (name) => named.get(name.toLowerCase()) ?? FILENAME;
}

/** The files that neither their partitions nor their statistics rule out. */
function wantedFiles(
  table: Table,
  { files }: Snapshot,
  read: TableRead,
  session: Session,
): Promise<readonly DataFile[]> {
  const known = table.profiles.flatMap(({ name, rule: { type }, inPath, field }) =>
    inPath || field?.type === type ? { name, type, inPath } : [],
  );
  const profileNamed = columnFinder(table);
  const asksName = read.predicates.some(({ columns }) => columns.some((name) => profileNamed(name) === FILENAME));
  if (!asksName) return prune(files, known, [read.predicates], session);
  const named = files.map((file) => ({ ...file, partition: { ...file.partition, [FILENAME.name]: file.path } }));
  return prune(named, [...known, { name: FILENAME.name, type: 'VARCHAR', inPath: true }], [read.predicates], session);
}

/** Cuts large files into even ranges, and packs small ones. */
function share(files: readonly Extent[], splitSize: number, isUncut: (file: Extent) => boolean): Extent[][] {
  const isSmall = (file: Extent): boolean => weightOf(file) <= splitSize * PACKED_SHARE;
  const small = files.filter(isSmall).map((file) => ({ file, hash: digest(file.path) }));
  const packs = new Map(pack(small, splitSize, 0).map((extents) => [extents[0], extents]));
  return files.flatMap((file) => {
    if (isSmall(file)) return packs.has(file) ? [packs.get(file) as Extent[]] : [];
    const count = file.indivisible || isUncut(file) ? 1 : Math.ceil(file.bytes / splitSize);
    return evenRanges(file, count).map((range) => [range]);
  });
}

/** Splits from the start of the table, in its order, until they hold most of the prefix. */
function firstShares(files: readonly Extent[], splitSize: number, prefix: 'split' | number): Extent[][] {
  const size = prefix === 'split' ? splitSize : Math.min(splitSize, prefix);
  const shares: Extent[][] = [];
  let [taken, room] = [0, 0];
  for (const file of files) {
    for (const range of evenRanges(file, file.indivisible ? 1 : Math.ceil(file.bytes / size) || 1)) {
      const last = shares.at(-1);
      const fits = last && isWhole(range) && weightOf(range) <= room && last.length < MAX_PACKED_FILES;
      if (!fits && last && (prefix === 'split' || taken >= prefix / 2)) return shares;
      if (fits) last.push(range);
      else shares.push([range]);
      room = isWhole(range) ? (fits ? room : size) - weightOf(range) : 0;
      taken += range.end - range.start;
    }
  }
  return shares;
}

export function weightOf({ bytes, indivisible }: Extent): number {
  return indivisible ? bytes * COMPRESSION_RATIO : bytes;
}

/** Halves the files by one more bit of their paths' hashes until they fit, so that a new file disturbs only its own pack. */
function pack(files: readonly { file: Extent; hash: string }[], splitSize: number, bit: number): Extent[][] {
  if (files.length === 0) return [];
  if (files.length <= MAX_PACKED_FILES && sum(files, ({ file }) => weightOf(file)) <= splitSize)
    return [files.map(({ file }) => file)];
  const sideOf = (hash: string): number => (Number.parseInt(hash[bit >> 2] ?? '0', 16) >> (bit & 3)) & 1;
  const halves = [0, 1].map((side) => files.filter(({ hash }) => sideOf(hash) === side));
  return halves.flatMap((half) => pack(half, splitSize, bit + 1));
}
