import pMap from 'p-map';
import { known } from '../errors.ts';
import type { ReadContext } from '../formats/format.ts';
import type { DoneOutcome } from '../model/outcome.ts';
import { bytesOf, piecesByBucket, rowsOf } from '../model/piece.ts';
import type { Reading } from '../model/scan-report.ts';
import type { Stage, StageSize } from '../model/stage.ts';
import { type Task, type TaskOutput, tableInputs } from '../model/task.ts';
import { learn } from '../tables/index.ts';
import { recall } from '../task/cache.ts';
import { sum } from '../units.ts';
import { SMALL_READS_AT_ONCE } from './fold.ts';
import { type JobPlan, kindOf, planJob } from './job-plan.ts';
import { bucketsPerFileFor, coarseColumns, mergingShares, mergingStage } from './merging.ts';
import { missingOf } from './missing.ts';
import { dividedTasks, makeRoom, probeFirst, refuseHopeless, spreadTidying } from './repair.ts';
import { INDIVISIBLE, type Share } from './share.ts';
import { type StageContext, type StageOutput, sharesOf, taskMaker } from './stage-tasks.ts';
import type { RunState, StageRecord } from './state.ts';

/** The most tasks in one turn: what one Distributed Map runs at once, and far within a state's payload. */
export const MAX_TURN_TASKS = 10_000;

export interface Survey {
  /** The tasks that could run now, by stage. None means that the result is ready. */
  readonly missing: readonly { readonly record: StageRecord; readonly tasks: readonly Task[] }[];
  /** What the current plan's tasks found, by table. */
  readonly readings: Readonly<Record<string, readonly Reading[]>>;
  /** What the finished stages wrote, by id. */
  readonly outputs: Readonly<Record<string, StageOutput>>;
}

/** As `make` would: walks the plan for the tasks that are missing, planning again whenever it learns something. */
export async function survey(state: RunState, source: ReadContext): Promise<Survey> {
  for (;;) {
    state.plan ??= await planJob({ ...state, ...state.request }, source.session);
    const walk = new Walk(state, state.plan, source);
    if (await walk.holds()) return walk;
    state.plan = undefined;
  }
}

class Walk implements Survey {
  readonly missing: Survey['missing'][number][] = [];
  readonly readings: Record<string, Reading[]> = Object.create(null);
  readonly outputs: Record<string, StageOutput> = {};
  readonly #context: StageContext;
  readonly #state: RunState;
  #outdated = false;

