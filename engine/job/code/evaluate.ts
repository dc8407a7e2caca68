import { Console } from 'node:console';
import { createRequire, SourceMap, type SourceMapping } from 'node:module';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { compileFunction } from 'node:vm';
import { FanjoinError } from '../../errors.ts';
import { brief } from '../../model/code-values.ts';
import type { Bundle } from './bundle-folder.ts';
import { lookup, map, reduce, sql } from './define.ts';
import type { JobDefinition } from './types.ts';

/** What stands for `import.meta` in a bundle. */
export const IMPORT_META = '__importMeta';

const MAX_FRAMES = 6;

export const OWN_MODULE =
  'Workers load the module that defines the steps, so it must not start a run. Put ' +
  "`export default defineJob({ ... })` in a file of its own, and call run('job.ts'), or import it and call run(job).";

/** A bundle's `fanjoin` is the one that is running, wherever the job file lies. */
const FANJOIN = {
  defineJob: (job: unknown) => job,
  map,
  reduce,
  sql,
  lookup,
  FanjoinError,
  run: refuse,
  explain: refuse,
};

function refuse(): never {
  throw new FanjoinError('job', OWN_MODULE);
}

/** Runs a bundle as if it were the module at `path`, and gives its default export. */
export function evaluate({ script, digest }: Bundle, path: string): JobDefinition | undefined {
  const requireBuiltIn = createRequire(path);
  const module: { exports: JobDefinition & { default?: JobDefinition; __esModule?: true } } = { exports: {} };
  const scope = {
    module,
    exports: module.exports,
    require: (name: string): unknown => (name === 'fanjoin' ? FANJOIN : requireBuiltIn(name)),
    // Standard output carries only a result.
    console: new Console(process.stderr),
    __filename: path,
    __dirname: dirname(path),
    [IMPORT_META]: { url: pathToFileURL(path).href, filename: path, dirname: dirname(path) },
  };
  compileFunction(script, Object.keys(scope), { filename: digest })(...Object.values(scope));
  return module.exports.__esModule ? module.exports.default : module.exports;
}

/** What a bundle's code threw, with the lines of the user's own files that led there. */
export function describeThrown(thrown: unknown, { digest, sourceMap }: Bundle): string {
  if (!(thrown instanceof Error)) return brief(thrown);
  const places = new SourceMap(JSON.parse(sourceMap));
  const frames = [...String(thrown.stack).matchAll(new RegExp(`^ +at .*${digest}:(\\d+):(\\d+)`, 'gm'))]
    .map(([, line, column]) => places.findEntry(Number(line) - 1, Number(column) - 1) as SourceMapping)
    .filter(({ originalSource }) => originalSource)
    .map((place) => `    at ${place.originalSource}:${place.originalLine + 1}:${place.originalColumn + 1}`);
  const own = frames.filter((frame, depth) => depth === 0 || !frame.includes('node_modules/'));
  const headline = thrown instanceof FanjoinError ? thrown.message : `${thrown.name}: ${thrown.message}`;
  return [headline, ...own.slice(0, MAX_FRAMES)].join('\n');
}
