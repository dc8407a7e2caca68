import { FanjoinError } from '../errors.ts';
import type { Column } from '../model/column.ts';
import type { OutputFormat } from '../model/job.ts';
import { joinPath } from './paths.ts';
import type { Store } from './store.ts';

export const MANIFEST = '_manifest.json';
export const SUCCESS = '_SUCCESS';
/** The value in the name of a `key=value` folder whose rows have NULL there. */
export const NULL_FOLDER = '__HIVE_DEFAULT_PARTITION__';
export const FORMAT_VERSION = 1;

/** One whole result in an output folder. Users keep these, so every later release must read this form. */
export interface Manifest {
  readonly formatVersion: number;
  /** Thirteen digits of milliseconds, a dash and eight hex digits. As text, a later run's sorts higher. */
  readonly stamp: string;
  /** A hash of the run's params, if it had any. */
  readonly params?: string;
  readonly format: OutputFormat;
  /** Every column in the query's order and with the query's type, those in `partitionBy` included. */
  readonly columns: readonly Column[];
  /** Columns that are in the folder names and not in the files. An empty result is one file with every column. */
  readonly partitionBy: readonly string[];
  /** In row order. Paths are relative to the folder. */
  readonly files: readonly { readonly path: string; readonly rows: number; readonly bytes: number }[];
}

/** A folder's manifest. `manifest` is undefined if another program wrote the file, and so is all if there is none. */
export async function readManifest(
  store: Store,
  folder: string,
): Promise<{ manifest: Manifest | undefined; version: string } | undefined> {
  const path = joinPath(folder, MANIFEST);
  const object = await store.get(path);
  if (!object) return undefined;
  const manifest = parse(object.body.toString());
  if (manifest && manifest.formatVersion > FORMAT_VERSION) {
    throw new FanjoinError('job', `${path} was written by a later release of fanjoin. Upgrade to use this folder.`);
  }
  return { manifest, version: object.version };
}

function parse(text: string): Manifest | undefined {
  try {
    const value = JSON.parse(text) as Manifest;
    return typeof value.formatVersion === 'number' && /^\d{13}-[0-9a-f]{8}$/.test(value.stamp) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** A part's path in its output. The name says how deep it lies, so that outputs inside one another stay apart. */
export function partPath(stamp: string, folder: string, index: number, format: OutputFormat): string {
  const depth = folder.split('/').length - 1;
  return `${folder}part-${stamp}-${depth > 0 ? `d${depth}-` : ''}${String(index).padStart(5, '0')}.${format}`;
}

/** The stamp in a relative path that `partPath` made. Any other file is not this output's, and is never deleted. */
export function stampOfPart(path: string): string | undefined {
  const [, folder = '', stamp, depth = '0'] =
    /^((?:[^/]+=[^/]*\/)*)part-(\d{13}-[0-9a-f]{8})-(?:d(\d+)-)?\d{5,}\.(?:csv|tsv|jsonl?|parquet)$/.exec(path) ?? [];
  return folder.split('/').length - 1 === Number(depth) ? stamp : undefined;
}

/** The manifest of a folder that is about to be written. */
export async function ownManifest(
  store: Store,
  folder: string,
): Promise<{ manifest?: Manifest; stamp: string; version: string | null }> {
  const found = await readManifest(store, folder);
  if (!found) return { stamp: '', version: null };
  if (!found.manifest) throw notOurs(folder, MANIFEST);
  return { manifest: found.manifest, stamp: found.manifest.stamp, version: found.version };
}

export function notOurs(folder: string, name: string): FanjoinError {
  const advice = 'Choose a new or empty folder, or empty this one yourself.';
  return new FanjoinError('job', `output ${folder} holds files that are not its own, such as ${name}. ${advice}`);
}
