import { FanjoinError } from '../../errors.ts';
import type { ReadContext } from '../../formats/format.ts';
import { groupBy } from '../../lists.ts';
import type { Pinned } from '../../model/object.ts';
import { EVERY_ROW } from '../../model/wanted.ts';
import { foldersAbove } from '../../store/paths.ts';
import { sum } from '../../units.ts';
import { isHidden, tableReads } from '../paths.ts';
import type { Listing } from '../providers/provider.ts';
import { markerAt, type TableKind } from '../providers/registry.ts';
import { type Group, groupsOf, joined, likeness, mayHoldRows } from './groups.ts';
import { extensionOf } from './patterns.ts';
import { walkFolder } from './walk.ts';

export interface Discovered {
  /** What a job would give as its `path`. */
  readonly paths: readonly string[];
  readonly format: string;
  readonly files: number;
  readonly bytes: number;
  /** It has more files than were counted. */
  readonly isLarger?: boolean;
  readonly problem?: string;
}

export interface Discovery {
  readonly tables: readonly Discovered[];
  /** Pictures, documents and the like. */
  readonly others: readonly Pinned[];
  /** All the files have the same columns, so the folder as a whole is a table too. */
  readonly isUniform: boolean;
}

/** Folders that stand for a region or an account, and so for a column. */
const REGION = /^([a-z]{2}(-[a-z]+)*(-\d)?|\*)$/i;

/** Guesses which tables a bucket or folder holds, from the paths of its files and the columns of a few. */
export async function discoverTables(root: string, context: ReadContext): Promise<Discovery> {
  const { objects, cut } = await walkFolder(root, context.store);
  const marked = await markedTables(root, objects, context);
  const loose = objects.filter(
    ({ path, bytes }) =>
      bytes > 0 && !isHidden(path.slice(root.length)) && !foldersAbove(path).some((folder) => marked.has(folder)),
  );
  const others = loose.filter(({ path }) => !mayHoldRows(path));
  const groups = withRegionsJoined(
    await groupsOf(
      root,
      loose.filter(({ path }) => mayHoldRows(path)),
      context,
    ),
  );
  // One file of each kind is enough to tell whether a path would reach beyond its table.
  const strangers = [...groupBy(others, ({ path }) => path.replace(/[^/.]*(?=[^/]*$)/, '')).values()].map(
    ([first]) => first?.path ?? '',
  );
  const tables = groups.map((group): Discovered => {
    const neighbours = groups.flatMap((other) =>
      other === group ? [] : [other.files[0]?.path ?? '', other.files.at(-1)?.path ?? ''],
    );
    const { format, files, problem } = group;
    const isLarger = files.some(({ path }) => cut.some((folder) => path.startsWith(folder)));
    const foreign = [...neighbours, ...strangers, ...[...marked.keys()].map((folder) => `${folder}part.parquet`)];
    return { paths: pathsOf(root, group, foreign), format, ...sizeOf(files), isLarger, problem };
  });
  return {
    tables: [...marked.values(), ...tables].sort((a, b) => (String(a.paths) < String(b.paths) ? -1 : 1)),
    others,
    isUniform: marked.size + others.length === 0 && groups.every((group) => likeness(group, groups[0] as Group) === 1),
  };
}

/** The tables that a provider knows, by folder. A job's output is left to be found as files that are alike. */
async function markedTables(
  root: string,
  objects: readonly Pinned[],
  context: ReadContext,
): Promise<Map<string, Discovered>> {
  const kinds = new Map<string, TableKind>();
  for (const { path } of objects) {
    const { folder = '', kind } = markerAt(path, root) ?? {};
    if (kind && (kind.log || kind.opensFrom) && !kinds.has(folder) && !isHidden(`${folder.slice(root.length)}x`))
      kinds.set(folder, kind);
  }
  const tables = new Map<string, Discovered>();
  for (const [folder, kind] of [...kinds].sort(([a], [b]) => a.length - b.length)) {
    if (foldersAbove(folder).some((above) => tables.has(above))) continue;
    const inside = objects.filter(({ path }) => path.startsWith(folder));
    const listing: Listing = {
      files: new Map(inside.map((file) => [file.path, file])),
      skipped: new Map(),
      matches: () => false,
    };
    const table = { paths: [folder], format: kind.format ?? kind.title.replace(/^an? | table$/g, '') };
    try {
      if (!kind.load) throw new FanjoinError('job', `${folder} is ${kind.title}, which fanjoin does not read.`);
      const request = { name: 'NAME', spec: { path: [folder] }, wanted: EVERY_ROW, folder, listing };
      const snapshot = await (await kind.load()).pin(request, context);
      if (snapshot) tables.set(folder, { ...table, ...sizeOf(snapshot.files) });
    } catch (error) {
      if (!(error instanceof FanjoinError)) throw error;
      tables.set(folder, { ...table, ...sizeOf(inside), problem: error.message });
    }
  }
  return tables;
}

/** `logs/eu/{day}/` and `logs/us/{day}/` with the same columns are `logs/{region}/{day}/`. */
function withRegionsJoined(groups: readonly Group[]): Group[] {
  const keyOf = (group: Group, index: number): string => {
    const [, above, name = '', dated] = /^((?:[^/{]+\/)*)([^/{=]+)\/(\{.*)$/.exec(group.folder) ?? [];
    const isColumn = dated !== undefined && (above !== '' || REGION.test(name));
    return isColumn ? JSON.stringify([`${above}{region}/${dated}`, group.format, group.columns]) : `[${index}]`;
  };
  const keys = new Map(groups.map((group, index) => [group, keyOf(group, index)]));
  return [...groupBy(groups, (group) => keys.get(group) ?? '')].flatMap(([key, alike]) =>
    alike.length > 1 ? joined(alike, JSON.parse(key)[0]) : alike,
  );
}

/** The plainest paths that reach a group's files and none of the foreign ones. */
function pathsOf(root: string, { folder, names, files, columns }: Group, foreign: readonly string[]): string[] {
  // A column of the path would hide the files' own.
  const named = root + folder.replace(/(?<=\{)\w+/g, (name) => (columns.includes(name) ? `path_${name}` : name));
  const candidates = [
    [named.replace(/(?<=\/)(([^/]+=)?\*\/)+$/, '')],
    [named],
    ...(files.length === 1 ? [files.map(({ path }) => path)] : []),
    [...new Set(names.map((name) => `${named}*${extensionOf(name)}`))],
    names.map((name) => named + name),
  ];
  return candidates.find((path) => !foreign.some((other) => tableReads({ path }, other))) ?? candidates.at(-1) ?? [];
}

function sizeOf(files: readonly Pinned[]): Pick<Discovered, 'files' | 'bytes'> {
  return { files: files.length, bytes: sum(files, ({ bytes }) => bytes) };
}
