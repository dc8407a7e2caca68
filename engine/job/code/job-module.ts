import { realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { type BuildFailure, buildSync, type Message } from 'esbuild';
import { digest } from '../../digest.ts';
import { FanjoinError } from '../../errors.ts';
import { LoadedFunctions, LoadedSteps } from '../../model/step.ts';
import { statOf } from '../../store/local-files.ts';
import { isS3 } from '../../store/paths.ts';
import type { JobDraft } from '../job-file.ts';
import { type Bundle, saveBundle } from './bundle-folder.ts';
import { outline } from './declare.ts';
import { definingModule, hasCode } from './defining-module.ts';
import { describeThrown, evaluate, IMPORT_META, OWN_MODULE } from './evaluate.ts';
import { signaturesOf } from './functions.ts';
import type { JobDefinition } from './types.ts';

/** How esbuild spells a use of these imports. */
const STARTS_A_RUN = /\bimport_fanjoin\d*\.(run|explain)\b/;

/** Bundles and loads a `.ts` or `.js` job file, and leaves the bundle where workers find it. */
export function loadJobModule(path: string): JobDraft {
  if (isS3(path)) throw new FanjoinError('job', `${path} is code, and code is never loaded from S3. Use a local file.`);
  if (!statOf(path)?.isFile()) throw new FanjoinError('job', `There is no job file at ${path}.`);
  const bundle = bundleOf(realpathSync(path));
  if (STARTS_A_RUN.test(bundle.script)) throw new FanjoinError('job', `${path} uses run or explain. ${OWN_MODULE}`);
  const folder = dirname(path);
  try {
    const job = evaluate(bundle, path);
    if (typeof job !== 'object' || !job)
      throw new FanjoinError('job', 'Its default export must be defineJob({ ... }).');
    if (hasCode(job)) saveBundle(bundle);
    return { input: { ...job, ...loadedCode(job, bundle.digest) }, folder };
  } catch (error) {
    throw new FanjoinError('job', `Cannot load ${path}. ${describeThrown(error, bundle)}`);
  }
}

/** The keys that hold code, as plain data. */
function loadedCode(job: JobDefinition, code: string): object {
  const signatures = job.functions === undefined ? undefined : signaturesOf(job.functions);
  const declared = typeof job.steps === 'function' ? outline(job.steps.bind(job)) : undefined;
  return {
    ...(signatures && { functions: new LoadedFunctions({ code, signatures }) }),
    ...(declared && { steps: new LoadedSteps({ code, steps: declared.steps, result: declared.result }) }),
  };
}

/** For a job that a program holds: its own keys, with the code from the module that defined it. */
export function reloadCode(job: JobDefinition, caller: string | undefined): JobDraft {
  const module = definingModule(job);
  if (!module?.isRepeatable || module.path === caller || module.path === resolve(process.argv[1] ?? '')) {
    throw new FanjoinError('job', `This job's code cannot be sent to workers. ${OWN_MODULE} Pass values in as params.`);
  }
  const loaded = loadJobModule(module.path);
  const { steps, functions } = loaded.input as JobDefinition;
  return { ...loaded, input: { ...job, steps, functions } };
}

function bundleOf(path: string): Bundle {
  try {
    const { outputFiles } = buildSync({
      entryPoints: [path],
      absWorkingDir: dirname(path),
      outfile: 'bundle.cjs',
      write: false,
      bundle: true,
      platform: 'node',
      target: 'node20',
      format: 'cjs',
      external: ['fanjoin'],
      banner: { js: "'use strict';" },
      define: { 'import.meta': IMPORT_META },
      supported: { 'dynamic-import': false },
      sourcemap: 'external',
      sourcesContent: false,
      logLevel: 'silent',
    });
    const textOf = (ending: string): string => outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? '';
    const script = textOf('.cjs');
    const sourceMap = textOf('.map');
    return { digest: digest([script, sourceMap]), script, sourceMap };
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    if (!errors) throw error;
    throw new FanjoinError('job', [`Cannot load ${path}.`, ...errors.slice(0, 5).map(describeMessage)].join('\n'));
  }
}

function describeMessage({ text, location }: Message): string {
  const place = location ? `${location.file}:${location.line}:${location.column + 1}: ` : '';
  const isAwait = text.startsWith('Top-level await');
  return place + (isAwait ? `A job file cannot await at its top level. Await in a step's setup. ${OWN_MODULE}` : text);
}
