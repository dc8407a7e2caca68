import { FanjoinError, known } from '../errors.ts';
import type { ReadContext } from '../formats/format.ts';
import type { Job } from '../model/job.ts';
import type { Scan } from '../model/scan.ts';
import type { Stage } from '../model/stage.ts';
import type { TableRead } from '../model/table.ts';
import { type PlanSettings, SMALL_SHARE } from '../plan/index.ts';
import { planScans, type Snapshot, type Table } from '../tables/index.ts';
import { formatBytes, formatCount, sum } from '../units.ts';
import { asksToFanOut, type JobPlan, stageOf } from './job-plan.ts';
import { defaultSplitSize, LARGEST_SPLIT, MAX_STAGE_TASKS } from './sizing.ts';

/** Every mapper pays again for what is broadcast to it, so a large broadcast calls for fewer, larger splits. */
const BROADCAST_FACTOR = 16;

export interface SplitContext extends ReadContext {
  readonly job: Job;
  readonly settings: PlanSettings;
  readonly tables: Readonly<Record<string, Table>>;
  readonly snapshots: Readonly<Record<string, Snapshot>>;
  readonly plan: JobPlan;
}

/** A scan per mapper of a table that the stage reads by split. */
export function splitScans(stage: Stage, read: TableRead, context: SplitContext): Promise<Scan[]> {
  const table = known(context.tables[read.table]);
  const { bytes } = table;
  const weight = Math.max(bytes, BROADCAST_FACTOR * broadcastBytes(stage, context));
  const size = context.job.splitSize ?? defaultSplitSize(weight, asksToFanOut(context.job));
  if (bytes / size > MAX_STAGE_TASKS) {
    throw new FanjoinError(
      'job',
      `Table ${table.name} is ${formatBytes(bytes)}, which is ${formatCount(bytes / size)} splits of ${formatBytes(size)}. ` +
        `A stage has at most ${formatCount(MAX_STAGE_TASKS)} tasks: raise splitSize.`,
    );
  }
  // What a mapper writes is held on its disk and shuffled as one object, so it must not be much.
  const uncut = prefersInPlace(context) && stage.estimatedBytes <= Math.max(LARGEST_SPLIT, bytes * SMALL_SHARE);
  return planScans(table, known(context.snapshots[read.table]), { ...read, uncut }, size, context);
}

/** One scan of all that the stage reads of a table, unless that is nothing. */
export async function wholeScan(read: TableRead, context: SplitContext): Promise<Scan | undefined> {
  const table = known(context.tables[read.table]);
  return (
    await planScans(
      table,
      known(context.snapshots[read.table]),
      { ...read, uncut: prefersInPlace(context) },
      Infinity,
      context,
    )
  )[0];
}

/**
 * On one machine, cutting a file gains nothing: DuckDB's threads share it out themselves, with no copy and one hash
 * table, and when it changes all its splits are redone anyway.
 */
function prefersInPlace({ settings }: SplitContext): boolean {
  return !settings.fanOut && settings.machineBytes !== undefined;
}

function broadcastBytes(stage: Stage, { tables, plan }: SplitContext): number {
  return sum(stage.inputs, ({ from, spread }) => {
    if (spread !== 'whole') return 0;
    return 'table' in from ? known(tables[from.table]).textBytes : stageOf(plan, from.stage).estimatedBytes;
  });
}
