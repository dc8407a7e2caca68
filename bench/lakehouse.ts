// npm run bench:lakehouse -- [write] [upsert] [--rows 30000000] [--changes 100000] [--repeat 1]
import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { DuckDBInstance } from '@duckdb/node-api';
import { literal } from '../engine/duckdb/sql-text.ts';
import type { OutputSpec } from '../engine/model/job.ts';
import { formatCount } from '../engine/units.ts';
import { LOOPBACK_ONLY } from '../scripts/loopback.ts';
import { type Measurement, measure, medianOf } from './measure.ts';
import { PEER_SOURCES } from './peers.ts';
import { findPython } from './programs.ts';
import { inScratch } from './scratch.ts';

const DAYS = 30;
const TOTALS = 'SELECT count(*) AS n, sum(amount) AS total';
const PEERS = { pyiceberg: 'import pyiceberg.catalog.sql', 'delta-rs': 'import deltalake, pyarrow' };

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rows: { type: 'string', default: '30000000' },
    changes: { type: 'string', default: '100000' },
    repeat: { type: 'string', default: '1' },
  },
});
const [rows, changes] = [Number(flags.rows), Number(flags.changes)];
const duckdb = await (await DuckDBInstance.create()).connect();
Object.assign(process.env, LOOPBACK_ONLY);

await inScratch(tmpdir(), undefined, async (data) => {
  const [orders, recent] = [join(data, 'orders.parquet'), join(data, 'recent.parquet')];
  await generate(orders, `range(${rows})`, 0);
  // Half of the changes replace every other one of the latest rows, and half are new.
  await generate(recent, `range(${rows - changes}, ${rows + changes}, 2)`, 1);
  const wants = (name: string): boolean => positionals.length === 0 || positionals.includes(name);
  if (wants('write')) await compareWrites(orders, data);
  if (wants('upsert')) await compareUpserts(orders, recent, data);
});

async function generate(file: string, ids: string, seed: number): Promise<void> {
  await duckdb.run(`COPY (
    SELECT id, DATE '2026-06-01' + (id * ${DAYS} // ${rows})::INTEGER AS day, 'customer-' || hash(id) % 1000000 AS customer,
      (hash(id + ${seed}) % 100000 / 100)::DECIMAL(18,2) AS amount
    FROM ${ids} AS ids(id)) TO ${literal(file)}`);
}

async function compareWrites(orders: string, data: string): Promise<void> {
  const expected = await totalsOf(literal(orders));
  console.log(
    `Writing ${formatCount(rows)} rows\n\n| Partitions | Folder | CPU | Iceberg | CPU | Ratio |\n|---|--:|--:|--:|--:|--:|`,
  );
  for (const partitionBy of [[], ['day']]) {
    const write = (format: OutputSpec['format']): Promise<Measurement> =>
      repeated(data, async (scratch) => {
        const run = await writeWithFanjoin(orders, scratch, { format, partitionBy });
        check(`fanjoin's ${format}`, await readWithFanjoin(scratch), expected);
        return run;
      });
    const [folder, iceberg] = [await write('parquet'), await write('iceberg')];
    const ratio = (iceberg.seconds / folder.seconds).toFixed(2);
    console.log(`| ${partitionBy.length > 0 ? DAYS : 'none'} | ${times(folder)} | ${times(iceberg)} | ${ratio} |`);
  }
}

async function compareUpserts(orders: string, recent: string, data: string): Promise<void> {
  const unchanged = `FROM ${literal(orders)} ANTI JOIN ${literal(recent)} USING (id)`;
  const expected = await totalsOf(`(${unchanged} UNION ALL FROM ${literal(recent)})`);
  const table = { format: 'iceberg', partitionBy: ['day'] } as const;
  const ours = await repeated(data, async (scratch) => {
    await writeWithFanjoin(orders, scratch, table);
    const run = await writeWithFanjoin(recent, scratch, { ...table, mode: 'upsert', key: ['id'] });
    check("fanjoin's upsert", await readWithFanjoin(scratch), expected);
    return run;
  });
  console.log(`\nUpserting ${formatCount(changes)} rows into ${formatCount(rows)}\n`);
  console.log("| System | Time | CPU | Without start-up | That, over fanjoin's whole time |\n|---|--:|--:|--:|--:|");
  console.log(`| fanjoin | ${times(ours)} | | |`);
  for (const [name, imports] of Object.entries(PEERS)) {
    const python = findPython(imports);
    if (python === undefined) {
      console.log(`| ${name} | not installed | | | |`);
      continue;
    }
    const theirs = await repeated(data, async (scratch) => {
      const call = (action: string, ...file: string[]): Promise<Measurement> =>
        measure(python, [join(PEER_SOURCES, 'upsert.py'), name, action, scratch, ...file]);
      await call('create', orders);
      const run = await call('upsert', recent);
      check(name, (await call('check')).stdout, expected);
      return run;
    });
    const own = Number(theirs.stdout);
    console.log(`| ${name} | ${times(theirs)} | ${own.toFixed(2)} s | ${(own / ours.seconds).toFixed(2)} |`);
  }
}

function writeWithFanjoin(file: string, scratch: string, keys: Omit<OutputSpec, 'path'>): Promise<Measurement> {
  return runFanjoin({ sql: 'FROM t', tables: { t: file }, output: { path: 'table/', ...keys } }, scratch);
}

async function readWithFanjoin(scratch: string): Promise<string> {
  const { stdout } = await runFanjoin({ sql: `${TOTALS} FROM t`, tables: { t: 'table/' } }, scratch);
  return stdout.slice(stdout.indexOf('\n'));
}

function runFanjoin(job: object, scratch: string): Promise<Measurement> {
  const file = join(scratch, 'job.json');
  writeFileSync(file, JSON.stringify(job));
  return measure(process.execPath, ['dist/cli.js', 'run', file, '--no-cache', '--work', join(scratch, 'work')]);
}

async function totalsOf(from: string): Promise<string> {
  return String((await duckdb.runAndReadAll(`${TOTALS} FROM ${from}`)).getRowsJson()[0]);
}

function check(who: string, found: string, expected: string): void {
  if (found.trim() !== expected) throw new Error(`${who} gives ${found.trim()}, and DuckDB ${expected}.`);
}

async function repeated(data: string, round: (scratch: string) => Promise<Measurement>): Promise<Measurement> {
  const runs: Measurement[] = [];
  while (runs.length < Number(flags.repeat)) runs.push(await inScratch(data, undefined, round));
  return medianOf(runs);
}

function times({ seconds, cpuSeconds }: Measurement): string {
  return `${seconds.toFixed(2)} s | ${cpuSeconds.toFixed(2)} s`;
}
