// Most of a spec is the same for every task of its stage: the SQL, the columns, and all that is read whole. Those parts
// are named by their digests, so that each is hashed once and stored once in a turn.
import { digest } from '../digest.ts';
import type { TaskInput, TaskSpec } from '../model/task.ts';

export type SharedParts = Record<string, unknown>;

const digests = new WeakMap<object, string>();

export function taskId(spec: TaskSpec): string {
  return digest(withoutSharedParts(spec, {}));
}

/** The spec with `{ $shared: digest }` in place of each shared part, which is added to `parts`. */
export function withoutSharedParts(spec: TaskSpec, parts: SharedParts): object {
  const share = (value: unknown): unknown => asShared(value, parts);
  const inputOf = (input: TaskInput): unknown => {
    if (!input.own) return share(input);
    if ('pieces' in input) return { ...input, columns: share(input.columns) };
    const entries = Object.entries(input.scan).map(([key, value]) => [key, key === 'extents' ? value : share(value)]);
    return { ...input, scan: Object.fromEntries(entries) };
  };
  return { ...spec, inputs: spec.inputs.map(inputOf), work: share(spec.work), columns: share(spec.columns) };
}

export function asShared(value: unknown, parts: SharedParts): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const name = digests.get(value) ?? digest(value);
  digests.set(value, name);
  parts[name] = value;
  return { $shared: name };
}

/** Parses JSON that holds such specs, and puts their parts back. */
export function withSharedParts(json: string, parts: SharedParts): unknown {
  return JSON.parse(json, (_, value) => (typeof value?.$shared === 'string' && parts[value.$shared]) || value);
}
