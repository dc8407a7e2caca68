import { FanjoinError } from '../errors.ts';
import { type CatalogName, type Job, type OutputSpec, outputsOf, type TableSpec } from '../model/job.ts';
import { LoadedSteps } from '../model/step.ts';
import { resolvePath } from '../store/paths.ts';
import { escapeParams, refuseOverlap } from './output-paths.ts';
import { parse } from './parse.ts';
import { jobSchema, OUTPUT_PATH, PATHS, tableSchema } from './schema.ts';
import { codeProgram, refuseNamesAlike, sqlProgram } from './steps.ts';

/** Checks a job as its author wrote it. Relative paths start at `folder`, which may be in S3. */
export function checkJob(input: unknown, folder: string): Job {
  const { sql, steps, functions: loaded, tables, output: given, ...rest } = parse(jobSchema, input, []);
  if (!sql && !steps) throw new FanjoinError('job', 'sql is missing. It must be one SELECT.');
  if (sql && steps) throw new FanjoinError('job', 'A job has sql or steps, not both. Make the SQL its last step.');
  const names = Object.keys(tables);
  refuseNamesAlike(names, 'tables');
  const { lastOutput, ...program } =
    steps instanceof LoadedSteps ? codeProgram(steps.program, names) : sqlProgram(sql, steps, names);
  const output = given ? { ...lastOutput, ...given } : lastOutput;
  const job: Job = {
    ...rest,
    ...program,
    ...(loaded && { code: loaded.functions.code, functions: loaded.functions.signatures }),
    steps: program.steps.map((step) => (step.output ? { ...step, output: locateOutput(step.output, folder) } : step)),
    tables: Object.fromEntries(Object.entries(tables).map(([name, table]) => [name, locateTable(table, name, folder)])),
    ...(output && { output: locateOutput(output, folder) }),
  };
  refuseOverlap(outputsOf(job));
  return job;
}

function locateOutput({ path, ...keys }: OutputSpec, folder: string): OutputSpec {
  checkAddress(keys, path !== '', 'output', OUTPUT_PATH);
  const output: OutputSpec = { ...(keys.catalog && { format: 'iceberg' }), ...keys, path };
  const icebergKey = (['catalog', 'key', 'deleteIf'] as const).find((key) => keys[key] !== undefined);
  if (output.format !== 'iceberg' && (icebergKey || keys.mode === 'append' || keys.mode === 'upsert')) {
    throw new FanjoinError('job', `output.${icebergKey ?? `mode: ${keys.mode}`} needs output.format: iceberg.`);
  }
  if (path === '') return output;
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
