import { distance } from 'fastest-levenshtein';
import { FanjoinError } from '../errors.ts';
import type { TableSpec } from '../model/job.ts';
import { folderOf, joinPath } from '../store/paths.ts';
import type { Store } from '../store/store.ts';
import { show } from '../wording.ts';
import { Template } from './listing/template.ts';
import { markerAt, TABLE_KINDS } from './providers/registry.ts';

const GLOB = /[*?[{]/;
/** A part of a job's output, and how many partition folders deep it lies. */
export const OWN_PART = /\/part-\d{13}-[0-9a-f]{8}-(?:d(\d+)-)?[^/]*$/;

/** The part of each path that comes before any glob. */
export function tableFolders(spec: TableSpec): string[] {
  return spec.path.map(fixedPart);
}

function fixedPart(pattern: string): string {
  return GLOB.test(pattern) ? folderOf(pattern.slice(0, pattern.search(GLOB))) : pattern;
}

/**
 * Whether the table would list an object at this path. It is also asked about samples of an output, whose partitions
 * have no real values, so any value will do in a `key=value` folder that names a column.
 */
export function tableReads(spec: TableSpec, path: string): boolean {
  return readsOf(spec)(path);
}

/** As `tableReads`, for asking about many paths. */
export function readsOf(spec: TableSpec): (path: string) => boolean {
  const all = spec.path.flatMap((pattern) => selections(pattern));
  const lists = ({ root, template }: Selection, path: string): boolean => {
    const relative = path.slice(root.length);
    return path.startsWith(root) && !isHidden(relative) && (!template || template.mayMatch(relative));
  };
  return (path) => spec.path.includes(path) || all.some((selection) => lists(selection, path));
}

/** Whether a change to this object may change the table's rows. One that is said to have a log changes only with that. */
export function changesTable(spec: TableSpec, path: string): boolean {
  const { folder, kind } = markerAt(path) ?? {};
  if (kind?.commit?.test(path) && spec.path.some((pattern) => joinPath(pattern, '') === folder)) return true;
  return !TABLE_KINDS.some(({ format }) => format && format === spec.format) && tableReads(spec, path);
}

export interface Selection {
  readonly root: string;
  /** What paths must match after the root. Without it all do. */
  readonly template?: Template;
}

/** A path as a folder, and then as a glob. */
export function selections(pattern: string): Selection[] {
  const folder = { root: joinPath(pattern, '') };
  const root = fixedPart(pattern);
  return GLOB.test(pattern) ? [folder, { root, template: new Template(pattern.slice(root.length)) }] : [folder];
}

/** Markers, and names that start with `_` or `.`. A `key=value` folder may start with `_`, and one of ours with `.` too. */
export function isHidden(relative: string): boolean {
  const path = OWN_PART.test(relative) ? relative.replace(/(?<=^|\/)\.(?=[^/]*=)/g, '_') : relative;
  return /(^|\/)(\.|_(?![^/]*=[^/]*\/))|(^|\/|_\$folder\$)$/.test(path);
}

/** The error for a path that matches nothing, with what the nearest folder does hold. */
export async function nothingAt(name: string, pattern: string, store: Store): Promise<FanjoinError> {
  let folder = GLOB.test(pattern) ? fixedPart(pattern) : folderOf(pattern.replace(/\/$/, ''));
  let names: string[] = [];
  while (folder.length > 1 && folder !== 's3://') {
    // Listing may be allowed only below the table's own prefix.
    names = await store.children(folder).catch(() => []);
    if (names.length > 0) break;
    folder = folderOf(folder.slice(0, -1));
  }
  const wanted = pattern.slice(folder.length).split('/')[0] ?? '';
  const nearest = names.sort((a, b) => distance(a, wanted) - distance(b, wanted)).slice(0, 8);
  const nearby =
    nearest.length > 0 ? `\n${folder} has ${nearest.map(show).join(', ')}${names.length > 8 ? ' and more' : ''}.` : '';
  return new FanjoinError('job', `Table ${name}: nothing matches ${pattern}.${nearby}`);
}
