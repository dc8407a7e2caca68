// npm run bench -- [PATTERN] [--scale 1] [--repeat 1] [--minio] [--library] [--no-peers] [--stages] [--data FOLDER]
import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { DuckDBInstance } from '@duckdb/node-api';
import { createStore } from '../engine/store/index.ts';
import { formatBytes, sum } from '../engine/units.ts';
import type { Receipt } from '../index.ts';
import { LOOPBACK_ONLY } from '../scripts/loopback.ts';
import { startMinio } from '../scripts/minio.ts';
import { CASES, type Case } from './cases.ts';
import { compileProcesses, inputsOf, runDuckdb, runFanjoin, type Setting } from './contenders.ts';
import { generate, warm } from './inputs.ts';
import type { Measurement } from './measure.ts';
import { runPeers } from './peers.ts';

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    scale: { type: 'string', default: '1' },
    repeat: { type: 'string', default: '1' },
    data: { type: 'string', default: join(tmpdir(), 'fanjoin-bench') },
    minio: { type: 'boolean', default: false },
    library: { type: 'boolean', default: false },
    'no-peers': { type: 'boolean', default: false },
    stages: { type: 'boolean', default: false },
  },
});
const pattern = new RegExp(`^(${positionals.join('|') || '.*'})$`);
const duckdb = await (await DuckDBInstance.create()).connect();

Object.assign(process.env, LOOPBACK_ONLY);
await using minio = flags.minio ? await startMinio() : undefined;
Object.assign(process.env, minio?.env);
await minio?.createBucket('bench');
compileProcesses();

console.log(
  `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}, scale ${flags.scale}, median of ${flags.repeat}`,
);
console.log(
  `fanjoin through the ${flags.library ? 'library' : 'command'} on ${minio ? 'MinIO' : 'a folder'}; the others on a folder\n`,
);
console.log('| Case | Time | CPU | Largest process | DuckDB time | CPU | Memory | Ratio | Target |');
console.log('|---|--:|--:|--:|--:|--:|--:|--:|---|');

const notes: string[] = [];
const withPeers: { benchmark: Case; seconds: number; baseline: number; checksum: string; data: string }[] = [];
for (const benchmark of CASES.filter(({ name }) => pattern.test(name))) await compare(benchmark);
if (!flags['no-peers']) await comparePeers();
console.log(`\n${notes.join('\n')}`);

async function compare(benchmark: Case): Promise<void> {
  const scale = benchmark.scale ?? Number(flags.scale);
  const data = join(flags.data, `scale-${scale}`);
  for (const input of inputsOf(benchmark).flatMap(([, inputs]) => inputs)) {
    await generate(input, data, scale, duckdb);
    await warm(input, data);
  }

  const rounds: Round[] = [];
  for (let round = 0; round < Number(flags.repeat); round++)
    rounds.push(
      await inScratch((scratch) =>
        runBoth(benchmark, { data, scratch, library: flags.library, s3: minio && 's3://bench' }),
      ),
    );
  const ours = median(rounds.map((round) => round.ours));
  const theirs = median(rounds.map((round) => round.theirs));
  const ratio = ours.seconds / theirs.seconds;
  const verdict =
    benchmark.target === undefined ? '' : `${benchmark.target}, ${ratio <= benchmark.target ? 'met' : 'missed'}`;
  console.log(`| ${benchmark.name} | ${cells(ours)} | ${cells(theirs)} | ${ratio.toFixed(2)} | ${verdict} |`);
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
  const checksum = await checksumOf(theirs.answer);
  await checkAnswer(ours.answer, checksum, `fanjoin's answer to ${benchmark.name}`);
  return { ours, theirs, checksum };
}

async function comparePeers(): Promise<void> {
  const [first] = withPeers;
  if (!first) return;
  await inScratch(async (scratch) => {
    const peers = await runPeers(join(first.data, 'users.tsv'), join(first.data, 'transactions.tsv'), scratch);
    if (peers.length === 0)
      notes.push('For Spark and Hadoop too: micromamba install -c conda-forge pyspark=4.1 openjdk=17');
    for (const peer of peers) {
      await checkAnswer(peer.answer, first.checksum, `${peer.name}'s answer`);
      console.log(`| join on ${peer.name} | ${cells(peer)} | | | | ${(peer.seconds / first.baseline).toFixed(2)} | |`);
      const speeds = withPeers.map(
        ({ benchmark, seconds }) => `${benchmark.name} ${(peer.seconds / seconds).toFixed(1)}`,
      );
      notes.push(`Times ${peer.name}'s speed: ${speeds.join(', ')}`);
    }
  });
}

/** The same for the same rows in any order. Fractions count to 9 digits, since a floating-point sum depends on order. */
async function checksumOf(rows: string): Promise<string> {
  const value = `CASE WHEN regexp_full_match(COLUMNS(*)::VARCHAR, '-?\\d+\\.\\d{5,}') THEN printf('%.8e', COLUMNS(*)::VARCHAR::DOUBLE) ELSE COLUMNS(*)::VARCHAR END`;
  return String(
    (
      await duckdb.runAndReadAll(`SELECT count(*), sum(hash(*COLUMNS(*))) FROM (SELECT ${value} FROM ${rows})`)
    ).getRowsJS(),
  );
}

async function checkAnswer(rows: string, expected: string, whose: string): Promise<void> {
  const actual = await checksumOf(rows);
  if (actual !== expected)
    throw new Error(`${whose} is not DuckDB's: rows and checksum are ${actual}, not ${expected}.`);
}

async function inScratch<T>(work: (scratch: string) => Promise<T>): Promise<T> {
  const scratch = mkdtempSync(join(flags.data, 'run-'));
  try {
    return await work(scratch);
  } finally {
    rmSync(scratch, { recursive: true });
    const store = createStore();
    if (minio) for await (const { path } of store.list(`s3://bench${scratch}`)) await store.delete([path]);
  }
}

function median<T extends Measurement>(measurements: readonly T[]): T {
  return measurements.toSorted((a, b) => a.seconds - b.seconds)[measurements.length >> 1] as T;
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
