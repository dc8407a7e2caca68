import { randomUUID } from 'node:crypto';
import { readdirSync, rmdirSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { digest } from '../digest.ts';
import { codeOf, ifPresent } from './local-files.ts';

const PREFIX = '.fanjoin-';
const THIS_HOST = `${PREFIX}${digest(hostname()).slice(0, 8)}-`;

const inUse = new Set<string>();
process.once('exit', () => inUse.forEach(discard));

function discard(path: string): void {
  inUse.delete(path);
  ifPresent('delete', path, () => rmSync(path, { force: true }));
}

/** A hidden name on the same file system as `path`. It says whose it is, in case that process is killed. */
export function temporaryBeside(path: string): { readonly path: string } & Disposable {
  const temporary = join(dirname(path), `${THIS_HOST}${process.pid}-${randomUUID()}`);
  inUse.add(temporary);
  return { path: temporary, [Symbol.dispose]: () => discard(temporary) };
}

export function lockBeside(path: string): string {
  return join(dirname(path), `${PREFIX}lock-${digest(basename(path))}`);
}

export function isTemporary(name: string): boolean {
  return name.startsWith(PREFIX);
}

/** Removes what killed processes of this machine left directly in a folder. */
export function removeAbandonedFiles(folder: string): void {
  for (const name of ifPresent('list', folder, () => readdirSync(folder)) ?? []) {
    if (!name.startsWith(THIS_HOST) || isRunning(Number.parseInt(name.slice(THIS_HOST.length), 10))) continue;
    discard(join(folder, name));
  }
}

/** As `removeAbandonedFiles`, down through `column=value` folders, which go too once they are empty. */
export function cleanFolder(folder: string): void {
  removeAbandonedFiles(folder);
  for (const entry of ifPresent('list', folder, () => readdirSync(folder, { withFileTypes: true })) ?? []) {
    if (!entry.isDirectory() || !entry.name.includes('=')) continue;
    cleanFolder(join(folder, entry.name));
    removeIfEmpty(join(folder, entry.name));
  }
}

/** As `cleanFolder`, for just these sub-folders and those that hold them. */
export function cleanPaths(folder: string, subfolders: readonly string[]): void {
  for (const subfolder of subfolders) {
    removeAbandonedFiles(join(folder, subfolder));
    for (let path = subfolder; path !== '.' && path !== ''; path = dirname(path)) removeIfEmpty(join(folder, path));
  }
}

function removeIfEmpty(folder: string): void {
  try {
    rmdirSync(folder);
  } catch {
    // It is in use.
  }
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}
