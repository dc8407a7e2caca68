import { dirname } from 'node:path/posix';
import { FanjoinError } from '../errors.ts';
import type { Store } from '../store/store.ts';
import { formatBytes, MB } from '../units.ts';

const MAX_JOB_FILE_BYTES = MB;

/** A job before it is checked, and the folder that its relative paths start at. */
export interface JobDraft {
  readonly input: unknown;
  readonly folder: string;
}

/** Reads a YAML or JSON job file, local or in S3. */
export async function readJobFile(path: string, store: Store): Promise<JobDraft> {
  const text = new TextDecoder().decode(await readSmallFile(path, 'job file', store));
  return { input: await parseYaml(text, path), folder: dirname(path) };
}

export async function readSmallFile(path: string, kind: 'job file' | 'SQL file', store: Store): Promise<Buffer> {
  const file = await store.head(path);
  if (file && file.bytes > MAX_JOB_FILE_BYTES) {
    const form = kind === 'job file' ? 'YAML or JSON' : 'text';
    throw new FanjoinError('job', `${path} is ${formatBytes(file.bytes)}. A ${kind} is ${form} of at most 1 MB.`);
  }
  const object = file && (await store.get(path));
  if (!object) throw new FanjoinError('job', `There is no ${kind} at ${path}.`);
  return object.body;
}

/** Parses YAML, and so JSON. A number that would change, such as `007`, `1.10` or a 20-digit id, stays text. */
export async function parseYaml(text: string, origin: string): Promise<unknown> {
  const { parseDocument, visit } = (await import('yaml')).default;
  const document = parseDocument(text, { merge: true });
  const [error] = document.errors;
  if (error?.message.startsWith('Maximum call stack'))
    throw new FanjoinError('job', `${origin} nests hundreds of levels deep. No key of a job is more than six deep.`);
  if (error) throw new FanjoinError('job', `${origin} is not valid YAML: ${error.message.trimEnd()}`);
  visit(document, {
    Scalar(_key, scalar) {
      if (typeof scalar.value === 'number' && String(scalar.value) !== scalar.source) scalar.value = scalar.source;
    },
  });
  return document.toJS();
}
