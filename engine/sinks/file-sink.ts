import { dirname } from 'node:path';
import { gzipSync } from 'node:zlib';
import pMap from 'p-map';
import { digest } from '../digest.ts';
import { FanjoinError } from '../errors.ts';
import { isS3, type Segment, type Store } from '../store/index.ts';
import { statOf } from '../store/local-files.ts';
import { removeAbandonedFiles } from '../store/temporary-files.ts';
import { MB } from '../units.ts';
import { extensionsOf, fileLayout } from './layout.ts';
import { emptyPart, type Part } from './parts.ts';
import type { Commit, Sink, SinkContext, Write } from './sink.ts';

/** Up to this many parts are joined in one go. */
const PARTS_AT_ONCE = 100;
const BUNDLE_BYTES = 256 * MB;

export const fileSink: Sink = {
  accepts: ({ path }) => extensionsOf(path).length > 0,
  layout: fileLayout,
  samples: ({ path }) => [path],
  async begin({ path }, { store, refuseInputs }) {
    refuseInputs([path]);
    if (!isS3(path) && statOf(path)?.isFile() === false) {
      const advice = 'To write a folder, end the path with "/".';
      throw new FanjoinError('job', `output ${path} names one file, but what is there is not a plain file. ${advice}`);
    }
    const object = await store.head(path);
    // The reply to HEAD does not tell a missing key from a missing bucket, which is worth knowing before the run.
    if (!object) await store.get(path);
    return { latestStamp: object?.stamp ?? 0 };
  },
  commit,
};

/** Joins the parts end to end into one object. Members of a gzip file join that way too. */
async function commit({ output, stamp, parts, columns }: Write, { store, session }: SinkContext): Promise<Commit> {
  const { path } = output;
  const layout = fileLayout(output);
  const text = (value: string): Segment[] => [layout.gzip ? gzipSync(value) : Buffer.from(value)];
  const comma = layout.format === 'json' ? text(',') : [];
  const body = await bundle(parts, comma, path, store);
  let concat = body;
  if (layout.format === 'json') concat = [...text('['), ...body, ...text('\n]\n')];
  else if (layout.format === 'csv' || layout.format === 'tsv' || parts.length === 0) {
    concat = [(await emptyPart(session, columns, layout)).path, ...body];
  } else if (layout.oneTask && parts.length > 1)
    throw new Error(`${parts.length} ${layout.format} parts cannot be one file.`);

  if (!isS3(path)) removeAbandonedFiles(dirname(path));
  const current = await store.head(path);
  if (current && current.stamp > stamp) return 'superseded';
  const options = { ifVersion: current?.version ?? null, stamp, durable: true };
  return (await store.write(path, { concat }, options)) ? 'committed' : 'conflict';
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
