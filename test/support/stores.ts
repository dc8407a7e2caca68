import { createStore } from '../../engine/store/index.ts';

/** The relative paths of everything in a local or S3 folder, sorted. */
export async function listed(folder, store = createStore()) {
  const names = [];
  for await (const { path } of store.list(folder)) names.push(path.slice(folder.replace(/\/$/, '').length + 1));
  return names.sort();
}
