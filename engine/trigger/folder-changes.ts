import { setTimeout as sleep } from 'node:timers/promises';
import { createStore } from '../store/index.ts';
import type { ChangeListener } from './change.ts';

const INTERVAL_MS = 500;
/** Listing takes at most a quarter of the time, however many files there are. */
const REST_FACTOR = 3;

/**
 * Listens to a local file or folder, which need not exist, and resolves once it is listening. It compares listings,
 * because file system events miss a folder that is swapped for another, and whatever happens on a network drive.
 */
export async function listenToFolder(path: string, { signal, onChange }: ChangeListener): Promise<void> {
  let known = await versionsAt(path);
  const keepLooking = async (): Promise<void> => {
    for (let rest = INTERVAL_MS; ; ) {
      await sleep(rest, undefined, { signal });
      const startedAt = performance.now();
      // A folder that cannot be read counts as gone, which starts a run that says why.
      const found = await versionsAt(path).catch(() => new Map<string, string>());
      for (const [file, version] of found) if (known.get(file) !== version) onChange({ path: file, kind: 'created' });
      for (const file of known.keys()) if (!found.has(file)) onChange({ path: file, kind: 'removed' });
      known = found;
      rest = Math.max(INTERVAL_MS, REST_FACTOR * (performance.now() - startedAt));
    }
  };
  keepLooking().catch((error) => {
    if (!signal.aborted) throw error;
  });
}

async function versionsAt(path: string): Promise<Map<string, string>> {
  const store = createStore();
  const file = await store.head(path);
  const versions = new Map<string, string>();
  for await (const object of file ? [file] : store.list(path)) versions.set(object.path, object.version);
  return versions;
}
