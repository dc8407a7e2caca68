import { folderValues } from '../folders.ts';

/** What the name of one folder says, if it has the form `key=value`. */
export function pairOf(name: string): [string, string | null] | undefined {
  return Object.entries(folderValues(`/${name}/`, '/') ?? {})[0];
}
