// npm run bench -- [PATTERN] [--scale 1] [--repeat 1] [--data FOLDER] [--prepare] [--no-peers]
//   for cases: [--minio] [--library] [--stages]; for suites: [--queries PATTERN]
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { DuckDBInstance } from '@duckdb/node-api';
import { formatBytes, sum } from '../engine/units.ts';
import type { Receipt } from '../index.ts';
import { LOOPBACK_ONLY } from '../scripts/loopback.ts';
import { startMinio } from '../scripts/minio.ts';
import { checksumOf } from './answers.ts';
import { CASES, type Case } from './cases.ts';
import { compileProcesses, inputsOf, runDuckdb, runFanjoin, type Setting } from './contenders.ts';
import { generate, warmPath } from './inputs.ts';
import { type Measurement, medianOf } from './measure.ts';
import { runPeers } from './peers.ts';
import { inScratch } from './scratch.ts';
import { compareSuite } from './suites/compare.ts';
import { asIceberg, make } from './suites/data.ts';
import { SUITES } from './suites/suites.ts';

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    scale: { type: 'string', default: '1' },
    repeat: { type: 'string', default: '1' },
    data: { type: 'string', default: join(tmpdir(), 'fanjoin-bench') },
    minio: { type: 'boolean', default: false },
    library: { type: 'boolean', default: false },
    'no-peers': { type: 'boolean', default: false },
    prepare: { type: 'boolean', default: false },
    queries: { type: 'string' },
    stages: { type: 'boolean', default: false },
  },
});
const pattern = new RegExp(`^(${positionals.join('|') || '.*'})$`);
const cases = CASES.filter(({ name }) => pattern.test(name));
const suites = SUITES.filter(({ name }) => pattern.test(name));
if (cases.length + suites.length === 0) {
  throw new Error(`Nothing matches. There are ${[...SUITES, ...CASES].map(({ name }) => name).join(', ')}.`);
}
const duckdb = await (await DuckDBInstance.create()).connect();
const dataAt = (scale = Number(flags.scale)): string => join(flags.data, `scale-${scale}`);
const making = { data: dataAt(), scale: Number(flags.scale), duckdb };

for (const { data, iceberg } of suites) await make(iceberg ? asIceberg(data) : data, making);
for (const benchmark of cases) {
  const { scale = making.scale } = benchmark;
  for (const [, inputs] of inputsOf(benchmark))
    for (const input of inputs) await generate(input, dataAt(scale), scale, duckdb);
}
if (flags.prepare) process.exit();

Object.assign(process.env, LOOPBACK_ONLY);
await using minio = flags.minio || suites.some((suite) => suite.minio) ? await startMinio() : undefined;
Object.assign(process.env, minio?.env);
await minio?.createBucket('bench');
const s3 = minio && 's3://bench';
compileProcesses();

console.log(
  `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}, scale ${flags.scale}, median of ${flags.repeat}`,
);
const notes: string[] = [];
const withPeers: { benchmark: Case; seconds: number; baseline: number; checksum: string; data: string }[] = [];

for (const suite of suites) {
  const queries = flags.queries === undefined ? undefined : new RegExp(flags.queries);
  const options = { ...making, repeat: Number(flags.repeat), queries, peers: !flags['no-peers'], s3 };
  for (const answer of await compareSuite(suite, options)) {
    console.log(`The answer to ${answer} is not DuckDB's.`);
    process.exitCode = 1;
  }
}
if (cases.length > 0) await compareCases();

async function compareCases(): Promise<void> {
  const how = `through the ${flags.library ? 'library' : 'command'} on ${flags.minio ? 'MinIO' : 'a folder'}`;
  console.log(`\nfanjoin ${how}; the others on a folder\n`);
  console.log('| Case | Time | CPU | Largest process | DuckDB time | CPU | Memory | Ratio |');
  console.log('|---|--:|--:|--:|--:|--:|--:|--:|');
  for (const benchmark of cases) await compare(benchmark);
  if (!flags['no-peers']) await comparePeers();
  console.log(`\n${notes.join('\n')}`);
}

