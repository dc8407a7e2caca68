import type { Audit } from '../audit/audit.ts';
import { Auditor } from '../audit/auditor.ts';
import type { Session } from '../duckdb/session.ts';
import { known } from '../errors.ts';
import type { Column } from '../model/column.ts';
import type { Job, OutputSpec } from '../model/job.ts';
import { isOneTask, type Stage, type StageSize } from '../model/stage.ts';
import type { PartLayout } from '../model/task.ts';
import type { PlanSettings, Relation } from '../plan/index.ts';
import { planSteps, type StepsInputs } from '../plan/steps/plan-steps.ts';
import { checkLayout, sinkOf } from '../sinks/index.ts';
import { isS3 } from '../store/paths.ts';
import type { Table } from '../tables/index.ts';
import type { Platform } from './request.ts';
import { databaseMemory, MACHINE_SHARE, TASK_MEMORY } from './sizing.ts';
import { writingStages } from './writing-stages.ts';

export interface JobPlan {
  /** Each after those it reads. */
  readonly stages: readonly Stage[];
  readonly result: Delivery;
  /** In the order of `outputsOf(job)`. */
  readonly outputs: readonly Delivery[];
  /** Stages whose size, once known, may change the plan. */
  readonly awaits: readonly string[];
  /** Set if these stages are not the job's, and only read what might cure this mistake in it. */
  readonly inquiresInto?: string;
  readonly audits?: readonly Audit[];
}

/** Rows that leave the run. */
export interface Delivery {
  readonly stage: string;
  /** Undefined where they depend on the data. */
  readonly columns?: readonly Column[];
  /** Set when the stage writes the parts of an output. */
  readonly layout?: PartLayout;
}

export interface PlanInputs {
  readonly job: Job;
  readonly audit: boolean;
  readonly suspects?: readonly string[];
  readonly tables: Readonly<Record<string, Table>>;
  readonly settings: PlanSettings;
  readonly sizes: Readonly<Record<string, StageSize>>;
}

export function asksToFanOut({ strategy, splitSize, partitions, code }: Job): boolean {
  return [strategy, splitSize, partitions, code].some((setting) => setting !== undefined);
}

export function planSettings(job: Job, platform: Platform, work: string, startedAt: number): PlanSettings {
  // A work area in S3 may be shared with a stack, so it gets the plan whose tasks the stack has done or can reuse.
  const ownsMachine = platform.kind === 'local' && !isS3(work);
  return {
    strategy: job.strategy ?? 'auto',
    partitions: job.partitions,
    fanOut: asksToFanOut(job),
    machineBytes: ownsMachine ? databaseMemory(job.memory ?? platform.memoryBytes * MACHINE_SHARE) : undefined,
    taskBytes: databaseMemory(job.memory ?? TASK_MEMORY),
    clock: new Date(startedAt).toISOString(),
  };
}

export async function planJob(inputs: PlanInputs, session: Session): Promise<JobPlan> {
  const { job, tables, settings, sizes, audit, suspects = [] } = inputs;
  const relations = Object.fromEntries(
    Object.entries(tables).map(([name, table]): [string, Relation] => [name, { kind: 'table', table }]),
  );
  const auditor = new Auditor(job, { params: job.params, relations, settings, sizes }, { audit, suspects }, session);
  const planSql: StepsInputs['planSql'] = (position, stages) => auditor.planStep(position, stages);
  const planned = await planSteps({ job, settings, tables, session, planSql });
  const audited = await auditor.planAudits(planned.results);
  const stages = [...planned.stages, ...audited.stages].filter(
    (stage, position, all) => all.findIndex(({ id }) => id === stage.id) === position,
  );
  const awaits = [...planned.awaits, ...audited.awaits];
  return {
    ...withDeliveries(job, stages, planned.results, settings),
    awaits,
    audits: audited.audits,
  };
}

/** Decides which stages give the job's result and write its outputs. `results` has each step's stage. */
function withDeliveries(
  job: Job,
  planned: readonly Stage[],
  results: readonly (Stage | undefined)[],
  settings: PlanSettings,
): Pick<JobPlan, 'stages' | 'result' | 'outputs'> {
  const stages = [...planned];
  const wanted = [job.result, ...job.steps.flatMap(({ output }, step) => (output ? step : []))].map(
    (step) => results[step]?.id,
  );
  const deliveries: Delivery[] = [];
  const deliver = (step: number, output: OutputSpec | undefined): Delivery => {
    const rows = known(results[step]);
    const columns = rows.columns.length > 0 ? rows.columns : undefined;
    let delivery: Delivery = { stage: rows.id, columns };
    if (output) {
      const layout = sinkOf(output).layout(output);
      if (columns) checkLayout(layout, columns);
      const isShared = isRead(rows, stages) || wanted.filter((id) => id === rows.id).length > 1;
      const writing = writingStages(rows, { output, layout, position: deliveries.length, isShared }, settings);
      stages.splice(
        stages.findIndex(({ id }) => id === rows.id),
        1,
        ...writing,
      );
      delivery = { stage: known(writing.at(-1)).id, columns, layout: { ...layout, anyOrder: !rows.work.ordered } };
    }
    deliveries.push(delivery);
    return delivery;
  };
  const result = deliver(job.result, job.output);
  const ofSteps = job.steps.flatMap(({ output }, step) => (output ? deliver(step, output) : []));
  return { stages, result, outputs: job.output ? [...ofSteps, result] : ofSteps };
}

function isRead({ id }: Stage, stages: readonly Stage[]): boolean {
  return stages.some((stage) => prerequisitesOf(stage).includes(id));
}

/** `map` if its tasks' own rows come from tables, `reduce` if from earlier stages. */
export function kindOf(stage: Stage): 'map' | 'reduce' {
  const own = isOneTask(stage) ? stage.inputs : stage.inputs.filter(({ spread }) => spread !== 'whole');
  return own.length === 0 || own.some(({ from }) => 'table' in from) ? 'map' : 'reduce';
}

/** The stages that must finish before this one can start. */
export function prerequisitesOf({ inputs, after = [] }: Stage): string[] {
  return [...inputs.flatMap(({ from }) => ('stage' in from ? from.stage : [])), ...after];
}
