import pMap from 'p-map';
import type { ObjectInfo } from '../../model/object.ts';
import type { Store } from '../../store/store.ts';
import { LISTS_AT_ONCE } from '../listing/lister.ts';
import { folderPattern } from './patterns.ts';

const MAX_OBJECTS_IN_FOLDER = 20_000;
const MAX_OBJECTS = 500_000;

export interface Walked {
  readonly objects: readonly ObjectInfo[];
  /** The folders that hold more objects than were listed. */
  readonly cut: readonly string[];
}

/** The objects below a folder. Of a large one it takes some from each named sub-folder, so that no table hides the next. */
export async function walkFolder(root: string, store: Store): Promise<Walked> {
  const objects: ObjectInfo[] = [];
  const cut: string[] = [];
  const someOf = async (folder: string, shallow: boolean): Promise<ObjectInfo[]> => {
    const some: ObjectInfo[] = [];
    for await (const object of store.list(folder, { shallow })) if (some.push(object) > MAX_OBJECTS_IN_FOLDER) break;
    return some;
  };
  const visit = async (folder: string): Promise<string[]> => {
    const some = objects.length < MAX_OBJECTS ? await someOf(folder, false) : undefined;
    const isWhole = some !== undefined && some.length <= MAX_OBJECTS_IN_FOLDER;
    const entries = isWhole || !some ? [] : await someOf(folder, true);
    const children = entries.map(({ path }) => path).filter((path) => path.endsWith('/'));
    const isNamed = (child: string): boolean =>
      folderPattern(child.slice(folder.length)) === child.slice(folder.length);
    const divides = children.length > 0 && entries.length <= MAX_OBJECTS_IN_FOLDER && children.some(isNamed);
    for (const object of (divides ? entries : some) ?? []) if (!object.path.endsWith('/')) objects.push(object);
    if (!isWhole && !divides) cut.push(folder);
    return divides ? children : [];
  };
  for (let level = [root]; level.length > 0; )
    level = (await pMap(level, visit, { concurrency: LISTS_AT_ONCE })).flat();
  return { objects: objects.sort((a, b) => (a.path < b.path ? -1 : 1)), cut };
}
