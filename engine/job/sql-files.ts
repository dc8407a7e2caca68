import { FanjoinError } from '../errors.ts';
import { resolvePath } from '../store/paths.ts';
import type { Store } from '../store/store.ts';
import { type JobDraft, readSmallFile } from './job-file.ts';

/** One line that ends in `.sql`, unless it is a query, such as `SELECT t.sql`. */
const SQL_FILE = /^(?!(select|from|with|values|table|(un)?pivot|describe|summarize)\s|\().*\.sql$/i;

/** The draft's keys, with the text of each `.sql` file in place of its path. `admit` may refuse a path by throwing. */
export async function withSqlFiles(
  { input, folder }: JobDraft,
  store: Store,
  admit: (path: string) => void = () => {},
): Promise<unknown> {
  const inline = async (keys: unknown): Promise<unknown> => {
    if (!isMapping(keys) || typeof keys.sql !== 'string' || !SQL_FILE.test(keys.sql.trim())) return keys;
    const path = resolvePath(folder, keys.sql.trim());
    admit(path);
    return { ...keys, sql: await readSqlFile(path, store) };
  };
  const job = await inline(input);
  if (!isMapping(job) || !isMapping(job.steps)) return job;
  const steps: [string, unknown][] = [];
  for (const [name, step] of Object.entries(job.steps)) steps.push([name, await inline(step)]);
  return { ...job, steps: Object.fromEntries(steps) };
}

export async function readSqlFile(path: string, store: Store): Promise<string> {
  const bytes = await readSmallFile(path, 'SQL file', store);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new FanjoinError('job', `${path} is not UTF-8 text. Save it with that encoding.`);
  }
}

/** A plain object, as YAML gives. */
export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}
