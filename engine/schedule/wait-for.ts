import { basename } from 'node:path/posix';
import { digest } from '../digest.ts';
import { FanjoinError, known } from '../errors.ts';
import { outputsOf, type TableSpec } from '../model/job.ts';
import type { ObjectInfo } from '../model/object.ts';
import { getJson, putJson } from '../store/json.ts';
import { folderOf, joinPath } from '../store/paths.ts';
import type { Store } from '../store/store.ts';
import { columnsPath } from '../store/work-area.ts';
import { tableFolders, tableReads } from '../tables/index.ts';
import type { Head } from './head.ts';

/** A table as its marker vouched for it. Times alone would miss a deletion, or a copy that keeps its old time. */
interface Marked {
  readonly markedAt: number;
  /** A digest of its files' paths and versions. */
  readonly files: string;
}

/** Pins a table, unless it waits for a marker and has changed since the last one. That ends a triggered run. */
export async function whileComplete<T>(name: string, head: Head, store: Store, pin: () => Promise<T>): Promise<T> {
  const { job, markers = {}, startedByChange } = head.request;
  if (!Object.hasOwn(markers, name)) return pin();
  const marker = known(markers[name]);
  const spec = known(job.tables[name]);
  const incomplete = (why: string): FanjoinError =>
    new FanjoinError('changed', `Table ${name} is waiting for ${marker}: ${why}.`);
  const isOwn = (path: string): boolean =>
    outputsOf(job).some((output) => output.path !== '' && path.startsWith(joinPath(output.path, '')));

  const { files, markedAt } = await contentsOf(spec, marker, isOwn, store);
  const recordPath = columnsPath(head.run.work, digest([spec, marker]));
  const last = await getJson<Marked>(store, recordPath);
  if (markedAt === undefined) {
    // One marker for every table also covers those that never get one, such as a lookup that is kept by hand.
    const mayNeverGetOne = !last && Object.keys(job.tables).every((table) => Object.hasOwn(markers, table));
    if (startedByChange && !mayNeverGetOne) throw incomplete('there is none');
    return pin();
  }
  const later = files.find(({ modified }) => modified > markedAt);
  if (later) throw incomplete(`${later.path} is newer than the last one`);
  const now: Marked = { markedAt, files: digestOf(files) };
  if (last && last.markedAt >= markedAt && last.files !== now.files)
    throw incomplete('its files have changed since the last one');
  await putJson(store, recordPath, now);

  const pinned = await pin();
  const afterwards = await contentsOf(spec, marker, isOwn, store);
  if (digestOf(afterwards.files) !== now.files) throw incomplete('its files are changing');
  return pinned;
}

/** A table's files, and the time of its newest marker, in or below its folders or next to its one file. */
async function contentsOf(
  spec: TableSpec,
  marker: string,
  isOwn: (path: string) => boolean,
  store: Store,
): Promise<{ files: ObjectInfo[]; markedAt?: number }> {
  const files: ObjectInfo[] = [];
  let markedAt: number | undefined;
  for (const path of tableFolders(spec)) {
    const file = path.endsWith('/') ? undefined : await store.head(path);
    const objects = file ? [file, await store.head(folderOf(path) + marker)] : store.list(joinPath(path, ''));
    for await (const object of objects) {
      if (!object || isOwn(object.path)) continue;
      if (basename(object.path) === marker) markedAt = Math.max(markedAt ?? 0, object.modified);
      else if (tableReads(spec, object.path)) files.push(object);
    }
  }
  return { files, markedAt };
}

function digestOf(files: readonly ObjectInfo[]): string {
  return digest(files.map(({ path, version }) => `${path} ${version}`).sort());
}
