import { formatBytes, MB, sum } from '../units.ts';
import { bytesOf } from './algebra/estimate.ts';
import { unique } from './algebra/expression.ts';
import { nodesBelow, type Rel } from './algebra/relation.ts';
import type { Built, Verdict } from './build.ts';
import { isRowByRow } from './distribute/first-rows.ts';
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
export function judgeFanOut(rel: Rel, { fanOut, machineBytes }: PlanSettings, spread: () => Built): Verdict {
  const fansOut = (why: string): Verdict => ({ oneTask: false, reason: `It fans out because ${why}.` });
  const staysWhole = (why: string): Verdict => ({ oneTask: true, reason: `It runs in one task${why}.` });
  if (fanOut) return fansOut('the job sets strategy, splitSize or partitions, or has TypeScript steps');
  const mentions = [...nodesBelow(rel)].filter((node) => node.kind === 'table');
  const inputBytes = sum(unique(mentions.map(({ source }) => source)), ({ bytes }) => bytes);
  if (inputBytes <= TINY_BYTES) return staysWhole(` because the input is tiny (${formatBytes(inputBytes)})`);
  if (wantsOnlyFirstRows(rel)) return fansOut('its LIMIT needs only the first splits');
  if (machineBytes === undefined) return fansOut('its work area is in S3, where tasks are made to fit Lambda');
  const needed = sum(mentions, ({ source, fields }) => bytesOf(source.rows, fields)) * MEMORY_PER_BYTE;
  if (needed > machineBytes) return fansOut(`one task would need about ${formatBytes(needed)} of memory`);
  if (inputBytes > QUICK_BYTES && leavesLittle(spread(), inputBytes)) {
    return fansOut('its mappers leave little, so the next run can redo only the files that have changed');
  }
  return staysWhole(', on all cores, because it fits this machine and a shuffle would only cost time');
}

function wantsOnlyFirstRows(rel: Rel): boolean {
  if (rel.kind === 'sort' && rel.keys.length === 0 && rel.limit !== undefined && isRowByRow(rel.input)) return true;
  return 'input' in rel && wantsOnlyFirstRows(rel.input);
}

function leavesLittle({ outputs, broadcasts, bytesAtRisk }: Built, inputBytes: number): boolean {
  // Ranges follow the files' keys and not the files, so less of them can be reused.
  if (outputs.some(({ inputs }) => inputs.some(({ spread }) => spread === 'range'))) return false;
  const left = outputs.flatMap(({ stage }) => (broadcasts.has(stage.id) ? [] : stage.estimatedBytes));
  return Math.max(bytesAtRisk, ...left) <= inputBytes * SMALL_SHARE;
}
