import { bytesOf, type Piece, rowsOf } from '../model/piece.ts';
import type { Stage } from '../model/stage.ts';
import { GB, KB, MB } from '../units.ts';
import type { Reads } from './share.ts';

/** The most tasks in one stage: 25 TB at the default split size. */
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
/** DuckDB is fastest on a partition that is small. Past a few hundred tasks, starting them and their requests cost more. */
const REDUCER = { usual: 32 * MB, large: 128 * MB, largeFrom: 8 * GB };
const SMALLEST_USEFUL_SPLIT = 8 * MB;
const SMALLEST_SHARE = 512 * KB;
const STEP = 4;
const QUICK = { bytes: 8 * MB, rows: 1_000_000, ranges: 256 };

/** Input bytes per mapper, for a table of this size. Splits too small to repay a task are made only when `asked` to fan out. */
export function defaultSplitSize(tableBytes: number, asked: boolean): number {
  return Math.max(asked ? 0 : SMALLEST_USEFUL_SPLIT, steppedShare(tableBytes, LARGEST_SPLIT));
}

/** Weight per reducer, for a shuffle of this weight. */
export function reducerWeight(shuffleWeight: number): number {
  return shuffleWeight >= REDUCER.largeFrom ? REDUCER.large : steppedShare(shuffleWeight, REDUCER.usual);
}

/** Whether a stage of one task would be done before a turn had started. The job's own code is never run so. */
export function isQuick({ work, inputs }: Stage, { bytes, ranges, rows }: Reads): boolean {
  const readsOnlyStages = inputs.length > 0 && inputs.every(({ from }) => 'stage' in from);
  return work.kind === 'sql' && readsOnlyStages && bytes <= QUICK.bytes && rows <= QUICK.rows && ranges <= QUICK.ranges;
}

/** Roughly the work in some pieces. Rows count too, since repetitive ones compress to nothing. */
export function weightOf(pieces: readonly Piece[]): number {
  return Math.max(bytesOf(pieces), 4 * rowsOf(pieces));
}

/** The largest share that keeps four tasks busy. It moves in large steps, so that a new file seldom changes it. */
function steppedShare(total: number, largest: number): number {
  let share = largest;
  while (share > SMALLEST_SHARE && total < STEP * share) share /= STEP;
  return share;
}
