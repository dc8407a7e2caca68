import { createStore } from '../store/index.ts';
import { saveBundle } from './code/bundle-folder.ts';
import type { JobModule } from './code/job-module.ts';
import { readJobFile } from './job-file.ts';

/** Reads a job file of the user's own, which may be code. That is run, and its bundle is left for local workers. */
export async function loadJobFile(path: string): Promise<JobModule> {
  if (!/\.[cm]?[jt]s$/i.test(path)) return readJobFile(path, createStore());
  const loaded = (await import('./code/job-module.ts')).loadJobModule(path);
  if (loaded.bundle) saveBundle(loaded.bundle);
  return loaded;
}
