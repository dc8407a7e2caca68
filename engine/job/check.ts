import type * as z from 'zod/mini';
import { FanjoinError } from '../errors.ts';
import { type CatalogName, type Job, type OutputSpec, outputsOf, type TableSpec } from '../model/job.ts';
import { originsOf, type Step } from '../model/step.ts';
import { resolvePath } from '../store/paths.ts';
import { suggest } from '../suggest.ts';
import { escapeParams, refuseOverlap } from './output-paths.ts';
import { expectationSchema, jobSchema, orPath, outputSchema, PATHS, tableSchema } from './schema.ts';

/** The mapping that has fixed keys below each top-level key. */
const NESTED_SHAPES: Record<string, object> = {
  tables: tableSchema.shape,
  output: outputSchema.shape,
  expect: expectationSchema.shape,
};

/** Checks a job as its author wrote it. Relative paths start at `folder`, which may be in S3. */
export function checkJob(input: unknown, folder: string): Job {
  const { sql = '', steps, tables, output, ...rest } = parse(jobSchema, input, []);
  if (!sql && !steps) throw new FanjoinError('job', 'sql is missing. It must be one SELECT.');
  if (sql && steps) throw new FanjoinError('job', 'A job has sql or steps, not both. A step may be sql(...).');
  const names = Object.keys(tables);
  refuseNamesAlike(names, 'tables');
  const program = steps?.program ?? { steps: [{ kind: 'sql', name: 'result', sql, from: {}, types: [] }], result: 0 };
  const job: Job = {
    ...rest,
    ...program,
    steps: program.steps.map((step) => checkStep(step, names, folder)),
    tables: Object.fromEntries(Object.entries(tables).map(([name, table]) => [name, locateTable(table, name, folder)])),
    ...(output && { output: locateOutput(output, folder) }),
  };
  refuseOverlap(outputsOf(job));
  return job;
}

function checkStep(step: Step, tables: readonly string[], folder: string): Step {
  for (const origin of originsOf(step)) {
    if (typeof origin === 'number' || tables.includes(origin)) continue;
    throw new FanjoinError('job', `There is no table "${origin}" for ${step.name} to read. ${suggest(origin, tables)}`);
  }
  if (step.kind === 'sql') refuseNamesAlike([...tables, ...Object.keys(step.from)], `With the tables, ${step.name}`);
  if (step.output === undefined) return step;
  return { ...step, output: locateOutput(parse(orPath(outputSchema), step.output, ['output']), folder) };
}

function locateOutput(output: OutputSpec, folder: string): OutputSpec {
  if (/^s3:\/\/[^/]*\$/.test(output.path)) {
    throw new FanjoinError('job', `output is "${output.path}". A param cannot name the bucket.`);
  }
  return { ...output, path: absolute(escapeParams(folder), output.path, 'output') };
}

/** Checks one table's keys, for looking at files without a job. */
export function checkTable(input: unknown, name: string, folder: string): TableSpec {
  return locateTable(parse(tableSchema, input, ['tables', name]), name, folder);
}

function locateTable({ path = [], ...table }: Partial<TableSpec>, name: string, folder: string): TableSpec {
  const key = `tables.${name}`;
  refuseNamesAlike(table.columns ?? [], `${key}.columns`);
  checkAddress(table, path.length > 0, key, PATHS);
  if (table.catalog !== undefined && path.length > 0) {
    throw new FanjoinError('job', `${key} has both a path and a catalog. Leave out one of them.`);
  }
  if (table.version !== undefined && table.asOf !== undefined) {
    throw new FanjoinError('job', `${key} has both version and asOf. Leave out one of them.`);
  }
  return { ...table, path: path.map((one) => absolute(folder, one, `${key}.path`)) };
}

function checkAddress({ catalog, table }: CatalogName, hasPath: boolean, key: string, paths: string): void {
  if ((catalog === undefined) !== (table === undefined)) {
    throw new FanjoinError(
      'job',
      `${key}.catalog and ${key}.table go together, as in catalog: glue, table: shop.sales.`,
    );
  }
  if (catalog === undefined && !hasPath) throw new FanjoinError('job', `${key}.path is missing. It must be ${paths}.`);
}

function absolute(folder: string, path: string, key: string): string {
  if (/^[a-z][a-z0-9+]+:\/\//i.test(path) && !/^s3[an]?:\/\/[^/]/.test(path)) {
    throw new FanjoinError('job', `${key} is "${path}". A path is local, or of the form s3://bucket/key.`);
  }
  return resolvePath(folder, path);
}

function refuseNamesAlike(names: readonly string[], key: string): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(name.toLowerCase())) {
      throw new FanjoinError('job', `${key} has "${name}" twice. SQL ignores letter case in names, so rename one.`);
    }
    seen.add(name.toLowerCase());
  }
}

function parse<Schema extends z.ZodMiniType>(schema: Schema, input: unknown, at: PropertyKey[]): z.output<Schema> {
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
  const known = Object.keys(NESTED_SHAPES[path[0] ?? ''] ?? jobSchema.shape);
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
