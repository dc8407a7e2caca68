import { basename, dirname, join } from 'node:path';
import { realPathOf } from '../store/local-files.ts';
import { isS3 } from '../store/paths.ts';
import type { DataFile } from './providers/provider.ts';

/**
 * Leaves out the paths that reach another of the files by a symbolic link, such as `latest/` beside `2024/`. Hard links
 * and links into a store of contents, as git-annex makes, are different files that happen to be equal.
 */
export function withoutLinks(all: readonly DataFile[]): { files: readonly DataFile[]; links: string[] } {
  const counts = new Map<string, number>();
  for (const { path, version } of all) if (version && !isS3(path)) counts.set(version, (counts.get(version) ?? 0) + 1);
  const twins = all
    .filter(({ version }) => (counts.get(version) ?? 0) > 1)
    .map(({ path }) => ({ path, entry: join(realPathOf(dirname(path)), basename(path)), target: realPathOf(path) }))
    .sort((a, b) => sharedEnd(a.path, a.entry) - sharedEnd(b.path, b.entry) || (a.path < b.path ? 1 : -1));
  // Of the ways to one entry of a folder, the most direct comes last and stays.
  const ways = new Map(twins.map(({ path, entry }) => [entry, path]));
  const links = new Set(
    twins
      .filter(({ path, entry, target }) => ways.get(entry) !== path || (target !== entry && ways.has(target)))
      .map(({ path }) => path),
  );
  return { files: all.filter(({ path }) => !links.has(path)), links: [...links] };
}

/** How many characters two paths end with alike. */
function sharedEnd(first: string, second: string): number {
  let count = 0;
  while (count < first.length && first.at(-1 - count) === second.at(-1 - count)) count++;
  return count;
}
