import { FanjoinError } from '../errors.ts';
import type { ReadContext } from '../formats/format.ts';
import { scanBytes } from '../model/scan.ts';
import type { Stage, StageInput } from '../model/stage.ts';
import { formatDollars, priceOf, stageSeconds, taskSeconds } from '../receipt/cost-model.ts';
import { sum } from '../units.ts';
import { kindOf, planJob, stageOf } from './job-plan.ts';
import { bucketsPerFileFor, MERGER_WEIGHT, mergingStage } from './merging.ts';
import { reducerWeight } from './sizing.ts';
import { type SplitContext, splitScans, wholeScan } from './splits.ts';
import type { RunState } from './state.ts';

/** Each task reads the halt marker and its spec (twice), and Advance its cache entry and outcome. */
const GETS_PER_TASK = 5;
/** Its data, its outcome and its cache entry. */
const PUTS_PER_TASK = 3;
/** What is left of the benchmark's keys once they are shuffled. */
const COMPRESSED_SHARE = 0.42;
/** The default quota of an established account. */
const ASSUMED_CONCURRENCY = 1000;

export interface StageForecast {
  readonly stage: Stage;
  readonly kind: 'map' | 'reduce';
  readonly tasks: number;
  /** Read by all its tasks together, broadcast copies included. */
  readonly bytes: number;
  /** Byte ranges that they fetch. */
  readonly ranges: number;
}

/** What a run would do with nothing cached, from estimated sizes. `seconds` and `dollars` are a model of AWS. */
export interface Forecast {
  readonly stages: readonly StageForecast[];
  /** The id of the stage that gives the result. */
  readonly result: string;
  readonly concurrency: number;
  readonly seconds: number;
  readonly dollars: number;
}

export async function forecast(state: RunState, source: ReadContext): Promise<Forecast> {
  const { job } = state.request;
  state.plan ??= await planJob({ ...state, ...state.request }, source.session);
  const context: SplitContext = { ...source, ...state, job, plan: state.plan };
  const stages: StageForecast[] = [];
  const writersOf = new Map<string, number>();
  for (const stage of state.plan.stages) {
    let last = await forecastStage(stage, writersOf, context);
    stages.push(last);
    let span = stage.buckets ?? 1;
    for (
      let bucketsPerFile = bucketsPerFileFor(last.tasks, span);
      bucketsPerFile > 1;
      bucketsPerFile = bucketsPerFileFor(last.tasks, span)
    ) {
      const files = Math.ceil(span / bucketsPerFile);
      const tasks = Math.max(files, Math.ceil(storedBytes(stage) / MERGER_WEIGHT));
      last = {
        stage: mergingStage(last.stage),
        kind: 'reduce',
        tasks,
        bytes: storedBytes(stage),
        ranges: last.tasks * files,
      };
      stages.push(last);
      span = bucketsPerFile;
    }
    writersOf.set(stage.id, (last.tasks * span) / (stage.buckets ?? 1));
  }
  return { stages, result: state.plan.result.stage, ...model(stages, job.concurrency ?? ASSUMED_CONCURRENCY) };
}

/** About how much a stage writes. */
export function storedBytes({ estimatedBytes }: Stage): number {
  return Math.ceil(estimatedBytes * COMPRESSED_SHARE);
}

export function refuseOverBudget({ dollars }: Forecast, maxCost: number): void {
  if (dollars <= maxCost) return;
  const message = `This run would cost about ${formatDollars(dollars)} on AWS, and maxCost is $${maxCost}. Raise maxCost, or read less.`;
  throw new FanjoinError('contract', message);
}

interface InputForecast {
  readonly spread: StageInput['spread'];
  readonly bytes: number;
  readonly ranges: number;
  readonly buckets?: number;
  readonly splits?: number;
}

/** `writersOf` says how many tasks wrote to each bucket of an earlier stage. */
async function forecastStage(
  stage: Stage,
  writersOf: ReadonlyMap<string, number>,
  context: SplitContext,
): Promise<StageForecast> {
  const inputs: InputForecast[] = [];
  for (const { from, spread } of stage.inputs) {
    if ('table' in from) {
      const scans =
        spread === 'whole' ? [(await wholeScan(from, context)) ?? []].flat() : await splitScans(stage, from, context);
      inputs.push({ spread, bytes: sum(scans, scanBytes), ranges: scans.length, splits: scans.length });
    } else {
      const read = stageOf(context.plan, from.stage);
      const ranges = Math.ceil(writersOf.get(read.id) ?? 1);
      inputs.push({ spread, bytes: storedBytes(read), buckets: read.buckets, ranges });
    }
  }
  const own = inputs.filter(({ spread }) => spread !== 'whole');
  const tasks = Math.max(1, countTasks(own, context.job.partitions));
  const bytes = sum(inputs, (input) => input.bytes * (input.spread === 'whole' ? tasks : 1));
  const ranges = sum(inputs, (input) => input.ranges * (input.spread === 'split' ? 1 : tasks));
  return { stage, kind: kindOf(stage), tasks, bytes, ranges };
}

function countTasks(own: readonly InputForecast[], partitions: number | undefined): number {
  const bySize = (bytes: number): number => Math.ceil(bytes / reducerWeight(bytes));
  if (own.every(({ spread }) => spread === 'split')) return sum(own, ({ splits, bytes }) => splits ?? bySize(bytes));
  const buckets = own[0]?.buckets ?? 1;
  return partitions === undefined ? Math.min(buckets, bySize(sum(own, ({ bytes }) => bytes))) : buckets;
}

/** Takes the stages one after another, although independent ones share a turn. */
function model(
  stages: readonly StageForecast[],
  concurrency: number,
): Pick<Forecast, 'concurrency' | 'seconds' | 'dollars'> {
  const loads = stages.map(({ kind, tasks, bytes, ranges }) => ({
    tasks,
    taskSeconds: taskSeconds(kind, bytes / tasks),
    get: ranges + tasks * GETS_PER_TASK,
  }));
  const tasks = sum(loads, (load) => load.tasks);
  const dollars = priceOf({
    seconds: sum(loads, (load) => load.tasks * load.taskSeconds),
    invocations: tasks + stages.length + 2,
    turns: stages.length + 1,
    get: sum(loads, (load) => load.get),
    put: tasks * PUTS_PER_TASK,
    list: 0,
  });
  return { concurrency, seconds: sum(loads, (load) => stageSeconds(load, concurrency)), dollars };
}
