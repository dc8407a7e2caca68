import { FanjoinError } from '../errors.ts';
import { convert } from '../formats/values/convert.ts';
import { parseType } from '../formats/values/rule.ts';
import { NULL_FOLDER } from '../store/manifest.ts';
import { aOrAn, show } from '../wording.ts';
import type { ColumnSet } from './columns.ts';
import type { Listing } from './listing.ts';
import type { ColumnProfile } from './table.ts';

/**
 * The `key=value` folders of a path, by lower-case key: those below the table's root, and those that the root ends with.
 * Whatever lies above is the user's own affair.
 */
export function folderValues(
  path: string,
  roots: readonly string[],
): Map<string, { name: string; value: string | null }> {
  const values = new Map<string, { name: string; value: string | null }>();
  if (!path.includes('=')) return values;
  const folders = path.split('/').slice(0, -1);
  const root = roots.find((folder) => path.startsWith(folder));
  let first = root === undefined ? folders.length : root.split('/').length - 1;
  while ((folders[first - 1]?.indexOf('=') ?? 0) > 0) first--;
  for (const folder of folders.slice(first)) {
    const at = folder.indexOf('=');
    if (at <= 0) continue;
    const name = decode(folder.slice(0, at));
    const value = folder.slice(at + 1);
    values.set(name.toLowerCase(), { name, value: value === NULL_FOLDER ? null : decode(value) });
  }
  return values;
}

function decode(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (escapes) => Buffer.from(escapes.replaceAll('%', ''), 'hex').toString());
}

/** Adds a field for each `key=value` folder, and returns each one's values with a path that has them. */
export function addFolders(fields: ColumnSet, { objects, roots }: Listing): Map<string, Map<string, string>> {
  const folders = new Map<string, Map<string, string>>();
  let previous = '';
  for (const { path } of objects) {
    const folder = path.slice(0, path.lastIndexOf('/'));
    if (folder === previous) continue;
    previous = folder;
    for (const [key, { name, value }] of folderValues(path, roots)) {
      if (fields.addFolder(name) && value !== null)
        folders.set(key, (folders.get(key) ?? new Map()).set(value, folder));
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