async function compare(benchmark: Case): Promise<void> {
  const data = dataAt(benchmark.scale);
  for (const [, inputs] of inputsOf(benchmark)) for (const { path } of inputs) await warmPath(join(data, path));

  const rounds: Round[] = [];
  for (let round = 0; round < Number(flags.repeat); round++)
    rounds.push(
      await inScratch(data, s3, (scratch) =>
        runBoth(benchmark, { data, scratch, library: flags.library, s3: flags.minio ? s3 : undefined }),
      ),
    );
  const ours = medianOf(rounds.map((round) => round.ours));
  const theirs = medianOf(rounds.map((round) => round.theirs));
  const ratio = ours.seconds / theirs.seconds;
  console.log(`| ${benchmark.name} | ${cells(ours)} | ${cells(theirs)} | ${ratio.toFixed(2)} |`);
  if (flags.stages)
    for (const stage of ours.receipt.stages)
      console.log(
        `|   ${stage.title}: ${stage.tasks} tasks, ${stage.rowsIn} rows in, ${stage.rowsOut} out | ${stage.seconds} s | ${taskSeconds(stage).toFixed(1)} s in tasks |`,
      );
  if (benchmark.name === 'join-shuffle')
    notes.push(taskSpeeds(ours.receipt), `No worker had more than ${formatBytes(ours.diskBytes)} on its disk.`);
  if (benchmark.peers)
    withPeers.push({
      benchmark,
      seconds: ours.seconds,
      baseline: theirs.seconds,
      checksum: rounds[0]?.checksum ?? '',
      data,
    });
}

interface Round {
  readonly ours: Awaited<ReturnType<typeof runFanjoin>>;
  readonly theirs: Measurement;
  readonly checksum: string;
}

async function runBoth(benchmark: Case, setting: Setting): Promise<Round> {
  const theirs = await runDuckdb(benchmark, setting);
  const ours = await runFanjoin(benchmark, setting);
  const checksum = await checksumOf(theirs.answer, duckdb);
  await checkAnswer(ours.answer, checksum, `fanjoin's answer to ${benchmark.name}`);
  return { ours, theirs, checksum };
}

async function comparePeers(): Promise<void> {
  const [first] = withPeers;
  if (!first) return;
  await inScratch(first.data, undefined, async (scratch) => {
    const peers = await runPeers(join(first.data, 'users.tsv'), join(first.data, 'transactions.tsv'), scratch);
    if (peers.length === 0)
      notes.push('For Spark and Hadoop too: micromamba install -c conda-forge pyspark=4.1 openjdk=17');
    for (const peer of peers) {
      await checkAnswer(peer.answer, first.checksum, `${peer.name}'s answer`);
      console.log(`| join on ${peer.name} | ${cells(peer)} | | | | ${(peer.seconds / first.baseline).toFixed(2)} |`);
      const speeds = withPeers.map(
        ({ benchmark, seconds }) => `${benchmark.name} ${(peer.seconds / seconds).toFixed(1)}`,
      );
      notes.push(`Times ${peer.name}'s speed: ${speeds.join(', ')}`);
    }
  });
}

async function checkAnswer(rows: string, expected: string, whose: string): Promise<void> {
  const actual = await checksumOf(rows, duckdb);
  if (actual !== expected)
    throw new Error(`${whose} is not DuckDB's: rows and checksum are ${actual}, not ${expected}.`);
}

function cells({ seconds, cpuSeconds, peakBytes }: Measurement): string {
  return `${seconds.toFixed(2)} s | ${cpuSeconds > 0 ? `${cpuSeconds.toFixed(1)} s` : ''} | ${formatBytes(peakBytes)}`;
}

function taskSeconds({ timeline }: Receipt['stages'][number]): number {
  return sum(timeline, ([, milliseconds]) => milliseconds) / 1000;
}

function taskSpeeds({ stages }: Receipt): string {
  const [mappers, reducers] = ['map', 'reduce'].map((kind) => {
    const chosen = stages.filter((stage) => stage.kind === kind);
    return Math.round(sum(chosen, (stage) => stage.bytesRead) / 1e6 / sum(chosen, taskSeconds));
  });
  return `In join-shuffle, on one thread, a mapper takes in ${mappers} MB/s of text and a reducer ${reducers} MB/s of shuffle data.`;
}
