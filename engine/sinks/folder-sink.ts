import pMap from 'p-map';
import { digest } from '../digest.ts';
import { FanjoinError } from '../errors.ts';
import type { OutputSpec } from '../model/job.ts';
import type { PartLayout } from '../model/task.ts';
import { isS3, joinPath, MissingObject, type Store } from '../store/index.ts';
import { statOf } from '../store/local-files.ts';
import {
  FORMAT_VERSION,
  MANIFEST,
  type Manifest,
  notOurs,
  ownManifest,
  partPath,
  SUCCESS,
  stampOfPart,
} from '../store/manifest.ts';
import { tidyFolder } from '../store/temporary-files.ts';
import { uniqueNames } from './encoding.ts';
import { partitionColumns } from './layout.ts';
import { emptyPart, type Part } from './parts.ts';
import { rounds } from './rounds.ts';
import type { BeginContext, Change, Commit, Destination, Sink, SinkContext } from './sink.ts';

const COPIES_AT_ONCE = 32;
/** Files that leave a folder as good as empty. */
const PLACEHOLDERS = new Set(['.DS_Store', '.gitignore', '.gitkeep', '.keep']);

interface Placement {
  readonly part: Part;
  /** Relative to the output folder. */
  readonly path: string;
}

export const folderSink: Sink = { accepts: () => true, layout: folderLayout, samples, begin, commit };

function folderLayout({ format = 'parquet', partitionBy = [] }: OutputSpec): PartLayout {
  return { format, gzip: false, single: false, partitionBy, oneTask: false };
}

function samples(output: OutputSpec): string[] {
  const { partitionBy, format } = folderLayout(output);
  const folder = partitionBy.map((name) => `${encodeURIComponent(name)}=value/`).join('');
  const part = partPath('0000000000000-00000000', folder, 0, format);
  return [part, MANIFEST, SUCCESS].map((name) => joinPath(output.path, name));
}

async function begin(output: OutputSpec, { store, refuseInputs }: BeginContext): Promise<{ latestStamp: number }> {
  const folder = output.path;
  refuseInputs(samples(output).slice(0, 1));
  if (!isS3(folder) && statOf(joinPath(folder))?.isDirectory() === false) {
    const advice = 'To write one file, give it an extension such as .csv.';
    throw new FanjoinError('job', `output ${folder} names a folder, but a file is there. ${advice}`);
  }
  const names = await listOutput(store, folder);
  // After the listing, since another run may have just published the first result here.
  const manifest = await ownManifest(store, folder);
  const foreign = names.find((name) => !stampOfPart(name) && !PLACEHOLDERS.has(name));
  if (foreign && manifest.version === null) throw notOurs(folder, foreign);
  refuseInputs(names.filter(stampOfPart).map((name) => joinPath(folder, name)));
  const latest = names.flatMap((name) => stampOfPart(name) ?? []).concat(manifest.stamp);
  return { latestStamp: Number(latest.sort().at(-1)?.slice(0, 13)) };
}

/**
 * Removes `_SUCCESS`, places the parts beside the old ones, swaps the manifest, deletes the old parts and writes
 * `_SUCCESS`. The manifest's stamp only ever rises, and only parts stamped below it are deleted. So whatever crashes
 * or races, the manifest names one whole result.
 */
async function commit(destination: Destination, change: Change, { store, session }: SinkContext): Promise<Commit> {
  const { add: parts, columns } = change;
  const folder = destination.output.path;
  const layout = folderLayout(destination.output);
  const sources = parts.length > 0 ? parts : [await emptyPart(session, columns, layout)];
  // The same names mean the same bytes, so a repeat can skip the parts that are there.
  const stamp = `${destination.stamp}-${digest([destination.nonce, parts, columns]).slice(0, 8)}`;
  const named = uniqueNames(columns);
  const placements = sources.map((part, index) => ({ part, path: partPath(stamp, part.folder, index, layout.format) }));
  const manifest: Manifest = {
    formatVersion: FORMAT_VERSION,
    stamp,
    format: layout.format,
    columns: named,
    partitionBy: partitionColumns(layout, named).map(({ name }) => name),
    files: placements.map(({ part, path }) => ({ path, rows: part.rows, bytes: part.bytes })),
  };

  let current = await ownManifest(store, folder);
  if (current.stamp < stamp) await place(store, folder, stamp, placements);
  for (const _ of rounds(folder)) {
    if (current.stamp >= stamp) break;
    const options = { ifVersion: current.version, durable: true };
    await store.write(joinPath(folder, MANIFEST), `${JSON.stringify(manifest, null, 2)}\n`, options);
    current = await ownManifest(store, folder);
  }
  await settle(store, folder);
  return current.stamp === stamp ? 'committed' : 'superseded';
}

/** After a passing fault the placed parts stay for the repeat. After a final one the folder is put back as it was. */
async function place(store: Store, folder: string, stamp: string, placements: readonly Placement[]): Promise<void> {
  const present = new Set(await listOutput(store, folder));
  await store.delete([joinPath(folder, SUCCESS)]);
  // Gathered and not thrown, so that no copy is still under way when the folder is put back.
  const errors: unknown[] = [];
  const copy = async ({ part, path }: Placement): Promise<void> => {
    if (errors.length > 0 || present.has(path)) return;
    await store.write(joinPath(folder, path), { concat: [part.path] }, { durable: true }).catch((e) => errors.push(e));
  };
  await pMap(placements, copy, { concurrency: COPIES_AT_ONCE });
  if (errors.length === 0) return;
  if (errors[0] instanceof FanjoinError || errors[0] instanceof MissingObject) {
    await settle(store, folder, stamp).catch(() => {});
  }
  throw errors[0];
}

/**
 * Deletes the parts that no manifest will name again, and leaves `_SUCCESS` there exactly when the rest are the
 * manifest's. It looks again after each change, so of racing runs the last to act leaves the folder right.
 */
async function settle(store: Store, folder: string, abandoned?: string): Promise<void> {
  for (const _ of rounds(folder)) {
    const names = await listOutput(store, folder);
    const { stamp, version } = await ownManifest(store, folder);
    const others = names.filter((name) => (stampOfPart(name) ?? stamp) !== stamp);
    const dead = others.filter((name) => (stampOfPart(name) as string) < stamp || stampOfPart(name) === abandoned);
    if (dead.length > 0) await store.delete(dead.map((name) => joinPath(folder, name)));
    const isWhole = version !== null && others.length === dead.length;
    const isMarked = names.includes(SUCCESS);
    if (isWhole && !isMarked) await store.write(joinPath(folder, SUCCESS), '', { durable: true });
    else if (!isWhole && isMarked) await store.delete([joinPath(folder, SUCCESS)]);
    else if (dead.length === 0) break;
  }
  if (!isS3(folder)) tidyFolder(folder);
}

async function listOutput(store: Store, folder: string): Promise<string[]> {
  const names: string[] = [];
  for await (const { path } of store.list(folder)) names.push(path.slice(joinPath(folder, '').length));
  return names;
}
