import { formatBytes, MB, sum } from '../units.ts';
import { bytesOf } from './algebra/estimate.ts';
import { unique } from './algebra/expression.ts';
import { nodesBelow, type Rel } from './algebra/relation.ts';
import type { Built } from './build.ts';
import type { PlanSettings } from './query.ts';

/** Starting tasks for less than this takes longer than doing the work. */
const TINY_BYTES = 8 * MB;
/** Partial results are small if they are at most this share of the input. */
const SMALL_SHARE = 0.05;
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
  const { outputs, broadcasts } = spread();
  const isSmall = outputs.every(
    ({ stage }) => broadcasts.has(stage.id) || stage.estimatedBytes <= inputBytes * SMALL_SHARE,
  );
  if (isSmall) return undefined;
  return 'It runs in one task, on all cores, because it fits this machine and a shuffle would only cost time.';
}
