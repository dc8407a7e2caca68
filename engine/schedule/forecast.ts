import { FanjoinError, known } from '../errors.ts';
import type { ReadContext } from '../formats/format.ts';
import { bytesOf } from '../model/piece.ts';
import { scanBytes } from '../model/scan.ts';
import type { Stage } from '../model/stage.ts';
import { formatDollars, priceOf, stageSeconds, taskSeconds } from '../receipt/cost-model.ts';
import { sum } from '../units.ts';
import { type Division, divide, type StageContext } from './divide.ts';
import { kindOf, planJob } from './job-plan.ts';
import type { Ledger } from './ledger.ts';
import type { Share } from './share.ts';
import { COMPRESSED_SHARE } from './sizing.ts';
import type { StageOutput } from './stage-output.ts';
import { wholeShare } from './stage-tasks.ts';

/** Each task reads the halt marker and its spec (twice), and Advance its cache entry and outcome. */
const GETS_PER_TASK = 5;
/** Its data, its outcome and its cache entry. */
const PUTS_PER_TASK = 3;
const BYTES_PER_SHUFFLED_ROW = 7;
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

/** Divides each stage as a run would, if every task before it wrote an even share of the estimated rows. */
export async function forecast(ledger: Ledger, source: ReadContext): Promise<Forecast> {
  const { head } = ledger;
  head.plan ??= await planJob({ ...head, ...head.request }, source.session);
  const stages: StageForecast[] = [];
  const outputs = new Map<string, StageOutput>();
  const finish = async (stage: Stage): Promise<boolean> => {
    if (outputs.has(stage.id)) return true;
    const division = known(await divide(stage, context));
    stages.push(stageForecast(division, await wholeShare(division, context)));
    outputs.set(stage.id, evenOutput(division));
    return true;
  };
  const context: StageContext = { ...source, ledger, finish, outputOf: async (id) => known(outputs.get(id)) };
  for (const stage of head.plan.stages) await finish(stage);
  const concurrency = head.request.job.concurrency ?? ASSUMED_CONCURRENCY;
  return { stages, result: head.plan.result.stage, ...model(stages, concurrency) };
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

function stageForecast({ stage, shares }: Division, whole: Omit<Share, 'divide'>): StageForecast {
  const readsOf = ({ scans = {}, pieces = {} }: typeof whole): { bytes: number; ranges: number } => {
    const [own, shuffled] = [Object.values(scans).filter(Boolean), Object.values(pieces).flat()];
    const ranges = sum(own, ({ extents }) => extents.length) + new Set(shuffled.map(({ object }) => object)).size;
    return { bytes: sum(own, scanBytes) + bytesOf(shuffled), ranges };
  };
  const [reads, copy] = [shares.map(readsOf), readsOf(whole)];
  const total = (amount: 'bytes' | 'ranges'): number => sum(reads, (read) => read[amount] + copy[amount]);
  return { stage, kind: kindOf(stage), tasks: shares.length, bytes: total('bytes'), ranges: total('ranges') };
}

function evenOutput({ stage, shares, span = 1, bucketsPerFile = 1 }: Division): StageOutput {
  const files = Math.ceil(span / bucketsPerFile);
  const bytes = Math.ceil(storedBytes(stage) / shares.length / files);
  const rows = Math.ceil(bytes / BYTES_PER_SHUFFLED_ROW);
  const objects = shares.map(({ firstBucket = 0 }, task) => ({
    name: `${stage.id} ${task}`,
    index: Array.from({ length: files }, (_, file) => [firstBucket + file * bucketsPerFile, bytes, rows] as const),
  }));
  return { id: stage.id, columns: stage.columns, buckets: stage.buckets, bucketsPerFile, objects };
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
