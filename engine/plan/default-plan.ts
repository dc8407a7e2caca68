import { formatBytes, MB, sum } from '../units.ts';
import { bytesOf } from './algebra/estimate.ts';
import { unique } from './algebra/expression.ts';
import { nodesBelow, type Rel } from './algebra/relation.ts';
import type { Built } from './build.ts';
import type { PlanSettings } from './query.ts';

/** Starting tasks for less than this takes longer than doing the work. */
export const TINY_BYTES = 16 * MB;
/** One task on a machine does this much in about the time that it takes to reuse the results of several. */
const QUICK_BYTES = 256 * MB;
/** Partial results are small if they are at most this share of the input. */
export const SMALL_SHARE = 0.05;
/** DuckDB's hash tables and sorts take more room than the rows in them. */
const MEMORY_PER_BYTE = 2;

/**
 * Unless the user asks for it, a job fans out only where that gains something. Counts and sums do, even on one machine,
 * since the next run can reuse the mappers' results. `spread` gives the stages that it would have.
 */
export function whyNotFanOut(
  rel: Rel,
  { fanOut, machineBytes }: PlanSettings,
  spread: () => Built,
): string | undefined {
  if (fanOut) return undefined;
  const scans = [...nodesBelow(rel)].filter((node) => node.kind === 'scan');
  const inputBytes = sum(unique(scans.map(({ source }) => source)), ({ bytes }) => bytes);
  if (inputBytes <= TINY_BYTES) return `It runs in one task because the input is tiny (${formatBytes(inputBytes)}).`;
  const needed = sum(scans, ({ source, fields }) => bytesOf(source.rows, fields)) * MEMORY_PER_BYTE;
  if (machineBytes === undefined || needed > machineBytes) return undefined;
  if (inputBytes > QUICK_BYTES && leavesLittle(spread(), inputBytes)) return undefined;
  return 'It runs in one task, on all cores, because it fits this machine and a shuffle would only cost time.';
}

function leavesLittle({ outputs, broadcasts }: Built, inputBytes: number): boolean {
  return outputs.every(({ stage }) => broadcasts.has(stage.id) || stage.estimatedBytes <= inputBytes * SMALL_SHARE);
}
