import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { buildSync } from 'esbuild';
import { literal } from '../engine/duckdb/sql-text.ts';
import { createStore } from '../engine/store/index.ts';
import type { Receipt } from '../index.ts';
import { answerAt } from './answers.ts';
import type { Case } from './cases.ts';
import { FORMATS, type Input, readerOf } from './inputs.ts';
import { type Measurement, measure } from './measure.ts';

/** Compiled ahead, so that neither side pays for compiling TypeScript. */
export const PROCESSES = 'dist/bench';

export interface Setting {
  /** Where the inputs were generated. */
  readonly data: string;
  /** An empty local folder. */
  readonly scratch: string;
  /** If set, fanjoin's inputs, work area and output are below this `s3://` prefix. */
  readonly s3?: string;
  readonly library: boolean;
}

export interface Contender extends Measurement {
  /** How DuckDB reads its answer. */
  readonly answer: string;
}

export function compileProcesses(): void {
  const entryPoints = ['bench/processes/*.ts'];
  buildSync({ entryPoints, outdir: PROCESSES, format: 'esm', platform: 'node' });
}

/** Every input of each table, once a rerun's addition is there. */
export function inputsOf({ tables, rerun }: Case): [string, [Input, ...Input[]]][] {
  return Object.entries(tables).map(([name, input]) => [
    name,
    name === 'transactions' && rerun?.adding ? [input, rerun.adding] : [input],
  ]);
}

export async function runDuckdb(benchmark: Case, { data, scratch }: Setting): Promise<Contender> {
  const views = inputsOf(benchmark).map(([name, inputs]) => `CREATE VIEW ${name} AS FROM ${readerOf(inputs, data)};`);
  const output = join(scratch, benchmark.parquet ? 'duckdb.parquet' : 'duckdb.csv');
  const sql = `${views.join('\n')} COPY (${benchmark.sql}\n) TO ${literal(output)}`;
  return { ...(await measure(process.execPath, [join(PROCESSES, 'duckdb.js'), sql])), answer: answerAt(output) };
}

export async function runFanjoin(
  benchmark: Case,
  setting: Setting,
): Promise<Contender & { readonly receipt: Receipt }> {
  const { scratch, s3 } = setting;
  const outputName = benchmark.parquet ? 'fanjoin/' : 'fanjoin.csv';
  const place = s3 ? `${s3}${scratch}` : scratch;
  const runOn = async (tables: [string, Input[]][]): Promise<Measurement & { receipt: Receipt }> => {
    const specs = await Promise.all(tables.map(async ([name, inputs]) => [name, await tableOf(inputs, setting)]));
    const keys = { ...benchmark.settings, tables: Object.fromEntries(specs), output: `${place}/${outputName}` };
    return runJob(writeJob(benchmark, keys, scratch), `${place}/work`, benchmark.rerun !== undefined, setting);
  };

  if (benchmark.rerun) await runOn(Object.entries(benchmark.tables).map(([name, input]) => [name, [input]]));
  const measurement = await runOn(inputsOf(benchmark));
  if (s3) await download(`${place}/${outputName}`, join(scratch, outputName));
  return { ...measurement, answer: answerAt(join(scratch, benchmark.parquet ? 'fanjoin/*.parquet' : outputName)) };
}

function writeJob({ sql, module }: Case, keys: object, scratch: string): string {
  const path = join(scratch, module ? 'job.ts' : 'job.json');
  const overlay = `import job from ${JSON.stringify(resolve(module ?? ''))};\nexport default { ...job, ...${JSON.stringify(keys)} };`;
  writeFileSync(path, module ? overlay : JSON.stringify({ sql, ...keys }));
  return path;
}

async function runJob(
  job: string,
  work: string,
  cache: boolean,
  { library, scratch }: Setting,
): Promise<Measurement & { receipt: Receipt }> {
  const report = join(scratch, 'receipt.json');
  const args = library
    ? [join(PROCESSES, 'library.js'), job, work, String(cache)]
    : ['dist/cli.js', 'run', job, '--work', work, '--report', report, ...(cache ? [] : ['--no-cache'])];
  const measurement = await measure(process.execPath, args);
  return { ...measurement, receipt: JSON.parse(library ? measurement.stdout : readFileSync(report, 'utf8')) };
}

async function tableOf(inputs: readonly Input[], { data, s3 }: Setting): Promise<object> {
  const [{ columns, format }] = inputs as [Input];
  const paths = inputs.map(({ path }) => join(data, path));
  if (s3) for (const path of paths) await upload(path, `${s3}${path}`);
  return {
    path: paths.map((path) => `${s3 ?? ''}${path}`),
    ...(!FORMATS[format].header && { columns: Object.keys(columns) }),
  };
}

export async function upload(local: string, remote: string): Promise<void> {
  const store = createStore();
  if (statSync(local).isDirectory())
    for (const name of readdirSync(local)) await upload(join(local, name), `${remote}/${name}`);
  else if (!(await store.head(remote))) await store.write(remote, { concat: [local] });
}

export async function download(remote: string, local: string): Promise<void> {
  const store = createStore();
  if (!remote.endsWith('/')) await store.write(local, { concat: [remote] });
  else for await (const { path } of store.list(remote)) await download(path, join(local, path.slice(remote.length)));
}
