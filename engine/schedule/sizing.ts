import { known } from '../errors.ts';
import { bytesOf, type Piece, rowsOf } from '../model/piece.ts';
import { runsCode, type Stage } from '../model/stage.ts';
import type { TableSummary } from '../model/table.ts';
import { AWS, type Storage } from '../receipt/aws-model.ts';
import { GB, KB, MB, sum } from '../units.ts';
import type { Reads } from './share.ts';

/** The most tasks in one stage: 200 TB at the default split size. */
export const MAX_STAGE_TASKS = 200_000;

/** Of a machine's memory, what a run's tasks may use together. */
export const MACHINE_SHARE = 0.7;

/** Memory for one of many local tasks, unless the job says otherwise. */
export const TASK_MEMORY = 1.5 * GB;

/** DuckDB's part of a task's memory. The rest is for Node, and for what DuckDB allocates without counting. */
export function databaseMemory(taskBytes: number): number {
  return Math.floor(Math.max((taskBytes * 2) / 3, taskBytes - 2 * GB));
}

/** What is left of the benchmark's keys once they are shuffled. */
export const COMPRESSED_SHARE = 0.42;

export const LARGEST_SPLIT = 128 * MB;
/** DuckDB is fastest on a partition that is small, so one is larger only if they would not all run at once. */
const REDUCER = { usual: 32 * MB, most: 512 * MB };
/** A reducer takes more than its usual weight, up to this, where that saves a merging stage or many requests. */
export const HEAVY_REDUCER = 256 * MB;
/** Past this, a mapper's share is a burden on its disk and a long loss if it fails. */
const HUGEST_SPLIT = GB;
const SMALLEST_USEFUL_SPLIT = 8 * MB;
/** The smallest shares, of a job that is told to fan out and of a shuffle. */
const SMALLEST = { split: 512 * KB, reducer: 2 * MB };
const STEP = 4;
const QUICK = { bytes: 8 * MB, rows: 1_000_000, ranges: 256 };

/** Input bytes per mapper, for a table of this size. Splits too small to repay a task are made only when `asked` to fan out. */
export function defaultSplitSize(tableBytes: number, asked: boolean): number {
  return Math.max(asked ? 0 : SMALLEST_USEFUL_SPLIT, steppedShare(tableBytes, LARGEST_SPLIT, SMALLEST.split));
}

/** Up to `widening` times the size, as far as that still keeps four tasks busy. */
export function widenedSplitSize(size: number, widening: number, tableBytes: number): number {
  const fits = size * widening <= Math.min(HUGEST_SPLIT, tableBytes / STEP);
  return widening === 1 || fits ? size * widening : widenedSplitSize(size, widening / 2, tableBytes);
}

/** The split size that keeps a table to so many mappers, or 0 if the usual one does. */
export function hugeSplitSize(tableBytes: number, mostMappers: number): number {
  const needed = 2 ** Math.ceil(Math.log2(tableBytes / mostMappers));
  return needed > LARGEST_SPLIT ? Math.min(needed, HUGEST_SPLIT) : 0;
}

/**
 * Each reducer asks every writer for its rows, so past some number more reducers only wait for S3. This is the weight
 * at which the wait is as long as the work.
 */
export function weightForRequests(shuffleWeight: number, writers: number, { readsPerSecond }: Storage): number {
  return Math.min(HEAVY_REDUCER, Math.sqrt((shuffleWeight * writers * AWS.reducerBytesPerSecond) / readsPerSecond));
}

/** Weight per reducer, for a shuffle of this weight. */
export function reducerWeight(shuffleWeight: number): number {
  const inOneWave = 2 ** Math.ceil(Math.log2(shuffleWeight / AWS.concurrency));
  return inOneWave > REDUCER.usual
    ? Math.min(inOneWave, REDUCER.most)
    : steppedShare(shuffleWeight, REDUCER.usual, SMALLEST.reducer);
}

/**
 * Whether a stage of one task would be done before a turn had started. The job's own code is never run so, and nor is
 * a table whose rows cannot be told in advance.
 */
export function isQuick(
  { work, inputs }: Stage,
  reads: Reads,
  tables: Readonly<Record<string, TableSummary>>,
): boolean {
  const read = inputs.flatMap(({ from }) => ('table' in from ? known(tables[from.table]) : []));
  const rows = reads.rows + sum(read, (table) => (table.hasStatistics ? table.estimatedRows : Infinity));
  const isLittle = reads.bytes <= QUICK.bytes && rows <= QUICK.rows && reads.ranges <= QUICK.ranges;
  return !runsCode(work) && inputs.length > 0 && isLittle;
}

/** Roughly the work in some pieces. Rows count too, since repetitive ones compress to nothing. */
export function weightOf(pieces: readonly Piece[]): number {
  return Math.max(bytesOf(pieces), 4 * rowsOf(pieces));
}

/** The largest share that keeps four tasks busy. It moves in large steps, so that a new file seldom changes it. */
function steppedShare(total: number, largest: number, smallest: number): number {
  let share = largest;
  while (share > smallest && total < STEP * share) share /= STEP;
  return share;
}
