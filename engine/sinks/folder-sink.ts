import { digest } from '../digest.ts';
import { FanjoinError } from '../errors.ts';
import type { OutputSpec } from '../model/job.ts';
import type { PartLayout } from '../model/task.ts';
import { isS3, joinPath, type Store } from '../store/index.ts';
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
import { folderOf } from '../store/paths.ts';
import { tidyFolder } from '../store/temporary-files.ts';
import { show } from '../wording.ts';
import { type Copy, makeCopies } from './copies.ts';
import { uniqueNames } from './encoding.ts';
import { partitionColumns } from './layout.ts';
import { emptyPart, MAX_NAME_BYTES } from './parts.ts';
import { rounds } from './rounds.ts';
import type { BeginContext, Commit, Sink, SinkContext, Write } from './sink.ts';

/** Files that leave a folder as good as empty. */
const PLACEHOLDERS = new Set(['.DS_Store', '.gitignore', '.gitkeep', '.keep']);

export const folderSink: Sink = { accepts: () => true, layout: folderLayout, samples, begin, place, commit, withdraw };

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
async function commit(write: Write, context: SinkContext): Promise<Commit> {
  const { store } = context;
  const folder = write.output.path;
  await makeCopies(await place(write, context), store);
  const current = await ownManifest(store, folder);
  const stamp = stampOf(write);
  if (current.stamp < stamp) {
    const { manifest, copies } = await resultOf(write, context);
    if (write.parts.length === 0) await makeCopies(copies, store);
    refuseRemoval(write, current.manifest);
    const options = { ifVersion: current.version, durable: true };
    const text = `${JSON.stringify(manifest, null, 2)}\n`;
    if (!(await store.write(joinPath(folder, MANIFEST), text, options))) return 'conflict';
  } else refuseRemoval(write, current.manifest);
  await settle(store, folder);
  return current.stamp > stamp ? 'superseded' : 'committed';
}

async function place(write: Write, context: SinkContext): Promise<Copy[]> {
  const { store } = context;
  const folder = write.output.path;
  if (!isS3(folder)) refuseLongNames(write);
  const current = await ownManifest(store, folder);
  refuseRemoval(write, current.manifest);
  if (current.stamp >= stampOf(write)) return [];
  const present = new Set((await listOutput(store, folder)).map((name) => joinPath(folder, name)));
  await store.delete([joinPath(folder, SUCCESS)]);
  return write.parts.length === 0 ? [] : (await resultOf(write, context)).copies.filter(({ to }) => !present.has(to));
}

function refuseLongNames({ output, parts }: Write): void {
  const long = parts
    .flatMap(({ folder }) => folder.split('/'))
    .find((name) => Buffer.byteLength(name) > MAX_NAME_BYTES);
  if (long === undefined) return;
  throw new FanjoinError(
    'data',
    `output ${output.path}: the partition ${show(long)} is too long for a folder's name, which has at most ${MAX_NAME_BYTES} bytes.\nShorten the value in the SQL, or leave its column out of output.partitionBy.`,
  );
}

function withdraw(write: Write, { store }: SinkContext): Promise<void> {
  return settle(store, write.output.path, stampOf(write));
}

/** The same names mean the same bytes, so a repeat can skip the parts that are there. */
function stampOf({ stamp, nonce, parts, columns }: Write): string {
  return `${stamp}-${digest([nonce, parts, columns]).slice(0, 8)}`;
}

async function resultOf(write: Write, { session }: SinkContext): Promise<{ manifest: Manifest; copies: Copy[] }> {
  const layout = folderLayout(write.output);
  const stamp = stampOf(write);
  const columns = uniqueNames(write.columns);
  const parts = write.parts.length > 0 ? write.parts : [await emptyPart(session, columns, layout)];
  const placements = parts.map((part, index) => ({ part, path: partPath(stamp, part.folder, index, layout.format) }));
  return {
    manifest: {
      formatVersion: FORMAT_VERSION,
      stamp,
      params: write.paramsHash,
      format: layout.format,
      columns,
      partitionBy: partitionColumns(layout, columns).map(({ name }) => name),
      files: placements.map(({ part, path }) => ({ path, rows: part.rows, bytes: part.bytes })),
    },
    copies: placements.map(({ part, path }) => ({
      from: part.path,
      to: joinPath(write.output.path, path),
      bytes: part.bytes,
    })),
  };
}

/** A job that runs on one day at a time must not delete the other days unless it says so. */
function refuseRemoval({ output, paramsHash, parts }: Write, manifest: Manifest | undefined): void {
  if (output.mode !== undefined || manifest?.params === paramsHash) return;
  const written = new Set(parts.map(({ folder }) => folder));
  const removed = manifest?.files.map(({ path }) => folderOf(path)).find((folder) => folder && !written.has(folder));
  if (removed === undefined) return;
  throw new FanjoinError(
    'job',
    `output.mode is not set, and this run would remove ${removed} from ${output.path}, which a run with other params wrote.\nTo replace everything, set output.mode: overwrite.`,
  );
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