  constructor(state: RunState, plan: JobPlan, source: ReadContext) {
    this.#state = state;
    this.#context = {
      ...source,
      job: state.request.job,
      settings: state.settings,
      tables: state.tables,
      snapshots: state.snapshots,
      plan,
      runId: state.run.id,
      outputs: this.outputs,
    };
  }

  /** False if the walk found that the plan must change. */
  async holds(): Promise<boolean> {
    const state = this.#state;
    const { stages, awaits } = this.#context.plan;
    state.stages = stages.map(recordOf);
    let measured = false;
    for (const stage of stages) {
      if (![...recordOf(stage).stages, ...(stage.after ?? [])].every((id) => id in this.outputs)) continue;
      const output = await this.#visit(stage, await sharesOf(stage, this.#context), stage.buckets);
      if (this.#outdated) return false;
      if (!output) continue;
      const isNews = awaits.includes(stage.id) && !(stage.id in state.sizes);
      state.sizes[stage.id] = sizeOf(output);
      if (isNews) measured = true;
      else this.outputs[stage.id] = output;
    }
    return !measured;
  }

  /** The stage's output, once it and any merging stage after it are done. Each task writes to `span` buckets. */
  async #visit(stage: Stage, shares: readonly Share[], span: number | undefined): Promise<StageOutput | undefined> {
    const state = this.#state;
    const bucketsPerFile = span && bucketsPerFileFor(shares.length, span, state.platform.maxPieces);
    const tasks = dividedTasks(
      shares,
      await taskMaker(stage, this.#outputOf(stage, bucketsPerFile), this.#context),
      state,
    );
    const record = known(state.stages.find(({ id }) => id === stage.id));
    record.tasks = tasks.map(({ id }) => id);

    await this.#adopt(tasks);
    this.#outdated = this.#learnFrom(tasks) || spreadTidying(tasks, state) || makeRoom(stage, tasks, state);
    if (this.#outdated) return undefined;
    refuseHopeless(stage, tasks, state);
    const missing = probeFirst(missingOf(tasks, state), tasks, state);
    if (missing.length > 0) {
      this.missing.push({ record, tasks: missing });
      return undefined;
    }

    const outcomes = tasks.map(({ id }) => state.outcomes[id] as DoneOutcome);
    const objects = outcomes.flatMap(({ shuffle }) => shuffle ?? []);
    if (!bucketsPerFile || bucketsPerFile === 1)
      return { columns: outcomes[0]?.columns ?? stage.columns, buckets: stage.buckets, objects };

    const merging = mergingStage(stage);
    state.stages.splice(state.stages.indexOf(record) + 1, 0, recordOf(merging));
    this.outputs[stage.id] = { columns: coarseColumns(stage), objects };
    const merged = await this.#visit(
      merging,
      objects.length > 0 ? mergingShares(objects) : [INDIVISIBLE],
      bucketsPerFile,
    );
    delete this.outputs[stage.id];
    return merged;
  }

  #outputOf(stage: Stage, bucketsPerFile: number | undefined): TaskOutput {
    const layout = this.#context.plan.outputs.find((output) => output.stage === stage.id)?.layout;
    return layout ? { kind: 'parts', layout } : { kind: 'shuffle', bucketsPerFile };
  }

  /** Takes over what earlier runs did, looking no further than it takes to fill a turn. */
  async #adopt(tasks: readonly Task[]): Promise<void> {
    const { outcomes, request, run } = this.#state;
    if (!request.cache) return;
    let misses = 0;
    const adoptOne = async (task: Task): Promise<void> => {
      if (task.id in outcomes || misses >= MAX_TURN_TASKS) return;
      const outcome = await recall(task, run.work, this.#context.store);
      if (outcome) outcomes[task.id] = { ...outcome, reused: true };
      else misses++;
    };
    await pMap(tasks, adoptOne, { concurrency: SMALL_READS_AT_ONCE });
  }

  /** Holds the guesses about each table against what the tasks found. True if one was wrong. */
  #learnFrom(tasks: readonly Task[]): boolean {
    const { outcomes, tables } = this.#state;
    const read = new Set<string>();
    for (const { id, spec } of tasks) {
      for (const [position, { table, scan }] of tableInputs(spec).entries()) {
        const report = outcomes[id]?.reports[position];
        if (!report) continue;
        this.readings[table] ??= [];
        this.readings[table].push({ scan, report });
        read.add(table);
      }
    }
    let changed = false;
    for (const name of read) {
      const table = known(tables[name]);
      tables[name] = learn(table, known(this.readings[name]));
      changed ||= tables[name] !== table;
    }
    return changed;
  }
}

function sizeOf({ objects, buckets }: StageOutput): StageSize {
  const pieces = [...piecesByBucket(objects).values()];
  const largestBucketRows = buckets && pieces.reduce((largest, bucket) => Math.max(largest, rowsOf(bucket)), 0);
  return { bytes: sum(pieces, bytesOf), rows: sum(pieces, rowsOf), largestBucketRows };
}

function recordOf(stage: Stage): StageRecord {
  return {
    id: stage.id,
    kind: kindOf(stage),
    title: stage.title,
    tables: stage.inputs.flatMap(({ from }) => ('table' in from ? from.table : [])),
    stages: stage.inputs.flatMap(({ from }) => ('stage' in from ? from.stage : [])),
    buckets: stage.buckets,
    tasks: [],
  };
}
