import { FanjoinError } from '../../errors.ts';
import type { ObjectInfo } from '../../model/object.ts';
import type { Store } from '../../store/store.ts';

export const LOG = '_delta_log/';

/** What `_delta_log` holds, by version. */
export interface LogFiles {
  readonly commits: ReadonlyMap<number, ObjectInfo>;
  /** Only those that have all their parts. */
  readonly checkpoints: ReadonlyMap<number, readonly ObjectInfo[]>;
  readonly latest: number;
}

/** The files that together say what one version holds. */
export interface LogSegment {
  readonly checkpoint: readonly ObjectInfo[];
  /** Those after the checkpoint, oldest first. */
  readonly commits: readonly ObjectInfo[];
}

const COMMIT = /^(\d{20})\.json$/;
/** Classic, one of several parts, or named by a UUID. */
const CHECKPOINT = /^(\d{20})\.checkpoint(?:\.(\d{10})\.(\d{10})|\.[0-9a-f-]{36})?\.(?:parquet|json)$/i;

/** `_last_checkpoint` is only a hint, which may be stale, so the listing decides. */
export async function listLog(folder: string, store: Store): Promise<LogFiles> {
  const commits = new Map<number, ObjectInfo>();
  const checkpoints = new Map<number, ObjectInfo[]>();
  const incomplete = new Map<string, ObjectInfo[]>();
  let latest = -1;
  for await (const object of store.list(folder + LOG, { shallow: true })) {
    const name = object.path.slice(folder.length + LOG.length);
    const [, commit] = COMMIT.exec(name) ?? [];
    if (commit) commits.set(Number(commit), object);
    const [, checkpoint, , count = '1'] = (object.bytes > 0 && CHECKPOINT.exec(name)) || [];
    const parts = [...(incomplete.get(`${checkpoint} ${count}`) ?? []), object];
    const isComplete = checkpoint !== undefined && parts.length === Number(count);
    if (isComplete) checkpoints.set(Number(checkpoint), parts);
    else if (checkpoint) incomplete.set(`${checkpoint} ${count}`, parts);
    if (commit || isComplete) latest = Math.max(latest, Number(commit ?? checkpoint));
  }
  if (latest < 0) throw new FanjoinError('job', `${folder} is not a Delta Lake table: it has no commit in ${LOG}.`);
  return { commits, checkpoints, latest };
}

/** Goes back from a version to the nearest checkpoint, or to the first commit. */
export function segmentOf(version: number, files: LogFiles, folder: string): LogSegment {
  const commits: ObjectInfo[] = [];
  for (let at = version; at >= 0; at--) {
    const checkpoint = files.checkpoints.get(at);
    if (checkpoint) return { checkpoint, commits: commits.reverse() };
    const commit = files.commits.get(at);
    if (!commit) {
      throw new FanjoinError(
        'data',
        `Version ${version} of ${folder} cannot be read: commit ${at} is no longer in ${LOG}, and no checkpoint stands in for it.`,
      );
    }
    commits.push(commit);
  }
  return { checkpoint: [], commits: commits.reverse() };
}
