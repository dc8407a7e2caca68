import { mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isRunning } from '../store/temporary-files.ts';

const PREFIX = 'fanjoin-scratch-';

let root: string | undefined;

export function scratchPrefix(pid: number): string {
  return `${PREFIX}${pid}-`;
}

/** This process's private folder for temporary files, removed when it exits. */
export function scratchRoot(): string {
  if (root === undefined) {
    removeAbandonedScratch();
    root = realpathSync(mkdtempSync(join(tmpdir(), scratchPrefix(process.pid))));
    process.once('exit', removeScratch);
  }
  return root;
}

export function removeScratch(): void {
  if (root !== undefined) rmSync(root, { recursive: true, force: true, maxRetries: 3 });
}

/** Clears up after killed processes. On Lambda the killed one may have had this process's id. */
export function removeAbandonedScratch(): void {
  for (const name of readdirSync(tmpdir())) {
    if (!name.startsWith(PREFIX)) continue;
    const owner = Number.parseInt(name.slice(PREFIX.length), 10);
    if (owner === process.pid ? root !== undefined : isRunning(owner)) continue;
    try {
      rmSync(join(tmpdir(), name), { recursive: true, force: true });
    } catch {
      // It is another user's.
    }
  }
}
