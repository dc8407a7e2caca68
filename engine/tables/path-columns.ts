import { unifyTypes } from '../formats/values/unify.ts';
import type { Column } from '../model/column.ts';
import type { TableSpec } from '../model/job.ts';
import { type FolderColumn, folderType } from './folders.ts';
import type { Found } from './pin.ts';
import type { Table } from './table.ts';

/** In SQL these read the clock, unless a column has the name. */
const CLOCK_WORD = /^(current_date|(current_|local)time(stamp)?)$/i;

export interface PathColumn extends Column {
  /** Every one of the table's paths names it. */
  readonly onlyInPath?: boolean;
}

/** The columns that the paths name, and then those of `key=value` folders, by lower-case name. */
export function columnsInPaths(
  { path }: TableSpec,
  { pathColumns = [], narrowedBy = [] }: Found,
  folders: ReadonlyMap<string, FolderColumn>,
): Map<string, PathColumn> {
  const columns = new Map<string, PathColumn>();
  const typesOf = (name: string, some: readonly Column[]): string[] =>
    some.flatMap((column) => (column.name.toLowerCase() === name.toLowerCase() ? column.type : []));
  for (const { name } of pathColumns) {
    const types = typesOf(name, pathColumns);
    columns.set(name.toLowerCase(), { name, type: types.reduce(unifyTypes), onlyInPath: types.length === path.length });
  }
  for (const [key, { name, values }] of folders) {
    // The values of the folders that were passed over count too.
    const type = typesOf(name, narrowedBy).includes('VARCHAR') ? 'VARCHAR' : folderType([...values.keys()]);
    if (!columns.has(key)) columns.set(key, { name, type });
  }
  return columns;
}

/** Whether a condition means something else than it was taken to, before the table's columns were known. */
export function wasMisjudged({ profiles }: Table, { narrowedBy = [] }: Found): boolean {
  const named = new Map(profiles.map((profile) => [profile.name.toLowerCase(), profile]));
  const differs = ({ name, type }: Column): boolean => {
    const profile = named.get(name.toLowerCase());
    return !profile?.inPath || (profile.declared === undefined && profile.folderType !== type);
  };
  return narrowedBy.some(differs) || profiles.some(({ name }) => CLOCK_WORD.test(name));
}
