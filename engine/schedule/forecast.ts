import { buffer } from 'node:stream/consumers';
import { known } from '../errors.ts';
import { PieceIndex, type ShuffleObject } from '../model/piece.ts';
import { scanBytes } from '../model/scan.ts';
import type { Stage } from '../model/stage.ts';
import { AWS, storageOf } from '../receipt/aws-model.ts';
import { sum } from '../units.ts';
import { copySeconds, isMuchToCopy, shareCopies } from './copying.ts';
import { type Division, divide, type StageContext } from './divide.ts';
import { revoke } from './head.ts';
import { kindOf } from './job-plan.ts';
import type { Ledger, RunContext } from './ledger.ts';
import { type ModelTask, RunModel } from './run-model.ts';
import { readsOf, type Share } from './share.ts';
import { COMPRESSED_SHARE, isQuick } from './sizing.ts';
import { type StageOutput, sizeOf } from './stage-output.ts';
import { wholeShare } from './stage-tasks.ts';
import { type Visitor, walk } from './walk.ts';

const BYTES_PER_SHUFFLED_ROW = 7;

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

/** Walks the plan and divides its stages as a run does, with each task writing an even share of the estimated rows. */
export async function forecast(real: RunContext): Promise<Forecast> {
  const ledger = real.ledger.copy();
  const context = { ...real, ledger };
  const { head } = ledger;
  const concurrency = head.request.job.concurrency ?? AWS.concurrency;
  const model = new RunModel(concurrency, storageOf(head.run.work));
  for (const table of Object.keys(head.tables)) model.list((await ledger.snapshot(table)).files.length);
  model.step();
  const rehearsal = new Rehearsal(context, model, await remoteTables(ledger));
  do await walk(context, rehearsal);
  while (rehearsal.runTurn());

  const { outputs, result } = known(head.plan);
  const stages = [...rehearsal.stages.values()];
  const written = stages.filter(({ stage }) => outputs.some((output) => output.stage === stage.id));
  const parts = written.flatMap(({ stage, tasks }) => Array(tasks).fill({ bytes: storedBytes(stage) / tasks }));
  publish(parts, model);
  return { stages, result: result.stage, concurrency, seconds: model.seconds, dollars: model.dollars };
}

/** About how much a stage writes. */
export function storedBytes({ likely, estimatedBytes }: Stage): number {
  return Math.ceil((likely?.bytes ?? estimatedBytes) * COMPRESSED_SHARE);
}

/** Those in a bucket of another region, which the store finds out by reading from it. */
async function remoteTables(ledger: Ledger): Promise<string[]> {
  const { head, store } = ledger;
  const remote: string[] = [];
  for (const table of store.usage.remoteBytes ? Object.keys(head.tables) : []) {
    const [file] = (await ledger.snapshot(table)).files;
    const before = store.usage.remoteBytes;
    if (file) await buffer(store.read(file.path, { range: { start: 0, end: 1 } }));
    if (store.usage.remoteBytes !== before) remote.push(table);
  }
  return remote;
}

function publish(parts: readonly { readonly bytes: number }[], model: RunModel): void {
  if (isMuchToCopy(parts)) model.turn(shareCopies(parts).map(copySeconds));
  model.copy(parts.length, isMuchToCopy(parts) ? 0 : copySeconds(parts));
  model.step();
}

class Rehearsal implements Visitor {
  /** By id, in the order in which they finish. */
  readonly stages = new Map<string, StageForecast>();
  readonly #outputs = new Map<string, StageOutput>();
  readonly #running = new Map<string, { division: Division; tasks: ModelTask[] }>();
  readonly #context: StageContext;
  readonly #model: RunModel;
  readonly #remoteTables: readonly string[];

