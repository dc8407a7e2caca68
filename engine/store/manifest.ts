import { FanjoinError } from '../errors.ts';
import type { Column } from '../model/column.ts';
import type { OutputFormat } from '../model/job.ts';
import { joinPath } from './paths.ts';
import type { Store } from './store.ts';

export const MANIFEST = '_manifest.json';
export const SUCCESS = '_SUCCESS';
export const FORMAT_VERSION = 1;

/** One whole result in an output folder. Users keep these, so every later release must read this form. */
export interface Manifest {
  readonly formatVersion: number;
  /** Thirteen digits of milliseconds, a dash and eight hex digits. As text, a later run's sorts higher. The latest here. */
  readonly stamp: string;
  readonly format: OutputFormat;
  /** Every column in the query's order and with the query's type, those in `partitionBy` included. */
  readonly columns: readonly Column[];
  /** Columns that are in the folder names and not in the files. An empty result is one file with every column. */
  readonly partitionBy: readonly string[];
  /** In row order. Paths are relative to the folder. */
  readonly files: readonly { readonly path: string; readonly rows: number; readonly bytes: number }[];

  // Only writers need the rest, and 0.1.0 wrote none of it.
  /** By folder. */
  readonly partitions?: Readonly<Record<string, PartitionRecord>>;
  readonly cleared?: readonly Clearing[];
  /** Attempts at publishing that can no longer commit, for as long as they have markers. */
  readonly closed?: readonly string[];
  /** Until this time an abandoned attempt may still place parts, so every run looks for them in the whole folder. */
  readonly sweepUntil?: number;
}

/** The run that last wrote a partition. */
export interface PartitionRecord {
  readonly stamp: string;
  /** The same for all the runs of one `--each`. */
  readonly backfill?: string;
  /** A hash of its params, if it had any. */
  readonly params?: string;
  /** The same whenever a run gives the same rows. */
  readonly fingerprint?: string;
}

/** A run that also replaced partitions for which it had no rows, so that no older run may write them. */
export interface Clearing extends Pick<PartitionRecord, 'stamp' | 'params' | 'backfill'> {
  /** SQL over the partition columns. Without it, the run replaced everything. */
  readonly where?: string;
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
export function partPath(attempt: string, folder: string, number: string, format: OutputFormat): string {
  const depth = folder.split('/').length - 1;
  return `${folder}part-${attempt}-${depth > 0 ? `d${depth}-` : ''}${number.padStart(5, '0')}.${format}`;
}

/** The attempt in a relative path that `partPath` made. Any other file is not this output's, and is never deleted. */
export function attemptOfPart(path: string): string | undefined {
  const [, folder = '', attempt, depth = '0'] =
    /^((?:[^/]+=[^/]*\/)*)part-(\d{13}-[0-9a-f]{8})-(?:d(\d+)-)?\d{5,}\.(?:csv|tsv|jsonl?|parquet)$/.exec(path) ?? [];
  return folder.split('/').length - 1 === Number(depth) ? attempt : undefined;
}

/** The manifest of a folder that is about to be written. */
export async function ownManifest(
  store: Store,
  folder: string,
): Promise<{ manifest?: Manifest; version: string | null }> {
  const found = await readManifest(store, folder);
  if (!found) return { version: null };
  if (!found.manifest) throw notOurs(folder, MANIFEST);
  return { manifest: found.manifest, version: found.version };
}

export function notOurs(folder: string, name: string): FanjoinError {
  const ifIceberg = /^(meta)?data\//.test(name) ? 'If it is an Iceberg table, set output.format: iceberg. ' : '';
  const advice = `${ifIceberg}Choose a new or empty folder, or empty this one yourself.`;
  return new FanjoinError('job', `output ${folder} holds files that are not its own, such as ${name}. ${advice}`);
}
