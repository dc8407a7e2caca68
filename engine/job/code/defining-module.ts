import { isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { JobDefinition } from './types.ts';

/** Enumerable, so that it survives `{ ...job, output }`. */
const DEFINED = Symbol('defined');

interface Defined {
  readonly script: string;
  readonly steps: unknown;
}

export interface DefiningModule {
  readonly path: string;
  /** Loading the module again gives the same steps: they were not swapped, nor made by a function called twice. */
  readonly isRepeatable: boolean;
}

const jobsByScript = new Map<string, number>();

/** Notes on a job which file called `callee`, since functions cannot be sent to a worker but that file can. */
export function withDefiningModule(job: JobDefinition, callee: CallableFunction): JobDefinition {
  const script = callerOf(callee);
  if (job?.steps) jobsByScript.set(script, (jobsByScript.get(script) ?? 0) + 1);
  return Object.assign({}, job, { [DEFINED]: { script, steps: job?.steps } satisfies Defined });
}

export function definingModule(job: JobDefinition): DefiningModule | undefined {
  const { script = '', steps } = (job as { [DEFINED]?: Defined })?.[DEFINED] ?? {};
  const path = pathOf(script);
  return path ? { path, isRepeatable: steps === job.steps && jobsByScript.get(script) === 1 } : undefined;
}

/** The file whose code called `callee`, if that was a file. */
export function callingFile(callee: CallableFunction): string | undefined {
  return pathOf(callerOf(callee));
}

function pathOf(script: string): string | undefined {
  const path = script.startsWith('file:') ? fileURLToPath(script) : script;
  return isAbsolute(path) ? path : undefined;
}

function callerOf(callee: CallableFunction): string {
  const { prepareStackTrace } = Error;
  const trace: { stack?: string } = {};
  Error.prepareStackTrace = (_, [caller]) => caller?.getFileName();
  Error.captureStackTrace(trace, callee);
  const script = trace.stack ?? '';
  Error.prepareStackTrace = prepareStackTrace;
  return script;
}
