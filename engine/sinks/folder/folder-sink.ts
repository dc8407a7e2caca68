import { emptyRelation, identifier } from '../../duckdb/sql-text.ts';
import { FanjoinError, messageOf } from '../../errors.ts';
import type { Column } from '../../model/column.ts';
import type { OutputSpec } from '../../model/job.ts';
import { isS3, joinPath, type Store } from '../../store/index.ts';
import { statOf } from '../../store/local-files.ts';
import {
  attemptOfPart,
  MANIFEST,
  type Manifest,
  notOurs,
  ownManifest,
  partPath,
  SUCCESS,
} from '../../store/manifest.ts';
import { folderName } from '../../store/partition-folders.ts';
import { folderLayout, partitionColumns } from '../layout.ts';
import type { BeginContext, Sink } from '../sink.ts';
import { ATTEMPTS, listAttempts } from './attempts.ts';
import { refuseOtherLayout } from './change.ts';
import { commit, place, withdraw } from './commit.ts';

/** Files that leave a folder as good as empty. */
const PLACEHOLDERS = new Set(['.DS_Store', '.gitignore', '.gitkeep', '.keep']);

/** A folder of parts, whose manifest always names one whole result. */
export const folderSink: Sink = {
  accepts: () => true,
  layout: folderLayout,
  partitionKeys,
  samples,
  begin,
  place,
  commit,
  withdraw,
};

function partitionKeys(output: OutputSpec, columns: readonly Column[]): string[] {
  return partitionColumns(folderLayout(output), columns).map(({ name }) => identifier(name));
}

function samples(output: OutputSpec): string[] {
  const { partitionBy, format } = folderLayout(output);
  const folder = partitionBy.map((name) => folderName(name, 'value')).join('');
  const part = partPath('0000000000000-00000000', folder, '00000', format);
  return [part, MANIFEST, SUCCESS].map((name) => joinPath(output.path, name));
}

async function begin(output: OutputSpec, context: BeginContext): Promise<{ latestStamp: number }> {
  const { store, refuseInputs } = context;
  const folder = output.path;
  refuseInputs(samples(output).slice(0, 1));
  if (!isS3(folder) && statOf(joinPath(folder))?.isDirectory() === false) {
    const advice = 'To write one file, give it an extension such as .csv.';
    throw new FanjoinError('job', `output ${folder} names a folder, but a file is there. ${advice}`);
  }
  await refuseOtherColumns(output, context);
  const manifest = (await ownManifest(store, folder)).manifest ?? (await refuseOthersFiles(folder, store));
  refuseOtherLayout(manifest, output);
  refuseInputs(manifest?.files.map(({ path }) => joinPath(folder, path)) ?? []);
  const stamps = [manifest?.stamp ?? '0', ...(await listAttempts(folder, store)).map(({ id }) => id)];
  return { latestStamp: Math.max(...stamps.map((stamp) => Number.parseInt(stamp, 10))) };
}

/** The types are not known yet, so any other mistake in the condition shows only when it is applied. */
async function refuseOtherColumns({ where, partitionBy = [] }: OutputSpec, { session }: BeginContext): Promise<void> {
  if (where === undefined) return;
  const keys = emptyRelation(partitionBy.map((name) => ({ name, type: '"NULL"' })));
  const failure = await session.run(`FROM (${keys}) WHERE ${where}`).then(String, messageOf);
  const [, name] = /Referenced (?:column|table) "?(.*?)"? (?:was )?not found/.exec(failure) ?? [];
  if (name === undefined) return;
  const allowed = `output.partitionBy: ${partitionBy.join(', ')}`;
  throw new FanjoinError('job', `output.where names "${name}". It may use only the columns of ${allowed}.`);
}

/** For a folder that had no manifest. Another run may have just published the first one, which is then returned. */
async function refuseOthersFiles(folder: string, store: Store): Promise<Manifest | undefined> {
  const { length } = joinPath(folder, '');
  for await (const { path } of store.list(folder)) {
    const name = path.slice(length);
    if (attemptOfPart(name) || name.startsWith(ATTEMPTS) || PLACEHOLDERS.has(name)) continue;
    const { manifest } = await ownManifest(store, folder);
    if (!manifest) throw notOurs(folder, name);
    return manifest;
  }
}
