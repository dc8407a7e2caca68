import { basename } from 'node:path/posix';
import { FanjoinError } from '../../errors.ts';
import type { ObjectInfo } from '../../model/object.ts';
import { isS3, joinPath, MissingObject } from '../../store/index.ts';
import { FORMAT_VERSION, MANIFEST, type Manifest, ownManifest, partPath, SUCCESS } from '../../store/manifest.ts';
import { MAX_NAME_BYTES } from '../../store/partition-folders.ts';
import { WORK_LIFETIME_DAYS } from '../../store/work-area.ts';
import { show } from '../../wording.ts';
import { type Copy, makeCopies } from '../copies.ts';
import { folderLayout } from '../layout.ts';
import { emptyPart } from '../parts.ts';
import type { Commit, SinkContext, Write } from '../sink.ts';
import { type Attempt, belongsTo, isOutlivedBy, listAttempts, openAttempt } from './attempts.ts';
import { type Change, changeOf } from './change.ts';
import { clearingsOf, stampOf } from './partitions.ts';
import { namesake } from './schema.ts';
import { type Extent, listParts, settle } from './settle.ts';
import { convert, type Placement, placementsOf, type Version, versionAfter } from './version.ts';

/** No run is older than this when it publishes, since its parts would have left the work area. */
const LONGEST_RUN_MS = 2 * WORK_LIFETIME_DAYS * 86_400_000;

/** An attempt that is ready to place its parts. */
interface Draft {
  readonly change: Change;
  readonly version: Version;
  readonly attempt: Attempt;
  /** Every attempt that has a marker, this one included. */
  readonly marked: readonly Attempt[];
  readonly present: ReadonlyMap<string, ObjectInfo>;
}

type Base = Awaited<ReturnType<typeof ownManifest>>;

export async function place(write: Write, context: SinkContext): Promise<Copy[]> {
  const draft = await onLatest(write, context, (base) => draftOf(write, base, context));
  if (typeof draft === 'string') return [];
  return missingCopies(draft, write).map(({ from, to, bytes }) => ({ from, to, bytes }));
}

/**
 * Opens an attempt, removes `_SUCCESS`, places the new parts beside the old ones, swaps the manifest, deletes the old
 * parts and writes `_SUCCESS`.
 */
export function commit(write: Write, context: SinkContext): Promise<Commit> {
  const { store } = context;
  const folder = write.output.path;
  return onLatest(write, context, async (base) => {
    const draft = await draftOf(write, base, context);
    if (typeof draft === 'string') {
      await withdraw(write, context);
      return draft;
    }
    const manifest = manifestAfter(base.manifest, draft, await placeFiles(draft, write, context), write);
    const options = { ifVersion: base.version, durable: true };
    const text = `${JSON.stringify(manifest, null, 2)}\n`;
    if (!(await store.write(joinPath(folder, MANIFEST), text, options))) return 'conflict';

    await settle(folder, extentOf(draft, base), manifest.closed ?? [], store);
    return draft.change.isSuperseded ? 'superseded' : 'committed';
  });
}

export async function withdraw(write: Write, { store }: SinkContext): Promise<void> {
  const own = (await listAttempts(write.output.path, store)).filter(belongsTo(write));
  await settle(
    write.output.path,
    'all',
    own.map(({ id }) => id),
    store,
  );
}

