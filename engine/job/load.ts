import { dirname } from 'node:path/posix';
import { createStore } from '../store/index.ts';
import { type JobDraft, readJobFile } from './job-file.ts';
import { readSqlFile, withSqlFiles } from './sql-files.ts';

/** Reads a job file of the user's own, and the `.sql` files that it names. If it is code, that is run. */
export async function loadJobFile(path: string): Promise<JobDraft> {
  const store = createStore();
  if (/\.sql$/i.test(path)) return { input: { sql: await readSqlFile(path, store) }, folder: dirname(path) };
  const loaded: JobDraft = /\.[cm]?[jt]s$/i.test(path)
    ? (await import('./code/job-module.ts')).loadJobModule(path)
    : await readJobFile(path, store);
  return { ...loaded, input: await withSqlFiles(loaded, store) };
}
