import { dirname } from 'node:path/posix';
import { createStore } from '../store/index.ts';
import { saveBundle } from './code/bundle-folder.ts';
import type { JobModule } from './code/job-module.ts';
import { readJobFile } from './job-file.ts';
import { readSqlFile, withSqlFiles } from './sql-files.ts';

/**
 * Reads a job file of the user's own, and the `.sql` files that it names. If it is code, that is run, and its bundle is
 * left for local workers.
 */
export async function loadJobFile(path: string): Promise<JobModule> {
  const store = createStore();
  if (/\.sql$/i.test(path)) return { input: { sql: await readSqlFile(path, store) }, folder: dirname(path) };
  const loaded: JobModule = /\.[cm]?[jt]s$/i.test(path)
    ? (await import('./code/job-module.ts')).loadJobModule(path)
    : await readJobFile(path, store);
  if (loaded.bundle) saveBundle(loaded.bundle);
  return { ...loaded, input: await withSqlFiles(loaded, store) };
}