  constructor(context: RunContext, model: RunModel, remoteTables: readonly string[]) {
    this.#remoteTables = remoteTables;
    const outputOf = async (id: string): Promise<StageOutput> => known(this.#outputs.get(id));
    this.#context = { ...context, outputOf, finish: (stage) => this.finish(stage) };
    this.#model = model;
  }

  begin(): void {
    this.#running.clear();
  }

  async finish(stage: Stage): Promise<boolean> {
    if (!this.#outputs.has(stage.id)) await this.#start(stage);
    const output = this.#outputs.get(stage.id);
    if (output) this.#context.ledger.head.sizes[stage.id] ??= sizeOf(output);
    return output !== undefined;
  }

  async #start(planned: Stage): Promise<void> {
    const { head } = this.#context.ledger;
    const division = await divide(planned, this.#context);
    if (!division) return;
    if ('revoked' in division) return revoke(head, division.revoked);
    const whole = await wholeShare(division, this.#context);
    const copied = readsOf(whole);
    const tasks = division.shares.map((share) => ({
      ...readsOf(share, copied),
      kind: kindOf(planned),
      bytesWritten: storedBytes(planned) / division.shares.length,
      remoteBytes: this.#remoteBytes(share) + this.#remoteBytes(whole),
    }));
    const [only] = tasks;
    if (only && tasks.length === 1 && isQuick(planned, only, head.tables)) {
      this.#model.runInAdvance(only);
      this.#end(division, tasks);
    } else this.#running.set(planned.id, { division, tasks });
  }

  /** Finishes the stages that the last walk found ready. False if there were none. */
  runTurn(): boolean {
    const running = [...this.#running.values()];
    this.#model.run(running.flatMap(({ tasks }) => tasks));
    for (const { division, tasks } of running) this.#end(division, tasks);
    const { head } = this.#context.ledger;
    if (head.plan?.awaits.some((id) => head.sizes[id])) head.plan = undefined;
    return running.length > 0;
  }

  #remoteBytes({ scans = {} }: Pick<Share, 'scans'>): number {
    return sum(Object.values(scans), (scan) =>
      this.#remoteTables.includes(scan.settings.table) ? scanBytes(scan) : 0,
    );
  }

  #end(division: Division, tasks: readonly ModelTask[]): void {
    const { stage } = division;
    this.#outputs.set(stage.id, evenOutput(division));
    const [bytes, ranges] = [sum(tasks, (task) => task.bytes), sum(tasks, (task) => task.ranges)];
    this.stages.set(stage.id, { stage, kind: kindOf(stage), tasks: tasks.length, bytes, ranges });
  }
}

function evenOutput({ stage, shares, span = 1, bucketsPerFile = 1 }: Division): StageOutput {
  const pieces = new PieceIndex();
  for (const [task, { firstBucket = 0 }] of shares.entries()) {
    const index = evenIndex(stage, { task, tasks: shares.length, firstBucket, span, bucketsPerFile });
    pieces.add({ name: String(task), index });
  }
  return { id: stage.id, columns: stage.columns, buckets: stage.buckets, bucketsPerFile, pieces };
}

/** What one task writes if the stage's likely rows are dealt out evenly. With few rows, not every file gets one. */
export function evenIndex(
  stage: Stage,
  place: Readonly<Record<'task' | 'tasks' | 'firstBucket' | 'span' | 'bucketsPerFile', number>>,
): ShuffleObject['index'] {
  const { task, tasks, firstBucket, span, bucketsPerFile } = place;
  const bytes = storedBytes(stage) / tasks;
  const rows = Math.ceil(stage.likely ? stage.likely.rows / tasks : bytes / BYTES_PER_SHUFFLED_ROW);
  const files = Math.ceil(span / bucketsPerFile);
  const filled = Math.min(files, rows);
  const skipped = task % (files - filled + 1);
  return Array.from({ length: filled }, (_, file) => [
    firstBucket + (skipped + file) * bucketsPerFile,
    Math.ceil(bytes / filled),
    Math.round(rows / filled),
  ]);
}
