import type { Command } from 'commander';
import { FanjoinError } from '../engine/errors.ts';
import { checkJob } from '../engine/job/check.ts';
import { type JobDraft, parseYaml } from '../engine/job/job-file.ts';
import { loadJobFile } from '../engine/job/load.ts';
import { escapeParams, withSampleOutputPaths } from '../engine/job/output-paths.ts';
import { isMapping, withSqlFiles } from '../engine/job/sql-files.ts';
import { type Job, outputsOf } from '../engine/model/job.ts';
import { tableThatReads } from '../engine/schedule/prepare.ts';
import { createStore, resolvePath } from '../engine/store/index.ts';
import { suggest } from '../engine/suggest.ts';
import { namePaths, STANDARD_INPUT, spoolStandardInput } from './quick-tables.ts';
import { say } from './terminal.ts';

/** The flags that make or change a job, as commander gives them. */
export interface JobFlags {
  readonly sql?: string;
  readonly table?: readonly string[];
  readonly set?: readonly string[];
  readonly param?: readonly string[];
  readonly output?: string;
  readonly strategy?: string;
  readonly splitSize?: string;
  readonly partitions?: string;
  readonly concurrency?: string;
  readonly memory?: string;
  readonly maxCost?: string;
  readonly report?: string;
}

type Mapping = Record<string, unknown>;

/** Keys whose values are text however they look: `--set tables.t.delimiter='|'` is not a YAML block. */
const TEXT_KEY =
  /^((steps\.[^.]+\.)?(sql|output\.where)|tables\.[^.]+\.(delimiter|quote|escape|dateFormat|timestampFormat|decimalSeparator))$/;

