import { resolve, sep } from 'node:path';
import { FanjoinError } from '../errors.ts';
import type { Usage } from '../model/object.ts';
import { FolderStore } from './folder-store.ts';
import { isS3 } from './paths.ts';
import type { Store } from './store.ts';

export * from './json.ts';
export * from './paths.ts';
export * from './store.ts';

let onlyLocalFolder: string | undefined;

/** From now on this process's stores reach no local path outside this folder, whatever a catalog or a log may name. */
export function confineLocalPaths(folder: string): void {
  onlyLocalFolder = folder;
}

function refuseIfOutside(path: string): void {
  if (onlyLocalFolder === undefined || resolve(path).startsWith(onlyLocalFolder + sep)) return;
  throw new FanjoinError('job', `${path} is a local path. On a stack every path starts with s3://.`);
}

/** One store for every path, with fresh usage counts. The S3 client is loaded when a path first needs it. */
export function createStore(): Store {
  const usage: Usage = { get: 0, put: 0, list: 0, bytesRead: 0 };
  let s3: Promise<Store> | undefined;
  const storeOf = (path: string): Store | Promise<Store> => {
    if (!isS3(path)) {
      refuseIfOutside(path);
      return folder;
    }
    s3 ??= import('./s3/s3-store.ts').then(({ createS3Store }) => createS3Store(store));
    return s3;
  };
  const store: Store = {
    usage,
    async *list(path, options) {
      yield* (await storeOf(path)).list(path, options);
    },
    async *read(path, options) {
      yield* (await storeOf(path)).read(path, options);
    },
    children: async (path) => (await storeOf(path)).children(path),
    head: async (path) => (await storeOf(path)).head(path),
    get: async (path) => (await storeOf(path)).get(path),
    write: async (path, body, options) => (await storeOf(path)).write(path, body, options),
    async delete(paths) {
      for (const group of [paths.filter(isS3), paths.filter((path) => !isS3(path))]) {
        if (group[0] !== undefined) await (await storeOf(group[0])).delete(group);
      }
    },
  };
  const folder = new FolderStore(store);
  return store;
}