/** An older part that is being read for its values may be replaced meanwhile, which is only a conflict. */
async function onLatest<T>(
  write: Write,
  { store }: SinkContext,
  act: (base: Base) => Promise<T>,
): Promise<T | 'conflict'> {
  const base = await ownManifest(store, write.output.path);
  try {
    return await act(base);
  } catch (error) {
    if (!(error instanceof MissingObject) || write.parts.some(({ path }) => path === error.path)) throw error;
    if ((await ownManifest(store, write.output.path)).version !== base.version) return 'conflict';
    const advice = 'Write that partition again, or remove it with output.where and a result that has no rows.';
    throw new FanjoinError(
      'data',
      `The output's columns must change, but its part ${error.path} is missing.\n${advice}`,
    );
  }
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

/** The markers are read after the manifest, so an attempt that is open here stays so unless the manifest changes. */
async function draftOf(write: Write, base: Base, context: SinkContext): Promise<Draft | 'committed' | 'superseded'> {
  const { store } = context;
  const folder = write.output.path;
  const { manifest } = base;
  if (!isS3(folder)) refuseLongNames(write);
  const change = await changeOf(write, manifest, context);
  if (typeof change === 'string') return change;
  const marked = await listAttempts(folder, store);
  const resumed = marked.filter(belongsTo(write)).find(({ id }) => !manifest?.closed?.includes(id));
  const folders = change.added.map((partition) => partition.folder);
  let present = await listParts(folder, folders, store);
  const version = await versionAfter(change, write, manifest, present, context);
  if (resumed && version.rewritesOlderParts) present = await listParts(folder, 'all', store);

  const moving = version.partitions.flatMap(({ transfer, parts }) => (transfer ? parts : []));
  const unmark = (): Promise<void> => store.delete([joinPath(folder, SUCCESS)]);
  await unmark();
  const attempt = resumed ?? (await openAttempt(write, base.version, moving, store));
  // A run that was finishing may have written it again before it could see the marker.
  if (!resumed) await unmark();
  return { change, version, attempt, marked: resumed ? marked : [...marked, attempt], present };
}

/** Where a commit has to look for parts to delete. Most often that does not grow with the output. */
function extentOf({ change, version, attempt, marked }: Draft, { manifest, version: base }: Base): Extent {
  const mayHaveStrays =
    manifest?.cleared === undefined ||
    (manifest.sweepUntil ?? 0) > Date.now() ||
    marked.length > 1 ||
    attempt.base !== base;
  if (mayHaveStrays || change.kept.length === 0 || version.rewritesOlderParts) return 'all';
  return [...new Set([...change.added, ...change.removed].map(({ folder }) => folder))];
}

function missingCopies({ version, attempt, present }: Draft, write: Write): Placement[] {
  return version.partitions
    .flatMap((partition) => placementsOf(partition, version, attempt.id, write))
    .filter(({ to, convertFrom }) => !convertFrom && !present.has(basename(to)));
}

/** Puts every part of the new version in the folder, and gives the manifest's list of them. */
async function placeFiles(draft: Draft, write: Write, context: SinkContext): Promise<Manifest['files']> {
  const { version, attempt, present, change } = draft;
  const root = joinPath(write.output.path, '');
  if (version.partitions.length === 0) {
    const layout = folderLayout(write.output);
    const empty = await emptyPart(context.session, version.columns, layout);
    const path = partPath(attempt.id, '', '00000', layout.format);
    await makeCopies([{ from: empty.path, to: root + path, bytes: empty.bytes }], context.store);
    return [{ path, rows: 0, bytes: empty.bytes }];
  }
  await makeCopies(missingCopies(draft, write), context.store);
  const inFiles = version.columns.filter((column) => !namesake(change.keys, column));
  const files: Manifest['files'][number][] = [];
  for (const partition of version.partitions) {
    for (const { path, rows, bytes } of partition.transfer ? [] : partition.parts) {
      files.push({ path: path.slice(root.length), rows, bytes });
    }
    for (const placement of placementsOf(partition, version, attempt.id, write)) {
      const { to, part, convertFrom } = placement;
      const bytes = convertFrom
        ? (present.get(basename(to))?.bytes ?? (await convert(placement, convertFrom, inFiles, context)))
        : part.bytes;
      files.push({ path: to.slice(root.length), rows: part.rows, bytes });
    }
  }
  return files;
}

function manifestAfter(before: Manifest | undefined, draft: Draft, files: Manifest['files'], write: Write): Manifest {
  const { change, version, attempt, marked } = draft;
  const { clearing } = change;
  const stamp = stampOf(write);
  const stillMatters = clearingsOf(before).filter((other) => {
    if (other.stamp > stamp) return true;
    if (clearing && (clearing.where === undefined || clearing.where === other.where)) return false;
    return other.where === undefined || Number.parseInt(other.stamp, 10) > write.stamp - LONGEST_RUN_MS;
  });
  const [isOwn, isOutlived] = [belongsTo(write), isOutlivedBy(write)];
  const closed = marked.filter((each) => isOwn(each) || isOutlived(each) || before?.closed?.includes(each.id));
  const abandons = closed.some(({ id }) => id !== attempt.id && !before?.closed?.includes(id));
  return {
    formatVersion: FORMAT_VERSION,
    stamp: before && before.stamp > stamp ? before.stamp : stamp,
    format: folderLayout(write.output).format,
    columns: version.columns,
    partitionBy: change.keys.map(({ name }) => name),
    files,
    partitions: Object.fromEntries(
      version.partitions.map(({ folder, stamp, params, backfill, fingerprint }) => [
        folder,
        { stamp, params, backfill, fingerprint },
      ]),
    ),
    cleared: clearing ? [...stillMatters, clearing] : stillMatters,
    closed: closed.map(({ id }) => id),
    sweepUntil: abandons ? Date.now() + LONGEST_RUN_MS : before?.sweepUntil,
  };
}
