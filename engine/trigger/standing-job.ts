import { basename } from 'node:path/posix';
import { FanjoinError } from '../errors.ts';
import { withSampleOutputPaths } from '../job/output-paths.ts';
import { type Job, outputsOf, type TableSpec } from '../model/job.ts';
import { catalogPath, isSameTable, startsItself } from '../sinks/iceberg-sink.ts';
import { sinkOf } from '../sinks/registry.ts';
import { MANIFEST } from '../store/manifest.ts';
import { folderOf, joinPath } from '../store/paths.ts';
import { suggest } from '../suggest.ts';
import { changesTable, tableFolders, tableReads } from '../tables/paths.ts';
import type { Change } from './change.ts';

/** A job whose output is kept current. */
export interface StandingJob {
  readonly job: Job;
  /** By table: the name of a file whose arrival says that the table is complete. Other changes to it start nothing. */
  readonly markers: Readonly<Record<string, string>>;
}

/** One marker for every table, or one each for some. */
export type WaitFor = string | Readonly<Record<string, string>>;

export function standingJob(job: Job, waitFor: WaitFor = {}): StandingJob {
  const tables = Object.keys(job.tables);
  const markers = typeof waitFor === 'string' ? Object.fromEntries(tables.map((name) => [name, waitFor])) : waitFor;
  for (const [table, marker] of Object.entries(markers)) {
    if (!tables.includes(table)) {
      throw new FanjoinError('job', `There is no table "${table}" to wait for. ${suggest(table, tables)}`);
    }
    if (!/^[^/*?]+$/.test(marker)) {
      throw new FanjoinError('job', `The marker to wait for is a file name such as _SUCCESS, not "${marker}".`);
    }
  }
  return { job, markers };
}

/** Refuses what a job may do once, or on a schedule, but not after every change. */
export function checkRerunnable({ job, markers }: StandingJob): void {
  for (const output of outputsOf(job)) {
    if (output.mode === 'append') {
      const advice = 'Use upsert or overwrite-partitions, or run it on a schedule.';
      throw new FanjoinError('job', `With output.mode: append, each change would add the same rows again. ${advice}`);
    }
    const own = Object.entries(job.tables).find(
      ([name, one]) => !Object.hasOwn(markers, name) && isSameTable(one, output),
    );
    if (own) throw startsItself(own[0]);
  }
}

/** Whether a change calls for a new run. What the job itself writes never does. */
export function callsForRun({ job, markers }: StandingJob, { path, kind }: Change): boolean {
  if (path.endsWith('/') || outputSamples(job).includes(path)) return false;
  return Object.entries(job.tables).some(([name, table]) =>
    Object.hasOwn(markers, name)
      ? kind === 'created' && basename(path) === markers[name] && isBeside(table, path)
      : path === catalogPath(table) ||
        changesTable(table, path) ||
        (basename(path) === MANIFEST && readsPartsOf(table, path)),
  );
}

/** Every folder in which a change can call for a run. A path that may be a file stands for itself too. */
export function watchedPaths({ job, markers }: StandingJob): string[] {
  const paths = Object.entries(job.tables).flatMap(([name, table]) =>
    tableFolders(table).flatMap((path) =>
      Object.hasOwn(markers, name) && !path.endsWith('/') ? [path, `${folderOf(path)}${markers[name]}`] : [path],
    ),
  );
  return [...new Set(paths)];
}

/** The names of the tables in Glue whose changes call for a run. */
export function watchedGlueTables({ job, markers }: StandingJob): string[] {
  return Object.entries(job.tables).flatMap(([name, { catalog, table = '' }]) =>
    catalog === 'glue' && !Object.hasOwn(markers, name) ? table.toLowerCase() : [],
  );
}

/** One file of each kind that publishing a job's outputs writes. */
export function outputSamples(job: Job): string[] {
  return outputsOf(withSampleOutputPaths(job)).flatMap((output) => sinkOf(output).samples(output));
}

/** In or below a table's folder, or next to its one file. */
function isBeside(table: TableSpec, marker: string): boolean {
  return tableFolders(table).some(
    (path) => marker.startsWith(joinPath(path, '')) || (/\.\w+$/.test(path) && folderOf(path) === folderOf(marker)),
  );
}

/** A table that is another job's output changes when the manifest does, which is after the parts arrive. */
function readsPartsOf(table: TableSpec, manifest: string): boolean {
  const folder = folderOf(manifest);
  return tableFolders(table).includes(folder) || tableReads(table, `${folder}part`);
}
