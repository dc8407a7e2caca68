import { isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { JobDefinition } from './types.ts';

/** Enumerable, so that it survives `{ ...job, output }`. */
const DEFINED = Symbol('defined');

interface Defined {
  readonly script: string;
  readonly steps: unknown;
  readonly functions: unknown;
}

export interface DefiningModule {
  readonly path: string;
  /** Loading the module again gives the same code: it was not swapped, nor made by a function called twice. */
  readonly isRepeatable: boolean;
}

const jobsByScript = new Map<string, number>();

export function hasCode(job: JobDefinition | undefined): boolean {
  return typeof job?.steps === 'function' || job?.functions !== undefined;
}

/** Notes on a job which file called `callee`, since functions cannot be sent to a worker but that file can. */
export function withDefiningModule(job: JobDefinition, callee: CallableFunction): JobDefinition {
  const script = callerOf(callee);
  if (hasCode(job)) jobsByScript.set(script, (jobsByScript.get(script) ?? 0) + 1);
  const defined: Defined = { script, steps: job?.steps, functions: job?.functions };
  return Object.assign({}, job, { [DEFINED]: defined });
}

export function definingModule(job: JobDefinition): DefiningModule | undefined {
  const { script = '', steps, functions } = (job as { [DEFINED]?: Defined })?.[DEFINED] ?? {};
  const path = pathOf(script);
  const isUnchanged = steps === job?.steps && functions === job?.functions;
  return path ? { path, isRepeatable: isUnchanged && jobsByScript.get(script) === 1 } : undefined;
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
