import { type Pace, poll } from '../polling.ts';
import { createStore } from '../store/index.ts';
import type { ChangeListener } from './change.ts';

const PACE: Pace = { intervalMs: 500, restFactor: 3 };

/**
 * Listens to a local file or folder, which need not exist, and resolves once it is listening. It compares listings,
 * because file system events miss a folder that is swapped for another, and whatever happens on a network drive.
 */
export async function listenToFolder(path: string, { signal, onChange }: ChangeListener): Promise<void> {
  let known = await versionsAt(path);
  const check = async (): Promise<void> => {
    // A folder that cannot be read counts as gone, which starts a run that says why.
    const found = await versionsAt(path).catch(() => new Map<string, string>());
    for (const [file, version] of found) if (known.get(file) !== version) onChange({ path: file, kind: 'created' });
    for (const file of known.keys()) if (!found.has(file)) onChange({ path: file, kind: 'removed' });
    known = found;
  };
  void poll(check, PACE, signal);
}

async function versionsAt(path: string): Promise<Map<string, string>> {
  const store = createStore();
  const file = await store.head(path);
  const versions = new Map<string, string>();
  for await (const object of file ? [file] : store.list(path)) versions.set(object.path, object.version);
  return versions;
}
