import type { Session } from '../duckdb/session.ts';
import type { Column } from '../duckdb/sql-text.ts';
import { known } from '../errors.ts';
import type { Job } from '../job/job.ts';
import { type PlanSettings, planQuery, type Relation, type Stage, type StageSize } from '../plan/index.ts';
import { checkLayout, type PartLayout, partLayout } from '../publish/index.ts';
import type { Table } from '../source/index.ts';
import { isS3 } from '../store/paths.ts';
import type { Platform } from './request.ts';
import { databaseMemory, TASK_MEMORY } from './sizing.ts';

/** Of a machine's memory, what a run's tasks may use together. */
export const MACHINE_SHARE = 0.7;

export interface JobPlan {
  /** Each after those it reads. */
  readonly stages: readonly Stage[];
  readonly result: {
    readonly stage: string;
    /** Undefined where they depend on the data. */
    readonly columns?: readonly Column[];
    /** Set when the stage writes the parts of an output. */
    readonly layout?: PartLayout;
  };
  /** Stages whose size, once known, may change the plan. */
  readonly awaits: readonly string[];
}

export interface PlanInputs {
  readonly job: Job;
  readonly tables: Readonly<Record<string, Table>>;
  readonly settings: PlanSettings;
  readonly sizes: Readonly<Record<string, StageSize>>;
}

export function planSettings(job: Job, platform: Platform, work: string, startedAt: number): PlanSettings {
  // A work area in S3 may be shared with a stack, so it gets the plan whose tasks the stack has done or can reuse.
  const ownsMachine = platform.kind === 'local' && !isS3(work);
  return {
    strategy: job.strategy ?? 'auto',
    partitions: job.partitions,
    fanOut: [job.strategy, job.splitSize, job.partitions].some((setting) => setting !== undefined),
    machineBytes: ownsMachine ? databaseMemory(job.memory ?? platform.memoryBytes * MACHINE_SHARE) : undefined,
    taskBytes: databaseMemory(job.memory ?? TASK_MEMORY),
    clock: new Date(startedAt).toISOString(),
  };
}

export async function planJob({ job, tables, settings, sizes }: PlanInputs, session: Session): Promise<JobPlan> {
  const relations = Object.fromEntries(
    Object.entries(tables).map(([name, table]): [string, Relation] => [name, { kind: 'table', table }]),
  );
  const { stages, columns, awaits } = await planQuery(
    { sql: job.sql, params: job.params, relations, settings, sizes },
    session,
  );
  const layout = job.output && partLayout(job.output);
  if (layout && columns) checkLayout(layout, columns);
  const last = known(stages.at(-1));
  const result = layout?.oneTask && !isOneTask(last) ? gatheringStage(last) : last;
  return { stages: [...new Set([...stages, result])], result: { stage: result.id, columns, layout }, awaits };
}

export function isOneTask(stage: Stage): boolean {
  return stage.inputs.every(({ spread }) => spread === 'whole');
}

/** `map` if its tasks' own rows come from tables, `reduce` if from earlier stages. */
export function kindOf(stage: Stage): 'map' | 'reduce' {
  const own = isOneTask(stage) ? stage.inputs : stage.inputs.filter(({ spread }) => spread !== 'whole');
  return own.length === 0 || own.some(({ from }) => 'table' in from) ? 'map' : 'reduce';
}

export function stageOf(plan: JobPlan, id: string): Stage {
  return known(plan.stages.find((stage) => stage.id === id));
}

function gatheringStage(stage: Stage): Stage {
  return {
    id: `${stage.id}-gathered`,
    title: 'write one file',
    reasons: ['Parquet parts cannot be joined end to end. A folder output would be written by many tasks.'],
    inputs: [{ name: 'result', from: { stage: stage.id }, spread: 'whole' }],
    work: { kind: 'sql', sql: 'FROM result', ordered: true },
    columns: stage.columns,
    estimatedBytes: stage.estimatedBytes,
  };
}
