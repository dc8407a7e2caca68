import { FanjoinError } from '../../errors.ts';
import { formatNamedBy } from '../../formats/detect.ts';
import { AmbiguousHeader, type ReadContext } from '../../formats/format.ts';
import { groupBy } from '../../lists.ts';
import type { TableSpec } from '../../model/job.ts';
import type { Pinned } from '../../model/object.ts';
import { COMPRESSED } from '../../model/scan.ts';
import { folderOf } from '../../store/paths.ts';
import { describeSnapshot } from '../describe.ts';
import { extensionOf, folderPattern, namePattern } from './patterns.ts';

/** Loose files whose paths are alike, and what the last of them holds. */
export interface Group {
  /** A pattern, from the root. */
  readonly folder: string;
  /** Patterns too. */
  readonly names: readonly string[];
  readonly files: readonly Pinned[];
  readonly format: string;
  /** In lower case. */
  readonly columns: readonly string[];
  /** Why a job would stop. */
  readonly problem?: string;
}

/** A folder with more kinds of name than this is taken to have one table of each extension. */
const MAX_NAMES = 40;
const MAX_SAMPLES = 300;
/** Besides the formats' own. ORC is there to be refused by name. */
const DATA_EXTENSIONS = ['', 'txt', 'log', 'dat', 'psv', 'tab', 'orc'];

export function mayHoldRows(path: string): boolean {
  const name = path.slice(folderOf(path).length);
  if (/^(licen[cs]e|readme|notice|ELB\w+TestFile)\b/i.test(name)) return false;
  const extension = ownExtension(extensionOf(name));
  return DATA_EXTENSIONS.includes(extension) || formatNamedBy(extension) !== undefined;
}

/** Sorts files by their paths' patterns, and joins the groups of one folder that have mostly the same columns. */
export async function groupsOf(root: string, files: readonly Pinned[], context: ReadContext): Promise<Group[]> {
  const nameOf = ({ path }: Pinned): string => path.slice(folderOf(path).length);
  const groups: Group[] = [];
  let samples = 0;
  for (const [folder, inFolder] of groupBy(files, ({ path }) => folderPattern(folderOf(path).slice(root.length)))) {
    const byName = groupBy(inFolder, (file) => namePattern(nameOf(file)));
    const families = byName.size > MAX_NAMES ? groupBy(inFolder, (file) => `*${extensionOf(nameOf(file))}`) : byName;
    const first = groups.length;
    for (const [name, own] of families) {
      const format = ownExtension(extensionOf(name));
      const content = samples++ < MAX_SAMPLES ? await contentOf(own.slice(-1), context) : {};
      const group = { folder, names: [name], files: own, format, columns: [], ...content };
      const at = groups.findIndex((other, index) => index >= first && likeness(other, group) > 0.5);
      if (at < 0) groups.push(group);
      else groups[at] = joined([groups[at] as Group, group], folder);
    }
  }
  return groups;
}

/** The share of their columns that two groups have in common. */
export function likeness(a: Group, b: Group): number {
  if (a.format !== b.format) return 0;
  const all = new Set([...a.columns, ...b.columns]).size;
  return all === 0 ? 1 : (a.columns.length + b.columns.length - all) / all;
}

export function joined(groups: readonly Group[], folder: string): Group {
  const names = [...new Set(groups.flatMap((group) => group.names))];
  return { ...(groups[0] as Group), folder, names, files: groups.flatMap(({ files }) => files) };
}

async function contentOf(
  files: readonly Pinned[],
  context: ReadContext,
  keys?: Partial<TableSpec>,
): Promise<Partial<Group>> {
  try {
    const spec = { path: files.map(({ path }) => path), ...keys };
    const { settings, columns } = await describeSnapshot('NAME', spec, { snapshot: { files }, skipped: [] }, context);
    return { format: settings.format, columns: columns.map(({ name }) => name.toLowerCase()) };
  } catch (error) {
    if (!(error instanceof FanjoinError)) throw error;
    const headerless =
      error instanceof AmbiguousHeader && !keys ? await contentOf(files, context, { header: false }) : {};
    return { ...headerless, problem: error.message };
  }
}

function ownExtension(extension: string): string {
  return extension.replace(COMPRESSED, '').slice(1).toLowerCase();
}
