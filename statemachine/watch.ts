import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { isS3 } from '../engine/store/paths.ts';
import type { ChangeListener } from '../engine/trigger/change.ts';
import { callsForRun, type StandingJob, watchedPaths } from '../engine/trigger/standing-job.ts';
import { windowEnd } from '../engine/trigger/window.ts';

const WINDOW_MS = 1000;

/**
 * Yields once it is listening, and then each time that the job should run again, until the signal aborts. Changes that
 * come while the caller is busy make one more turn, however many they are.
 */
export async function* dueRuns(standing: StandingJob, signal: AbortSignal): AsyncIterable<void> {
  const events = new EventEmitter();
  const ended = new AbortController();
  let dueAt: number | undefined = 0;
  const markDue = (): void => {
    dueAt ??= windowEnd(Date.now(), WINDOW_MS);
    events.emit('due');
  };
  const listener: ChangeListener = {
    signal: AbortSignal.any([signal, ended.signal]),
    onChange(change) {
      if (callsForRun(standing, change)) markDue();
    },
    onGap: markDue,
  };
  try {
    await Promise.all(watchedPaths(standing).map((path) => listen(path, listener)));
    for (const [name, spec] of Object.entries(standing.job.tables)) {
      if (spec.catalog)
        await (await import('../engine/trigger/catalog-changes.ts')).listenToCatalog(name, spec, listener);
    }
    while (!signal.aborted) {
      if (dueAt === undefined) await once(events, 'due', { signal });
      await sleep(Math.max(0, (dueAt ?? 0) - Date.now()), undefined, { signal });
      dueAt = undefined;
      yield;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    ended.abort();
  }
}

async function listen(path: string, listener: ChangeListener): Promise<void> {
  return isS3(path)
    ? (await import('../engine/trigger/minio-changes.ts')).listenToMinio(path, listener)
    : (await import('../engine/trigger/folder-changes.ts')).listenToFolder(path, listener);
}
