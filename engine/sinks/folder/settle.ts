import { basename } from 'node:path/posix';
import pMap from 'p-map';
import type { ObjectInfo } from '../../model/object.ts';
import { isS3, joinPath, type Store } from '../../store/index.ts';
import { attemptOfPart, ownManifest, SUCCESS } from '../../store/manifest.ts';
import { cleanFolder, cleanPaths } from '../../store/temporary-files.ts';
import { rounds } from '../rounds.ts';
import { ATTEMPTS, listAttempts, markerPath } from './attempts.ts';

/** For more sub-folders than this, one listing of the whole output is cheaper. */
const MOST_FOLDERS_LISTED = 16;

/** Some sub-folders of an output, or all of it. */
export type Extent = readonly string[] | 'all';

/**
 * The output's own parts by their names, which no two share. Their paths would not do: where file names ignore case, a
 * part may be listed under another spelling of its folder.
 */
export async function listParts(folder: string, extent: Extent, store: Store): Promise<Map<string, ObjectInfo>> {
  const root = joinPath(folder, '');
  const parts = new Map<string, ObjectInfo>();
  const list = async (below: string): Promise<void> => {
    for await (const object of store.list(root + below)) {
      if (attemptOfPart(object.path.slice(root.length))) parts.set(basename(object.path), object);
    }
  };
  await pMap(extent === 'all' || extent.length > MOST_FOLDERS_LISTED ? [''] : extent, list);
  return parts;
}

/**
 * Deletes the parts in the extent that no manifest will name again, and then the markers of the `finished` attempts,
 * which must have left nothing outside it. The order of the three reads is what makes a deletion safe.
 */
export async function settle(folder: string, extent: Extent, finished: readonly string[], store: Store): Promise<void> {
  const root = joinPath(folder, '');
  const parts = await listParts(folder, extent, store);
  const attempts = await listAttempts(folder, store);
  const { manifest } = await ownManifest(store, folder);

  const open = new Set(attempts.map(({ id }) => id));
  for (const id of [...finished, ...(manifest?.closed ?? [])]) open.delete(id);
  for (const { path } of manifest?.files ?? []) parts.delete(path.slice(path.lastIndexOf('/') + 1));
  const unnamed = [...parts.values()].map(({ path }) => path);
  await store.delete(unnamed.filter((path) => !open.has(attemptOfPart(path.slice(root.length)) ?? '')));
  await store.delete(finished.map((id) => markerPath(folder, id)));

  if (!isS3(folder)) {
    if (extent === 'all') cleanFolder(folder);
    cleanPaths(folder, extent === 'all' ? [ATTEMPTS] : [ATTEMPTS, ...extent]);
  }
  await markSuccess(folder, manifest !== undefined, store);
}

/** `_SUCCESS` is there exactly when no attempt is. It looks again after each change, so the last to act is right. */
async function markSuccess(folder: string, hasResult: boolean, store: Store): Promise<void> {
  const path = joinPath(folder, SUCCESS);
  for (const _ of rounds(folder)) {
    const isMarked = (await store.head(path)) !== undefined;
    const isBusy = (await listAttempts(folder, store)).length > 0;
    if (isBusy && isMarked) await store.delete([path]);
    else if (!isBusy && !isMarked && hasResult) await store.write(path, '', { durable: true });
    else return;
  }
}
