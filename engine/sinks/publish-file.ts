import { dirname } from 'node:path';
import { gzipSync } from 'node:zlib';
import pMap from 'p-map';
import { digest } from '../digest.ts';
import type { Column } from '../model/column.ts';
import { isS3, type Segment, type Store } from '../store/index.ts';
import { removeAbandonedFiles } from '../store/temporary-files.ts';
import { MB } from '../units.ts';
import type { Destination } from './destination.ts';
import { emptyPart, type Part, type PublishContext, type Published } from './parts.ts';
import { rounds } from './rounds.ts';

/** Up to this many parts are joined in one go. */
const PARTS_AT_ONCE = 100;
const BUNDLE_BYTES = 256 * MB;

/** Joins the parts end to end into one object. Members of a gzip file join that way too. */
export async function publishFile(
  { path, layout, stamp }: Destination,
  parts: readonly Part[],
  columns: readonly Column[],
  { store, session }: PublishContext,
): Promise<Published> {
  const text = (value: string): Segment[] => [layout.gzip ? gzipSync(value) : Buffer.from(value)];
  const comma = layout.format === 'json' ? text(',') : [];
  const body = await bundle(parts, comma, path, store);
  let concat = body;
  if (layout.format === 'json') concat = [...text('['), ...body, ...text('\n]\n')];
  else if (layout.format === 'csv' || layout.format === 'tsv' || parts.length === 0) {
    concat = [(await emptyPart(session, columns, layout)).path, ...body];
  } else if (layout.oneTask && parts.length > 1) throw new Error(`${parts.length} Parquet parts cannot be one file.`);

  if (!isS3(path)) removeAbandonedFiles(dirname(path));
  for (const _ of rounds(path)) {
    const current = await store.head(path);
    if (current && current.stamp > stamp) return 'superseded';
    const options = { ifVersion: current?.version ?? null, stamp, durable: true };
    if (await store.write(path, { concat }, options)) break;
  }
  return 'published';
}

/**
 * The parts with a separator between them. S3 copies only large segments by itself, and the rest pass through this
 * process. So many parts are first joined into bundles in the work area, which a repeat after a timeout finds there.
 */
async function bundle(parts: readonly Part[], separator: Segment[], output: string, store: Store): Promise<Segment[]> {
  const separated = (paths: readonly string[]): Segment[] =>
    paths.flatMap((path, i) => (i ? [...separator, path] : path));
  if (parts.length <= PARTS_AT_ONCE || !isS3(output) || !parts.every(({ path }) => isS3(path))) {
    return separated(parts.map(({ path }) => path));
  }
  const join = async (group: string[]): Promise<string> => {
    if (group.length === 1) return group[0] as string;
    const path = `${group[0]}-${digest(group)}`;
    if (!(await store.head(path))) await store.write(path, { concat: separated(group) });
    return path;
  };
  return separated(await pMap(groupsOf(parts), join, { concurrency: 4 }));
}

/** The paths of the neighbouring parts that make each bundle. */
function groupsOf(parts: readonly Part[]): string[][] {
  const groups: { paths: string[]; bytes: number }[] = [];
  for (const { path, bytes } of parts) {
    const last = groups.at(-1);
    if (last && last.bytes + bytes <= BUNDLE_BYTES && last.paths.length < PARTS_AT_ONCE) {
      last.paths.push(path);
      last.bytes += bytes;
    } else {
      groups.push({ paths: [path], bytes });
    }
  }
  return groups.map(({ paths }) => paths);
}
