import { dirname } from 'node:path/posix';
import { FanjoinError } from '../errors.ts';
import { convert } from '../formats/values/convert.ts';
import { parseType } from '../formats/values/rule.ts';
import { isText } from '../store/native-paths.ts';
import { pairOf } from '../store/partition-folders.ts';
import { aOrAn, show } from '../wording.ts';
import type { DataFile, Partition } from './providers/provider.ts';
import type { ColumnProfile } from './table.ts';

/**
 * The `key=value` folders of a path: those below the table's root, and those that the root ends with. Whatever lies
 * above is the user's own affair.
 */
export function folderValues(path: string, root: string): Partition | undefined {
  if (!path.includes('=')) return undefined;
  const folders = path.split('/').slice(0, -1);
  let first = root.split('/').length - 1;
  while ((folders[first - 1]?.indexOf('=') ?? 0) > 0) first--;
  const pairs = folders.slice(first).flatMap((folder) => {
    const pair = pairOf(folder);
    if (!pair) return [];
    if (!isText(folder)) {
      throw new FanjoinError('data', `${path}: the name of the folder ${show(folder)} is not UTF-8. Rename it.`);
    }
    return [pair];
  });
  return Object.fromEntries(pairs);
}

export interface FolderColumn {
  readonly name: string;
  /** Each value, with a file that has it. */
  readonly values: Map<string, string>;
}

/** The partition columns of some files, by lower-case name. */
export function folderColumns(files: readonly DataFile[]): Map<string, FolderColumn> {
  const columns = new Map<string, FolderColumn>();
  for (const { path, partition = {} } of files) {
    for (const [name, value] of Object.entries(partition)) {
      const column = columns.get(name.toLowerCase()) ?? { name, values: new Map() };
      columns.set(name.toLowerCase(), column);
      if (value !== null) column.values.set(value, path);
    }
  }
  return columns;
}

/** An integer, a date or a boolean if each value is written just so, or else text. */
export function folderType(values: readonly string[]): string {
  const fits = (type: string): boolean => {
    const rule = parseType(type);
    return values.every((value) => value !== '-0' && !value.endsWith('infinity') && convert(rule, value, {}) === value);
  };
  return (values.length > 0 && ['BIGINT', 'DATE', 'BOOLEAN'].find(fits)) || 'VARCHAR';
}

/** Refuses a folder whose value its column's declared type cannot hold. */
export function checkFolders({ name, rule }: ColumnProfile, { values }: FolderColumn, table: string): void {
  for (const [value, path] of values) {
    if (convert(rule, value, {}) !== undefined) continue;
    throw new FanjoinError(
      'data',
      `${dirname(path)}, column ${name}: ${show(value)} is not ${aOrAn(rule.type)}.\nChange tables.${table}.types.`,
    );
  }
}
