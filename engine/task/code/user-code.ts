import { join } from 'node:path';
import { types } from 'node:util';
import { FanjoinError } from '../../errors.ts';
import { type Bundle, bundleFolder, readBundle } from '../../job/code/bundle-folder.ts';
import { type Outline, outline, outlineDigest } from '../../job/code/declare.ts';
import { describeThrown, evaluate } from '../../job/code/evaluate.ts';
import type { JobDefinition } from '../../job/code/types.ts';
import type { CodeWork } from '../../model/code-work.ts';

/** Deep enough to reach the user's own line from inside a library. */
const STACK_FRAMES = 50;

export interface UserCode extends Outline {
  readonly bundle: Bundle;
}

interface Module {
  readonly bundle: Bundle;
  readonly job: JobDefinition | undefined;
}

/** A warm worker keeps the module, and so whatever V8 has compiled of it. */
let latest: Module | undefined;

/** The job's module, by the digest of its bundle. */
export function loadModule(code: string): Module {
  Error.stackTraceLimit = STACK_FRAMES;
  if (latest?.bundle.digest === code) return latest;
  const bundle = readBundle(code);
  latest = { bundle, job: loading(bundle, () => evaluate(bundle, join(bundleFolder(), 'job.cjs'))) };
  return latest;
}

function loading<T>(bundle: Bundle, load: () => T): T {
  try {
    return load();
  } catch (error) {
    throw new FanjoinError('run', `A worker could not load the job's code. ${describeThrown(error, bundle)}`);
  }
}

/** The functions of the job's steps, made afresh for each task. */
export function loadUserCode(work: CodeWork): UserCode {
  const { bundle, job } = loadModule(work.code);
  const declared = loading(bundle, () => outline((tables) => job?.steps?.(tables)));
  if (outlineDigest(declared.steps) !== work.outline) {
    const advice = 'They must not depend on the clock, the environment or files. Pass such values in as params.';
    throw new FanjoinError('job', `The job's code gave a worker other steps than it gave the planner. ${advice}`);
  }
  return { ...declared, bundle };
}

/** Awaits what a user's function returned, and refuses rows that it meant to emit. */
export async function settle(returned: unknown): Promise<void> {
  const value = await returned;
  const isRows = Array.isArray(value) && value.some((item) => item !== undefined);
  if (isRows || value?.constructor === Object || types.isGeneratorObject(value)) {
    throw new TypeError('It returned a value, which would be lost. Pass each row to emit, and return nothing.');
  }
}
