import { FanjoinError } from '../../errors.ts';
import type { ObjectInfo } from '../../model/object.ts';
import type { Store } from '../../store/store.ts';
import type { PinRequest } from '../providers/provider.ts';
import { readCommit } from './actions.ts';
import type { LogFiles } from './log-files.ts';

/** The version that a table's keys ask for, or else the latest. */
export async function chosenVersion(
  { name, spec, folder }: Omit<PinRequest, 'listing'>,
  log: LogFiles,
  store: Store,
): Promise<number> {
  if (spec.asOf !== undefined) {
    const version = await versionAt(Date.parse(spec.asOf), log, store);
    if (version !== undefined) return version;
    throw new FanjoinError(
      'job',
      `tables.${name}.asOf is ${spec.asOf}, which is before the earliest commit that ${folder} keeps.`,
    );
  }
  if (spec.version === undefined) return log.latest;
  if (/^\d+$/.test(spec.version) && Number(spec.version) <= log.latest) return Number(spec.version);
  throw new FanjoinError(
    'job',
    `tables.${name}.version is ${spec.version}, but the versions of ${folder} go from 0 to ${log.latest}.`,
  );
}

/**
 * The last commit at or before a time. A commit's time is the one that the table keeps in it, or else its file's. In a
 * table that was copied since, the files' times say nothing, so the writers' own clocks stand in.
 */
async function versionAt(time: number, log: LogFiles, store: Store): Promise<number | undefined> {
  const commits = [...log.commits].sort(([a], [b]) => a - b);
  const isCopy = commits.every(([, { modified }]) => modified > time);
  const timeOf = async ({ path, modified }: ObjectInfo): Promise<number> => {
    const info = (await readCommit(path, store)).find((action) => action.commitInfo)?.commitInfo;
    return info?.inCommitTimestamp ?? (isCopy ? info?.timestamp : undefined) ?? modified;
  };
  let [before, after] = [-1, commits.length];
  while (after - before > 1) {
    const middle = (before + after) >> 1;
    if ((await timeOf((commits[middle] as [number, ObjectInfo])[1])) <= time) before = middle;
    else after = middle;
  }
  return commits[before]?.[0];
}
