import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

function onPath(name: string): string[] {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .filter((path) => existsSync(path));
}

export function findProgram(name: string): string | undefined {
  return onPath(name)[0];
}

/** The first on the PATH in which this code runs, since each tool may have an environment of its own. */
export function findPython(code: string): string | undefined {
  return [...onPath('python'), ...onPath('python3')].find((python) => spawnSync(python, ['-c', code]).status === 0);
}
