import { FanjoinError, known } from '../errors.ts';
import type { Job } from '../job/job.ts';
import type { Stage } from '../plan/stage.ts';
import { planScans, type Scan, type SourceContext, type Table } from '../source/index.ts';
import type { TableRead } from '../source/table.ts';
import { formatBytes, formatCount, sum } from '../units.ts';
import { asksToFanOut, type JobPlan, stageOf } from './job-plan.ts';
import { defaultSplitSize, MAX_STAGE_TASKS } from './sizing.ts';

/** Every mapper pays again for what is broadcast to it, so a large broadcast calls for fewer, larger splits. */
const BROADCAST_FACTOR = 16;

export interface SplitContext extends SourceContext {
  readonly job: Job;
  readonly tables: Readonly<Record<string, Table>>;
  readonly plan: JobPlan;
}

export function tableBytes(table: Table): number {
  return sum(table.objects, (object) => object.bytes);
}

/** A scan per mapper of a table that the stage reads by split. */
export function splitScans(stage: Stage, read: TableRead, context: SplitContext): Promise<Scan[]> {
  const table = known(context.tables[read.table]);
  const bytes = tableBytes(table);
  const weight = Math.max(bytes, BROADCAST_FACTOR * broadcastBytes(stage, context));
  const size = context.job.splitSize ?? defaultSplitSize(weight, asksToFanOut(context.job));
  if (bytes / size > MAX_STAGE_TASKS) {
    throw new FanjoinError(
      'job',
      `Table ${table.name} is ${formatBytes(bytes)}, which is ${formatCount(bytes / size)} splits of ${formatBytes(size)}. ` +
        `A stage has at most ${formatCount(MAX_STAGE_TASKS)} tasks: raise splitSize.`,
    );
  }
  return planScans(table, read, size, context);
}

/** One scan of all that the stage reads of a table, unless that is nothing. */
export async function wholeScan(read: TableRead, context: SplitContext): Promise<Scan | undefined> {
  return (await planScans(known(context.tables[read.table]), read, Number.POSITIVE_INFINITY, context))[0];
}

function broadcastBytes(stage: Stage, { tables, plan }: SplitContext): number {
  return sum(stage.inputs, ({ from, spread }) => {
    if (spread !== 'whole') return 0;
    return 'table' in from ? known(tables[from.table]).textBytes : stageOf(plan, from.stage).estimatedBytes;
  });
}
