import { formatBytes, MB, sum } from '../units.ts';
import { bytesOf } from './algebra/estimate.ts';
import { unique } from './algebra/expression.ts';
import { nodesBelow, type Rel, type Scan } from './algebra/relation.ts';
import type { Stages } from './distribute/stages.ts';
import type { PlanSettings } from './query.ts';
import type { Stage } from './stage.ts';

/** Starting tasks for less than this takes longer than doing the work. */
const TINY_BYTES = 8 * MB;
/** Partial results are small if they are at most this share of the input. */
const SMALL_SHARE = 0.05;
/** DuckDB's hash tables and sorts take more room than the rows in them. */
const MEMORY_PER_BYTE = 2;

// When the user has set no strategy, split size or partitions, a job fans out only if that gains something.

export function whyTiny(rel: Rel, settings: PlanSettings): string | undefined {
  const bytes = inputBytes(rel);
  if (settings.fanOut || bytes > TINY_BYTES) return undefined;
  return `It runs in one task because the input is tiny (${formatBytes(bytes)}).`;
}

/** Counts and sums fan out even on one machine, so that the next run can reuse the mappers' results. */
export function whyNotWorthSpreading(rel: Rel, spread: readonly Stage[], stages: Stages): string | undefined {
  const { fanOut, machineBytes } = stages.settings;
  if (fanOut || machineBytes === undefined) return undefined;
  const moved = spread.filter(({ id }) => !stages.broadcasts.has(id)).map((stage) => stage.estimatedBytes);
  const needed = sum(scansOf(rel), ({ source, fields }) => bytesOf(source.rows, fields));
  if (Math.max(...moved) <= inputBytes(rel) * SMALL_SHARE || needed * MEMORY_PER_BYTE > machineBytes) return undefined;
  return 'It runs in one task, on all cores, because it fits this machine and a shuffle would only cost time.';
}

function scansOf(rel: Rel): Scan[] {
  return [...nodesBelow(rel)].filter((node) => node.kind === 'scan');
}

function inputBytes(rel: Rel): number {
  return sum(unique(scansOf(rel).map(({ source }) => source)), ({ bytes }) => bytes);
}
