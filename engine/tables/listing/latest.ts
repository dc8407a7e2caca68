import type { ObjectInfo } from '../../model/object.ts';
import type { Lister } from './lister.ts';

const EXAMPLES = 3;
/** After this many folders with none of the table's files, any of them will do. */
const MAX_FOLDERS = 40;

/** A few of a table's files, from its last folder by name, which is the likeliest to have today's columns. */
export async function latestObjects(
  root: string,
  isData: (object: ObjectInfo) => boolean,
  lister: Lister,
): Promise<ObjectInfo[]> {
  const folders = [root];
  for (let count = 0; count < MAX_FOLDERS; count++) {
    const folder = folders.pop();
    if (folder === undefined) return [];
    const entries = (await lister.entriesAt(folder)).sort((a, b) => (a.path < b.path ? -1 : 1));
    const objects = entries.filter((entry) => !entry.path.endsWith('/') && isData(entry));
    if (objects.length > 0) return objects.slice(-EXAMPLES);
    for (const { path } of entries) if (path.endsWith('/')) folders.push(path);
  }
  for await (const object of lister.list(root)) if (isData(object)) return [object];
  return [];
}
