import { randomUUID } from 'node:crypto';
import { FanjoinError } from '../errors.ts';
import type { OutputSpec } from '../model/job.ts';
import type { PartLayout } from '../model/task.ts';
import { isS3, joinPath, type Store } from '../store/index.ts';
import { realPathOf, statOf } from '../store/local-files.ts';
import { namesIn, notOurs, ownManifest, stampOfPart } from '../store/manifest.ts';
import { partLayout, samplePart } from './layout.ts';

/** Where one run's result goes, and that run's place among all that write there. */
export interface Destination {
  readonly path: string;
  readonly layout: PartLayout;
  /** When the run began, or just after the output's own stamp if the clock is behind that. */
  readonly stamp: number;
  /** Tells apart runs that have the same stamp. */
  readonly nonce: string;
}

/** Files that leave a folder as good as empty. */
const PLACEHOLDERS = new Set(['.DS_Store', '.gitignore', '.gitkeep', '.keep']);

/** Refuses an output that must not be written, and takes the stamp. Call it before listing any input. */
export async function prepareOutput(
  output: OutputSpec,
  isInput: (path: string) => string | undefined,
  store: Store,
): Promise<Destination> {
  const { path } = output;
  const layout = partLayout(output);
  const refuseInputs = (names: readonly string[]): void => {
    const spellings = isS3(path) ? [path] : [...new Set([path, realPathOf(path)])];
    const files = layout.single
      ? spellings
      : spellings.flatMap((folder) => names.map((name) => joinPath(folder, name)));
    const table = files.map((file) => isInput(file)).find((name) => name !== undefined);
    if (table === undefined) return;
    const advice = 'Write it outside the paths that the job reads.';
    throw new FanjoinError('job', `output ${path} would be read as input by table ${table}. ${advice}`);
  };
  refuseInputs([samplePart(layout, Date.now())]);
  refuseWrongKind(path, layout);
  const latest = layout.single ? await fileStamp(store, path) : await folderStamp(store, path, refuseInputs);
  return { path, layout, stamp: Math.max(Date.now(), latest + 1), nonce: randomUUID() };
}

function refuseWrongKind(path: string, { single }: PartLayout): void {
  const stats = isS3(path) ? undefined : statOf(path.replace(/(?<=.)\/$/, ''));
  if (!stats || (single ? stats.isFile() : stats.isDirectory())) return;
  const reason = single
    ? 'names one file, but what is there is not a plain file. To write a folder, end the path with "/".'
    : 'names a folder, but a file is there. To write one file, give it an extension such as .csv.';
  throw new FanjoinError('job', `output ${path} ${reason}`);
}

async function fileStamp(store: Store, path: string): Promise<number> {
  const object = await store.head(path);
  // The reply to HEAD does not tell a missing key from a missing bucket, which is worth knowing before the run.
  if (!object) await store.get(path);
  return object?.stamp ?? 0;
}

async function folderStamp(store: Store, folder: string, refuseInputs: (names: string[]) => void): Promise<number> {
  const timeOf = (stamp: string): number => Number(stamp.slice(0, 13));
  let manifest = await ownManifest(store, folder);
  let latest = 0;
  const parts: string[] = [];
  for await (const name of namesIn(store, folder)) {
    const stamp = stampOfPart(name);
    if (stamp) {
      parts.push(name);
      latest = Math.max(latest, timeOf(stamp));
    } else if (manifest.version === null && !PLACEHOLDERS.has(name)) {
      // Another run may have just published the first result here.
      manifest = await ownManifest(store, folder);
      if (manifest.version === null) throw notOurs(folder, name);
    }
  }
  refuseInputs(parts);
  return Math.max(latest, timeOf(manifest.stamp));
}
