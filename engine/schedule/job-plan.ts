import type { Audit } from '../audit/audit.ts';
import { Auditor } from '../audit/auditor.ts';
import { known } from '../errors.ts';
import type { Column } from '../model/column.ts';
import type { Job } from '../model/job.ts';
import { isOneTask, type Stage } from '../model/stage.ts';
import type { PartLayout } from '../model/task.ts';
import type { PlanSettings, Relation } from '../plan/index.ts';
import { planSteps, type StepsInputs } from '../plan/steps/plan-steps.ts';
import { type Destination, layoutFor } from '../sinks/index.ts';
import { isS3 } from '../store/paths.ts';
import { withFunctions } from './functions.ts';
import type { Head } from './head.ts';
import type { RunContext } from './ledger.ts';
import type { Platform } from './request.ts';
import { databaseMemory, MACHINE_SHARE, TASK_MEMORY } from './sizing.ts';
import type { RewritePlan, UpsertPlan } from './upsert-plan.ts';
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
  /** The stages whose rows it was planned from, each with its seal's digest, or '' if it had not finished. */
  readonly dependsOn?: Readonly<Record<string, string>>;
}

/** Rows that leave the run. */
export interface Delivery {
  readonly stage: string;
  /** Undefined where they depend on the data. */
  readonly columns?: readonly Column[];
  /** Set when the stage writes the parts of an output. */
  readonly layout?: PartLayout;
  readonly rewrite?: RewritePlan;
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
    shrink: Number(process.env.FANJOIN_PLAN_SHRINK) || undefined,
    clock: new Date(startedAt).toISOString(),
  };
}

/** `tables` are the head's, or a guess at what they should be. */
export async function planJob(tables: Head['tables'], context: RunContext): Promise<JobPlan> {
  const { ledger, session } = context;
  const { request, settings, sizes, suspects = [] } = ledger.head;
  const { job, audit } = request;
  const relations = Object.fromEntries(
    Object.entries(tables).map(([name, table]): [string, Relation] => [name, { kind: 'table', table }]),
  );
  const auditor = new Auditor(job, { params: job.params, relations, settings, sizes }, { audit, suspects }, session);
  const planSql: StepsInputs['planSql'] = (position, stages) => auditor.planStep(position, stages);
  const planned = await planSteps({ job, settings, tables, session, planSql });
  const audited = await auditor.planAudits(planned.results);
  const steps = [...job.steps.flatMap(({ output }, step) => (output ? step : [])), job.result];
  const leaving: Leaving[] = [];
  for (const [position, step] of steps.entries()) {
    const [rows, destination] = [known(planned.results[step]), context.ledger.head.destinations[position]];
    const isUpsert = destination?.output.mode === 'upsert';
    const upsert = isUpsert
      ? await (await import('./upsert-plan.ts')).planUpsert(rows, destination, context)
      : undefined;
    leaving.push({ rows: upsert?.added ?? rows, destination, upsert });
  }
  const upserts = leaving.flatMap(({ upsert }) => upsert ?? []);
  const parts = [planned, audited, ...upserts];
  const stages = parts
    .flatMap((part) => part.stages.map((stage) => withFunctions(stage, job)))
    .filter((stage, position, all) => all.findIndex(({ id }) => id === stage.id) === position);
  return {
    ...(await withDeliveries(stages, leaving, settings)),
    awaits: parts.flatMap((part) => part.awaits),
    audits: audited.audits,
    dependsOn: Object.assign({}, ...upserts.map((upsert) => upsert.dependsOn)),
  };
}

/** The rows of each step that has an output, and last those of the job's result. */
interface Leaving {
  readonly rows: Stage;
  readonly destination?: Destination;
  readonly upsert?: UpsertPlan;
}

/** Decides which stages give the job's result and write its outputs. */
async function withDeliveries(
  planned: readonly Stage[],
  leaving: readonly Leaving[],
  settings: PlanSettings,
): Promise<Pick<JobPlan, 'stages' | 'result' | 'outputs'>> {
  const stages = [...planned];
  const deliveries: Delivery[] = [];
  for (const [position, { rows, destination, upsert }] of leaving.entries()) {
    const columns = rows.columns.length > 0 ? rows.columns : undefined;
    if (!destination) {
      deliveries.push({ stage: rows.id, columns });
      continue;
    }
    const { layout, keys } = await layoutFor(destination, columns);
    const isShared = isRead(rows, stages) || leaving.filter((other) => other.rows.id === rows.id).length > 1;
    const writing = writingStages(rows, { keys, layout, position, isShared }, settings);
    const place = stages.findIndex(({ id }) => id === rows.id);
    stages.splice(place, 1, ...writing);
    const anyOrder = !rows.work.ordered;
    deliveries.push({
      stage: known(writing.at(-1)).id,
      columns,
      layout: { ...layout, anyOrder },
      rewrite: upsert?.rewrite,
    });
  }
  return { stages, result: known(deliveries.at(-1)), outputs: deliveries.filter(({ layout }) => layout) };
}

/** Set if the stage writes parts of an output. */
export function layoutOf({ outputs }: JobPlan, stage: string): PartLayout | undefined {
  return outputs.flatMap((output) => [output, output.rewrite?.kept]).find((writer) => writer?.stage === stage)?.layout;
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
