import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { watch } from 'chokidar';
import { FanjoinError, messageOf } from '../errors.ts';
import { joinPath } from '../store/paths.ts';
import type { ChangeListener } from './change.ts';

/** chokidar drops a file's changes for 50 ms after each one that it reports, so a change is told only after that. */
const QUIET_MS = 100;

/** Listens to a local file or folder, which need not exist and may be replaced. It resolves once it is listening. */
export async function listenToFolder(path: string, { signal, onChange, onGap }: ChangeListener): Promise<void> {
  const target = resolve(path);
  let root = dirname(target);
  while (!existsSync(root)) root = dirname(root);
  const within = (inner: string, outer: string): boolean => joinPath(inner, '').startsWith(joinPath(outer, ''));
  const watcher = watch(root, {
    ignoreInitial: true,
    atomic: false,
    ignored: (other) => !within(other, target) && !within(target, other),
  });
  signal.addEventListener('abort', () => void watcher.close());
  for (const [event, kind] of [
    ['add', 'created'],
    ['change', 'created'],
    ['unlink', 'removed'],
  ] as const) {
    watcher.on(event, (changed) => void setTimeout(() => onChange({ path: changed, kind }), QUIET_MS));
  }
  await once(watcher, 'ready', { signal }).catch((error) => {
    throw new FanjoinError('run', `Cannot watch ${path}: ${messageOf(error)}`);
  });
  watcher.on('error', onGap);
}
