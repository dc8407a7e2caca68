import { bytesOf, cautiously, type Estimate, weightOf } from '../algebra/estimate.ts';
import type { Join, Rel } from '../algebra/relation.ts';
import type { Fragment } from './fragment.ts';
import type { Output, Stages } from './stages.ts';

/** Shuffling a row costs about this many times what it costs to put it in a hash table. */
export const SHUFFLE_COST = 3;
/** Even a small input is shared among this many tasks. */
const FEWEST_TASKS = 4;

/** One side of a join, as far as it is known before it is distributed. */
export interface Operand {
  readonly which: 'left' | 'right';
  readonly rel: Rel;
  readonly rows: Estimate;
  /** The likely size. */
  readonly bytes: number;
  /** No row of it appears without a match, so tasks may each have a copy, and rows with no match may be dropped. */
  readonly copyable: boolean;
}

export interface Side extends Operand {
  readonly fragment: Fragment;
  /** Set once it has a stage of its own. */
  readonly output?: Output;
}

export function operandOf(join: Join, which: Side['which'], stages: Stages): Operand {
  const { type, asof, [which]: rel } = join;
  const rows = stages.rows.of(rel);
  const copyable = which === 'right' ? type !== 'full' : type === 'inner' && !asof;
  return { which, rel, rows, bytes: bytesOf(rows.likely, rel.fields), copyable };
}

/** The side as the stage that it ends in, with its real size once that is known. */
export function measured(side: Side, output: Output, stages: Stages): Side {
  const { rows, bytes, isReal } = stages.measure(output);
  if (isReal) stages.rows.measured(side.rel, rows);
  return { ...side, output, bytes, rows: stages.rows.of(side.rel), fragment: stages.readStored(output) };
}

/** Only a clear difference makes the left the lighter, so that a table which grows a little keeps its role. */
export function isLeftLighter(left: Operand, right: Operand): boolean {
  return 2 * cautiousWeight(left) < cautiousWeight(right);
}

/** The side to copy, if either is copied, and the other. */
export function smallAndBig<T extends Operand>(left: T, right: T): [T, T] {
  return left.copyable && isLeftLighter(left, right) ? [left, right] : [right, left];
}

function cautiousWeight({ rows, rel }: Operand): number {
  return weightOf(cautiously(rows), rel.fields);
}

/** How many tasks read these rows. A filter makes them no fewer. */
export function tasksFor(rows: Estimate, { limits }: Stages): number {
  return Math.max(FEWEST_TASKS, rows.most / limits.rowsPerMapper);
}

/** It fits, and a hash table of it in each of the other side's tasks costs less than shuffling both. */
export function isWorthCopying(small: Operand, big: Operand, stages: Stages): boolean {
  const { tinyBytes, broadcastBytes } = stages.limits;
  if (!small.copyable || small.bytes > broadcastBytes) return false;
  const weight = weightOf(small.rows.likely, small.rel.fields);
  return (
    small.bytes <= tinyBytes || tasksFor(big.rows, stages) * weight <= SHUFFLE_COST * (weight + cautiousWeight(big))
  );
}

export function isUncertain({ rows }: Operand): boolean {
  return rows.likely < rows.most;
}