export function repeatable(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

export function withJobFlags(command: Command): Command {
  return command
    .option('--sql <sql>', 'the SELECT to run, or a .sql file')
    .option('--table <name=path>', 'add a table, or replace the path of one; - is standard input', repeatable)
    .option('--set <key=value>', "set any key, as in 'tables.users.columns=[id, city]'", repeatable)
    .option('--param <name=value>', 'a value for $name in the SQL', repeatable)
    .option('-o, --output <path>', 'a file or folder to write, instead of standard output')
    .option('--strategy <strategy>', 'auto, broadcast (map-side join) or shuffle (reduce-side join)')
    .option('--split-size <size>', 'input per mapper, such as 128MB')
    .option('--partitions <count>', 'reducers per shuffle')
    .option('--concurrency <count>', 'most tasks at once')
    .option('--memory <size>', 'memory for one task on this machine, such as 2GB')
    .option('--max-cost <dollars>', 'do not start a run that would cost more on AWS');
}

/** The job file, if any, with the flags laid over it. Paths in flags start at the current folder. */
export async function jobFromFlags(
  file: string | undefined,
  flags: JobFlags,
  { allowsStandardInput = true } = {},
): Promise<Job> {
  if (file === undefined && flags.sql === undefined && flags.set === undefined) {
    throw new FanjoinError(
      'job',
      "Give a job file, or a query: fanjoin run --sql 'SELECT * FROM t' --table t=data.csv",
    );
  }
  const draft: JobDraft = file === undefined ? { input: {}, folder: process.cwd() } : await loadJobFile(here(file));
  const input = await withSettings(withFlags(draft.input, flags), flags.set);
  const keys = await withSqlFiles({ input, folder: process.cwd() }, createStore());
  const declared = file === undefined && flags.sql !== undefined ? await withPathsInFrom(keys) : keys;
  const checked = await withStandardInput(checkJob(declared, draft.folder), draft.folder, allowsStandardInput);
  if (flags.report !== undefined) refuseHarmfulReport(here(flags.report), checked, file && here(file));
  for (const [name] of pairs(flags.table, '--table', '')) warnIfUnused(name, checked);
  return checked;
}

/** Declares the paths that the SQL reads, unless some table has a path already. */
async function withPathsInFrom(keys: unknown): Promise<unknown> {
  const { sql, tables } = keys as Mapping;
  const isDeclared = (table: unknown): boolean => !isMapping(table) || 'path' in table || 'catalog' in table;
  if (typeof sql !== 'string' || Object.values(tables ?? {}).some(isDeclared)) return keys;
  const named = await namePaths(sql);
  let job = withValue(keys, ['sql'], named.sql);
  for (const [name, path] of named.paths) job = withValue(job, ['tables', name, 'path'], path);
  return job;
}

/** Gives the tables whose path is `-`, which is in `folder` by now, a copy of standard input. */
async function withStandardInput(job: Job, folder: string, isAllowed: boolean): Promise<Job> {
  const dashes = [resolvePath(folder, STANDARD_INPUT), here(STANDARD_INPUT)];
  if (!Object.values(job.tables).some(({ path }) => path.some((one) => dashes.includes(one)))) return job;
  if (!isAllowed) throw new FanjoinError('job', 'Standard input cannot be a table of watch, or on a stack.');
  const copy = await spoolStandardInput();
  const tables = Object.entries(job.tables).map(([name, table]) => {
    return [name, { ...table, path: table.path.map((one) => (dashes.includes(one) ? copy : one)) }];
  });
  return { ...job, tables: Object.fromEntries(tables) };
}

export function paramsFromFlags({ param }: JobFlags): Record<string, string> {
  return Object.fromEntries(pairs(param, '--param', 'day=2026-12-01'));
}

/** Applies every flag that stands for one key. */
function withFlags(input: unknown, flags: JobFlags): unknown {
  let job = input;
  const set = (keys: readonly string[], value: unknown): void => {
    if (value !== undefined) job = withValue(job, keys, value);
  };
  for (const [name, path] of pairs(flags.table, '--table', 'users=users.csv'))
    set(['tables', name, 'path'], here(path));
  for (const [name, value] of Object.entries(paramsFromFlags(flags))) set(['params', name], value);
  for (const key of ['sql', 'strategy', 'splitSize', 'memory', 'maxCost'] as const) set([key], flags[key]);
  for (const key of ['partitions', 'concurrency'] as const)
    set([key], /^\d+$/.test(flags[key] ?? '') ? Number(flags[key]) : flags[key]);
  set(['output', 'path'], flags.output && outputHere(flags.output));
  return job;
}

function refuseHarmfulReport(report: string, job: Job, file: string | undefined): void {
  const refuse = (harm: string): never => {
    throw new FanjoinError('job', `--report ${report} would ${harm}. Choose another path.`);
  };
  if (report === file) refuse('replace the job file');
  if (outputsOf(withSampleOutputPaths(job)).some(({ path }) => path === report)) refuse('replace the output');
  const reader = tableThatReads(job, report);
  if (reader !== undefined) refuse(`be read as part of the table ${reader}`);
}

/** A mistyped name adds a table, and leaves the one that was meant at its old path. */
function warnIfUnused(name: string, { tables, steps }: Job): void {
  if (steps.some((step) => step.kind !== 'sql' || step.sql.toLowerCase().includes(name.toLowerCase()))) return;
  const others = Object.keys(tables).filter((other) => other !== name);
  say(`The SQL does not use --table ${name}. ${suggest(name, others)}`.trim(), 'yellow');
}

/** Applies `--set KEY=VALUE`, where the value is YAML. */
export async function withSettings(input: unknown, settings: readonly string[] | undefined): Promise<unknown> {
  let result = input;
  for (const [key, text] of pairs(settings, '--set', 'partitions=8')) {
    const isText = TEXT_KEY.test(key) && !/^".*"$|^'.*'$/.test(text);
    const value = isText ? text : await parseYaml(text, `The value of --set ${key}`);
    const isPath = typeof value === 'string' && /^((steps\.[^.]+\.)?output|tables\.[^.]+)(\.path)?$/.test(key);
    const locate = key.startsWith('tables') ? here : outputHere;
    result = withValue(result, key.split('.'), isPath ? locate(value) : value);
  }
  return result;
}

function outputHere(path: string): string {
  return path && resolvePath(escapeParams(process.cwd()), path);
}

function here(path: string): string {
  return path && resolvePath(process.cwd(), path);
}

function pairs(values: readonly string[] = [], flag: string, example: string): [string, string][] {
  return values.map((pair) => {
    const at = pair.indexOf('=');
    if (at < 1)
      throw new FanjoinError('job', `${flag} takes a name and a value, as in ${flag} ${example}, not "${pair}".`);
    return [pair.slice(0, at), pair.slice(at + 1)];
  });
}

function withValue(target: unknown, [key, ...rest]: readonly string[], value: unknown): unknown {
  if (key === undefined) return value;
  const mapping = (typeof target === 'string' || Array.isArray(target) ? { path: target } : (target ?? {})) as Mapping;
  return { ...mapping, [key]: withValue(Object.hasOwn(mapping, key) ? mapping[key] : undefined, rest, value) };
}
