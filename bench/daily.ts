// npm run bench:daily -- [--days 1000] [--repeat 9] [--minio]
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { LOOPBACK_ONLY } from '../scripts/loopback.ts';
import { startMinio } from '../scripts/minio.ts';
import { type Measurement, measure, medianOf } from './measure.ts';

const { values: flags } = parseArgs({
  options: {
    days: { type: 'string', default: '1000' },
    repeat: { type: 'string', default: '9' },
    minio: { type: 'boolean', default: false },
  },
});
const [days, repeat] = [Number(flags.days), Number(flags.repeat)];

Object.assign(process.env, LOOPBACK_ONLY);
await using minio = flags.minio ? await startMinio() : undefined;
Object.assign(process.env, minio?.env);
await minio?.createBucket('bench');
const scratch = mkdtempSync(join(tmpdir(), 'fanjoin-bench-daily-'));
writeFileSync(
  join(scratch, 'sales.csv'),
  `shop,amount\n${Array.from({ length: 100 }, (_, n) => `${n},${n}.50\n`).join('')}`,
);

/** Writes `count` days, from the one with this number, in one run of the command. */
function writeDays(output: string, first: number, count: number): Promise<Measurement> {
  const job = {
    sql: `SELECT DATE '2020-01-01' + n::INTEGER AS day, sales.* FROM sales, range($first, $first + $count) AS days(n)`,
    tables: { sales: '*.csv' },
    params: { first, count },
    output: {
      path: `${minio ? 's3://bench' : scratch}/${output}/`,
      partitionBy: ['day'],
      mode: 'overwrite',
      where: `day - DATE '2020-01-01' BETWEEN $first AND $first + $count - 1`,
    },
  };
  const file = join(scratch, 'job.json');
  writeFileSync(file, JSON.stringify(job));
  return measure(process.execPath, ['dist/cli.js', 'run', file, '--work', join(scratch, '.work')]);
}

try {
  await writeDays('long', 0, days);
  const [first, later]: [Measurement[], Measurement[]] = [[], []];
  for (let round = 0; round < repeat; round++) {
    first.push(await writeDays(`new-${round}`, days + repeat + round, 1));
    later.push(await writeDays('long', days + round, 1));
  }
  console.log(`Adding a day on ${minio ? 'MinIO' : 'a folder'}, median of ${repeat}\n`);
  console.log(`| | To a new output | To one of ${days} days | Ratio |\n|---|--:|--:|--:|`);
  for (const [label, of] of [
    ['Time', 'seconds'],
    ['CPU', 'cpuSeconds'],
  ] as const) {
    const [before, after] = [medianOf(first)[of], medianOf(later)[of]];
    console.log(`| ${label} | ${before.toFixed(2)} s | ${after.toFixed(2)} s | ${(after / before).toFixed(2)} |`);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
