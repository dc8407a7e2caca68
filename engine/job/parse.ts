import type * as z from 'zod/mini';
import { FanjoinError } from '../errors.ts';
import { suggest } from '../suggest.ts';
import { checksSchema, expectationSchema, jobSchema, outputSchema, stepSchema, tableSchema } from './schema.ts';

/** The keys that a mapping may have, by where it is in a job. */
const SHAPES: readonly (readonly [place: RegExp, shape: object])[] = [
  [/^tables\./, tableSchema.shape],
  [/(^|\.)expect\./, expectationSchema.shape],
  [/^(steps\..+\.)?output$/, outputSchema.shape],
  [/^(steps\..+\.)?checks$/, checksSchema.shape],
  [/^steps\./, stepSchema.shape],
];

/** Checks some keys, which are at `at` in a job, and says in the user's terms all that is wrong with them. */
export function parse<Schema extends z.ZodMiniType>(
  schema: Schema,
  input: unknown,
  at: PropertyKey[],
): z.output<Schema> {
  const { data, error } = schema.safeParse(input, { reportInput: true });
  if (!error) return data;
  // A mistyped key also shows as a missing one, so it comes first.
  const issues = error.issues.toSorted((a, b) => Number(isUnknownKey(b)) - Number(isUnknownKey(a)));
  const lines = issues.flatMap((issue) => {
    const path = [...at, ...issue.path].map(String);
    return isUnknownKey(issue) ? unknownKeys(path, issue.keys) : wrongValue(path, issue, valueAt(input, issue.path));
  });
  throw new FanjoinError('job', [...new Set(lines)].join('\n'));
}

function isUnknownKey(issue: z.core.$ZodIssue): issue is z.core.$ZodIssueUnrecognizedKeys {
  return issue.code === 'unrecognized_keys';
}

function unknownKeys(path: readonly string[], keys: readonly string[]): string[] {
  const known = Object.keys(SHAPES.find(([place]) => place.test(path.join('.')))?.[1] ?? jobSchema.shape);
  return keys.map((key) => `Unknown key "${[...path, key].join('.')}". ${suggest(key, known)}`);
}

function wrongValue(path: readonly string[], issue: z.core.$ZodIssue, value: unknown): string {
  const key = path.join('.') || 'A job';
  // In braces, YAML ends a value at its comma.
  if (/\.types\.\d+\)$/.test(key))
    return `In ${path.slice(0, -1).join('.')}, put a type with a comma in quotes: "DECIMAL(18,2)".`;
  if (value === undefined) return `${key} is missing. It must be ${issue.message}.`;
  const given = typeof value === 'bigint' ? String(value) : JSON.stringify(value);
  return `${key} must be ${issue.message}, not ${String(given).slice(0, 200)}.`;
}

/** Stops at a path that stands for its mapping. */
function valueAt(input: unknown, path: readonly PropertyKey[]): unknown {
  return path.reduce((value, key) => (typeof value === 'object' && value ? Reflect.get(value, key) : value), input);
}
