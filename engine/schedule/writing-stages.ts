import { identifier } from '../duckdb/sql-text.ts';
import { BUCKET, bucketOfKeys, isOneTask, type Stage } from '../model/stage.ts';
import type { PartLayout } from '../model/task.ts';
import { bucketsFor } from '../plan/buckets.ts';
import type { PlanSettings } from '../plan/index.ts';
import { uniqueNames } from '../sinks/index.ts';
import { MB } from '../units.ts';

/** What a task that writes partitions is given, compressed, and so about the most in one part. */
const PART_BYTES = 64 * MB;

export interface Target {
  /** SQL that is equal for rows that belong in the same files. */
  readonly keys: readonly string[];
  readonly layout: PartLayout;
  /** Among the job's outputs. */
  readonly position: number;
  /** Something else wants the rows too. A stage writes either parts or a shuffle object, so they then need a copy. */
  readonly isShared: boolean;
}

/** The stages that take the place of `rows` so as to write it to an output. The last writes the parts. */
export function writingStages(rows: Stage, target: Target, settings: PlanSettings): Stage[] {
  const { keys, layout, position, isShared } = target;
  if (keys.length > 0 && !isOneTask(rows)) {
    const mayRoute = !isShared && rows.work.kind === 'sql';
    const routed = routedBy(keys, mayRoute ? rows : copyOf(rows, position, 'split'), settings);
    return [...(mayRoute ? [] : [rows]), routed, partitionWriter(routed, layout)];
  }
  if (layout.oneTask && (isShared || !isOneTask(rows))) {
    const reason = `One ${layout.format} file cannot be joined from parts. A folder would be written by many tasks.`;
    return [rows, { ...copyOf(rows, position, 'whole'), title: 'write one file', reasons: [reason] }];
  }
  return isShared ? [rows, copyOf(rows, position, layout.partitionBy.length > 0 ? 'whole' : 'split')] : [rows];
}

function copyOf(rows: Stage, position: number, spread: 'whole' | 'split'): Stage {
  return {
    id: `${rows.id}-written-${position}`,
    title: 'copy the rows for the output',
    reasons: [],
    inputs: [{ name: 'result', from: { stage: rows.id }, spread }],
    work: { kind: 'sql', sql: 'FROM result', ordered: rows.work.ordered },
    columns: rows.columns,
    estimatedBytes: rows.estimatedBytes,
    likely: rows.likely,
    isCopy: true,
  };
}

/** The same rows, with all those of one partition in one bucket. */
function routedBy(keys: readonly string[], rows: Stage, settings: PlanSettings): Stage {
  if (rows.work.kind !== 'sql') throw new Error('Only SQL can be given a bucket.');
  const columns = uniqueNames(rows.columns);
  const { buckets } = bucketsFor(rows.estimatedBytes, keys, { ...settings, partitions: undefined });
  const bucket = `(${bucketOfKeys(keys, buckets)})::INTEGER AS ${BUCKET}`;
  const names = columns.map(({ name }) => identifier(name)).join(', ');
  return {
    ...rows,
    work: { ...rows.work, sql: `SELECT *, ${bucket} FROM (\n${rows.work.sql}\n) AS result(${names})` },
    columns,
    buckets,
    keepsOrder: rows.work.ordered,
  };
}

function partitionWriter(routed: Stage, { partitionBy }: PartLayout): Stage {
  return {
    ...copyOf(routed, 0, 'split'),
    title: `write the output by ${partitionBy.join(', ')}`,
    reasons: [
      "Each partition's rows are brought together, so that it has a few large parts and not one from each task.",
    ],
    inputs: [{ name: 'result', from: { stage: routed.id }, spread: 'divisible' }],
    keepsOrder: routed.keepsOrder,
    shareBytes: PART_BYTES,
  };
}
