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

/** A warm worker keeps the module, and so whatever V8 has compiled of it. */
let latest: { readonly bundle: Bundle; readonly job: JobDefinition | undefined } | undefined;

/** The job's functions, made afresh for each task. */
export function loadUserCode(work: CodeWork): UserCode {
  Error.stackTraceLimit = STACK_FRAMES;
  const bundle = latest?.bundle.digest === work.code ? latest.bundle : readBundle(work.code);
  let declared: Outline;
  try {
    if (latest?.bundle !== bundle) latest = { bundle, job: evaluate(bundle, join(bundleFolder(), 'job.cjs')) };
    const { job } = latest;
    declared = outline((tables) => job?.steps?.(tables));
  } catch (error) {
    throw new FanjoinError('run', `A worker could not load the job's code. ${describeThrown(error, bundle)}`);
  }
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
