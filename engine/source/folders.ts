const NULL_FOLDER = '__HIVE_DEFAULT_PARTITION__';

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
    const [name, value] = [decode(folder.slice(0, at)), folder.slice(at + 1)];
    values.set(name.toLowerCase(), { name, value: value === NULL_FOLDER ? null : decode(value) });
  }
  return values;
}

function decode(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (escapes) => Buffer.from(escapes.replaceAll('%', ''), 'hex').toString());
}
