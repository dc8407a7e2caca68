import { dirname } from 'node:path/posix';
import { FanjoinError } from '../errors.ts';
import { convert } from '../formats/values/convert.ts';
import { parseType } from '../formats/values/rule.ts';
import { NULL_FOLDER } from '../store/manifest.ts';
import { aOrAn, show } from '../wording.ts';
import type { ColumnSet } from './columns.ts';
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
    const [, name, value = ''] = /^([^=]+)=(.*)/s.exec(folder) ?? [];
    return name ? [[decode(name), value === NULL_FOLDER ? null : decode(value)]] : [];
  });
  return Object.fromEntries(pairs);
}

function decode(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (escapes) => Buffer.from(escapes.replaceAll('%', ''), 'hex').toString());
}

/** Adds a column for each partition key, and returns each one's values with a folder that has them. */
export function addFolders(columns: ColumnSet, files: readonly DataFile[]): Map<string, Map<string, string>> {
  const folders = new Map<string, Map<string, string>>();
  for (const { path, partition = {} } of files) {
    for (const [name, value] of Object.entries(partition)) {
      const key = columns.addFolder(name)?.key;
      if (key && value !== null) folders.set(key, (folders.get(key) ?? new Map()).set(value, dirname(path)));
    }
  }
  return folders;
}

/** A folder's values are all known, so its type is final: an integer or a date if each is written just so, or else text. */
export function typeFolder(
  field: ColumnProfile,
  values: ReadonlyMap<string, string> = new Map(),
  table: string,
): ColumnProfile {
  if (field.declared === undefined) {
    const fits = (type: string): boolean =>
      [...values.keys()].every(
        (value) => value !== '-0' && !value.endsWith('infinity') && convert(parseType(type), value, {}) === value,
      );
    return {
      ...field,
      distinct: values.size,
      rule: parseType((values.size > 0 && ['BIGINT', 'DATE', 'BOOLEAN'].find(fits)) || 'VARCHAR'),
    };
  }
  for (const [value, folder] of values) {
    if (convert(field.rule, value, {}) !== undefined) continue;
    throw new FanjoinError(
      'data',
      `${folder}, column ${field.name}: ${show(value)} is not ${aOrAn(field.rule.type)}.\nChange tables.${table}.types.`,
    );
  }
  return field;
}
