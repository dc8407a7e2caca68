import { join } from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import { formatBytes, KB, sum } from '../../engine/units.ts';
import { agreeToTheirDigits, answerAt, checksumOf } from '../answers.ts';
import { download, upload } from '../contenders.ts';
import { warmPath } from '../inputs.ts';
import { inScratch } from '../scratch.ts';
import { asIceberg, type Making, make, type Workload, workloadIn } from './data.ts';
import { columnsOf, DUCKDB, type Engine, FANJOIN, peerEngines, runEngine, type Timing } from './engines.ts';
import type { Suite } from './suites.ts';

export interface SuiteOptions extends Making {
  readonly repeat: number;
  readonly queries?: RegExp;
  readonly peers: boolean;
  /** An `s3://` prefix on MinIO, if a suite needs one. */
  readonly s3?: string;
}

const ON_MINIO: Engine = { ...FANJOIN, name: 'fanjoin on MinIO' };
const FROM_ICEBERG: Engine = { ...FANJOIN, name: 'fanjoin from Iceberg' };
const SMALLEST_SPLIT = 64 * KB;

/** Prints a suite's times, and gives the answers that were not DuckDB's. */
export async function compareSuite(suite: Suite, options: SuiteOptions): Promise<string[]> {
  const { data, scale, duckdb, s3 } = options;
  const workload = workloadIn(await make(suite.data, options), options.queries);
  const splitSize = Math.max(SMALLEST_SPLIT, Math.round(suite.splitSize * Math.min(1, scale)));
  const iceberg = suite.iceberg ? workloadIn(await make(asIceberg(suite.data), options)) : undefined;
  const ours = [FANJOIN, ...(suite.minio ? [ON_MINIO] : []), ...(iceberg ? [FROM_ICEBERG] : [])];
  const peers = suite.peers && options.peers ? peerEngines() : [];
  const columns = await columnsOf(workload, duckdb);
  const timings = new Map<Engine, Timing[]>();
  const wrong = new Set<string>();

  for (let round = 0; round < options.repeat; round++) {
    await inScratch(data, s3, async (scratch) => {
      // The others take many minutes, so they run once.
      for (const engine of [DUCKDB, ...ours, ...(round === 0 ? peers : [])]) {
        const folder = join(scratch, engine.name.replaceAll(' ', '-'));
        const remote = engine === ON_MINIO ? s3 : undefined;
        const tables = await placed((engine === FROM_ICEBERG && iceberg ? iceberg : workload).tables, remote);
        const answers = `${remote ?? ''}${folder}`;
        const order = { ...workload, tables, answers, work: `${answers}-work`, splitSize, columns };
        timings.set(engine, [
          ...(timings.get(engine) ?? []),
          await runEngine(engine, order, join(folder, 'order.json')),
        ]);
        if (remote) await download(`${answers}/`, folder);
        for (const name of Object.keys(workload.queries)) {
          const [expected, actual] = [join(scratch, DUCKDB.name), folder].map((at) =>
            answerAt(join(at, `${name}.csv`)),
          );
          const agree = peers.includes(engine) ? agreeToTheirDigits : agreeByChecksum;
          if (!(await agree(expected as string, actual as string, duckdb)))
            wrong.add(`${suite.name} ${name} on ${engine.name}`);
        }
      }
    });
  }
  console.log(`\n### ${suite.name}, in splits of ${formatBytes(splitSize)}\n`);
  console.log(report(Object.keys(workload.queries), timings));
  if (suite.peers && options.peers && peers.length < 2) {
    console.log('For Trino and Spark, put on the PATH: micromamba install -c conda-forge trino-server=434 pyspark=4.1');
  }
  return [...wrong];
}

async function agreeByChecksum(expected: string, actual: string, duckdb: DuckDBConnection): Promise<boolean> {
  return (await checksumOf(expected, duckdb)) === (await checksumOf(actual, duckdb));
}

/** Puts the tables in the file cache, or on MinIO. */
async function placed(tables: Workload['tables'], s3: string | undefined): Promise<Workload['tables']> {
  for (const folder of Object.values(tables)) await (s3 ? upload(folder, `${s3}${folder}`) : warmPath(folder));
  return Object.fromEntries(Object.entries(tables).map(([name, folder]) => [name, `${s3 ?? ''}${folder}`]));
}

function report(queries: readonly string[], timings: ReadonlyMap<Engine, readonly Timing[]>): string {
  const engines = [...timings.keys()];
  const of = (engine: Engine, figure: (timing: Timing) => number): number => {
    const figures = (timings.get(engine) ?? []).map(figure).sort((a, b) => a - b);
    return figures[figures.length >> 1] ?? Number.NaN;
  };
  const seconds = (engine: Engine, query: string): number =>
    of(engine, (timing) => timing.queries[query] ?? Number.NaN);
  const total = (engine: Engine): number => sum(queries, (query) => seconds(engine, query));
  const cpu = (engine: Engine): number => of(engine, ({ cpuSeconds }) => cpuSeconds);
  const row = (label: string, figure: (engine: Engine) => number): string => {
    const cells = engines.map((engine) => `${figure(engine).toFixed(2)} s`);
    return `| ${label} | ${cells.join(' | ')} | ${(figure(FANJOIN) / figure(DUCKDB)).toFixed(2)} |`;
  };
  const ratio = (query: string): number => seconds(FANJOIN, query) / seconds(DUCKDB, query);
  const [worst = ''] = queries.toSorted((a, b) => ratio(b) - ratio(a));
  const comparisons = engines.slice(2).map((engine) => {
    const [time, cpuTime] = [total, cpu].map((figure) => (figure(engine) / figure(FANJOIN)).toFixed(2));
    if (engine === ON_MINIO) return `On MinIO it takes ${cpuTime} times the folder's CPU time, without MinIO's own.`;
    if (engine === FROM_ICEBERG)
      return `From Iceberg it takes ${time} times as long, and ${cpuTime} times the CPU time.`;
    return `It has ${time} times ${engine.name}'s speed.`;
  });
  return [
    `| Query | ${engines.map(({ name }) => name).join(' | ')} | Ratio |`,
    `|---|${'--:|'.repeat(engines.length + 1)}`,
    ...queries.map((query) => row(query, (engine) => seconds(engine, query))),
    row('Total', total),
    row('CPU, with start-up', cpu),
    '',
    [`fanjoin's highest ratio is ${ratio(worst).toFixed(2)}, for ${worst}.`, ...comparisons].join(' '),
  ].join('\n');
}
