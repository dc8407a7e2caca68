import pMap from 'p-map';
import { digest } from '../digest.ts';
import { FanjoinError } from '../errors.ts';
import type { ReadContext } from '../formats/format.ts';
import { objectsOf } from '../model/outcome.ts';
import type { Stage } from '../model/stage.ts';
import { type Task, tableInputs } from '../model/task.ts';
import { recall } from '../task/cache.ts';
import { decide, type Repair } from './decide.ts';
import { type Division, divide, type StageContext } from './divide.ts';
import type { StageLog, StageRecord } from './head.ts';
import { type JobPlan, kindOf, planJob, prerequisitesOf } from './job-plan.ts';
import type { Ledger } from './ledger.ts';
import { doneIn, SMALL_READS_AT_ONCE } from './stage-log.ts';
import { outputOf, sizeOf } from './stage-output.ts';
import { tasksOf } from './stage-tasks.ts';

/** The most tasks in one turn: what one Distributed Map runs at once, and far within a state's payload. */
export const MAX_TURN_TASKS = 10_000;

export interface MissingTask extends Task {
  readonly stage: Stage;
}

/**
 * As `make` would: walks the plan for the tasks that could run now, sealing the stages that have none left and planning
 * again after each repair. No task means that the result is ready.
 */
export async function survey(ledger: Ledger, source: ReadContext): Promise<MissingTask[]> {
  const { head } = ledger;
  for (;;) {
    head.plan ??= await planJob({ ...head, ...head.request }, source.session);
    const missing = await new Walk(ledger, head.plan, source).missingTasks();
    if (missing) return missing;
    head.plan = undefined;
  }
}

class Walk {
  readonly #ledger: Ledger;
  readonly #plan: JobPlan;
  readonly #context: StageContext;
  /** By stage and task, since tasks with nothing to read may be alike. */
  readonly #missing = new Map<string, MissingTask>();
  #isOutdated = false;

  constructor(ledger: Ledger, plan: JobPlan, source: ReadContext) {
    this.#ledger = ledger;
    this.#plan = plan;
    this.#context = {
      ...source,
      ledger,
      outputOf: (id) => outputOf(ledger, id),
      finish: (stage) => this.#finish(stage),
    };
  }

  /** Undefined if the plan must change. */
  async missingTasks(): Promise<MissingTask[] | undefined> {
    const { head } = this.#ledger;
    const { stages, awaits } = this.#plan;
    const unsized = awaits.filter((id) => !head.sizes[id]);
    const finished = new Set<string>();
    head.stages = stages.map(recordOf);
    for (const stage of stages) {
      const isReady = prerequisitesOf(stage).every((id) => finished.has(id));
      if (isReady && (await this.#finish(stage)) && !unsized.includes(stage.id)) finished.add(stage.id);
      if (this.#isOutdated) return undefined;
    }
    return unsized.some((id) => head.sizes[id]) ? undefined : [...this.#missing.values()];
  }

  /** Whether the stage has finished. If not, notes its missing tasks or repairs it. */
  async #finish(planned: Stage): Promise<boolean> {
    const ledger = this.#ledger;
    const entry = ledger.entry(planned.id);
    const basis = this.#basisOf(planned);
    if (entry.seal?.basis === basis) {
      for (const record of entry.seal.records) this.#show(record);
      return true;
    }
    entry.seal = undefined;
    const division = await divide(planned, this.#context);
    if (!division) return false;
    const { stage } = division;
    this.#show(recordOf(stage));
    const log = await ledger.open(stage.id);
    const tasks = await tasksOf(division, log, this.#context);
    await this.#enter(stage, tasks, log);

    const decision = decide(stage, tasks, log, ledger.head);
    if (decision.kind === 'fail') throw new FanjoinError(decision.failure.kind, decision.failure.message);
    if (decision.kind === 'run')
      for (const task of decision.tasks) this.#missing.set(stage.id + task.id, { ...task, stage });
    else if (decision.kind === 'seal') await this.#seal(division, basis, log);
    else this.#repair(stage, decision);
    return decision.kind === 'seal';
  }

  #basisOf(stage: Stage): string {
    const { tables, entries, lost } = this.#ledger.head;
    const read = stage.inputs.map(({ from }) =>
      'table' in from ? tables[from.table] : entries[from.stage]?.seal?.digest,
    );
    const layout = this.#plan.outputs.find((output) => output.stage === stage.id)?.layout;
    return digest([read, stage.columns, layout, lost.length]);
  }

  /** Logs a stage's tasks, forgetting outcomes whose data has gone and adopting those of earlier runs. */
  async #enter(stage: Stage, tasks: readonly Task[], log: StageLog): Promise<void> {
    const { request, run, lost } = this.#ledger.head;
    const { outcomes } = log;
    log.tasks = tasks.map(({ id, spec }) => ({ id, scans: tableInputs(spec).map(({ scan }) => scan) }));
    for (const [id, outcome] of Object.entries(outcomes)) {
      if (objectsOf(outcome).some(({ name }) => lost.includes(name))) delete outcomes[id];
    }
    let misses = 0;
    const adopt = async (task: Task): Promise<void> => {
      if (!request.cache || task.id in outcomes || misses >= MAX_TURN_TASKS) return;
      const outcome = await recall(task, run.work, this.#context.store);
      if (outcome) outcomes[task.id] = { ...outcome, reused: true };
      else misses++;
    };
    await pMap(tasks, adopt, { concurrency: SMALL_READS_AT_ONCE });
    const done = doneIn(log);
    const reused = done.filter((outcome) => outcome.reused).length;
    this.#ledger.entry(stage.id).counts = { tasks: tasks.length, done: done.length, reused };
  }

  async #seal({ stage, bucketsPerFile }: Division, basis: string, log: StageLog): Promise<void> {
    const { head } = this.#ledger;
    const outcomes = doneIn(log);
    const record = recordOf(stage);
    const isMergingOfInput = ({ id }: StageRecord): boolean => record.stages.some((read) => read.startsWith(id));
    this.#ledger.entry(stage.id).seal = {
      basis,
      digest: digest(outcomes.map(objectsOf)),
      columns: outcomes[0]?.columns ?? stage.columns,
      buckets: stage.buckets,
      bucketsPerFile,
      records: [...head.stages.filter(isMergingOfInput), record],
    };
    head.sizes[stage.id] = sizeOf(await outputOf(this.#ledger, stage.id));
  }

  #repair(stage: Stage, repair: Repair): void {
    const { head } = this.#ledger;
    const { settings } = head;
    this.#isOutdated = true;
    if (repair.kind === 'learn') head.tables[repair.table.name] = repair.table;
    if (repair.kind === 'fan out') head.settings = { ...settings, fanOut: true, machineBytes: undefined };
    if (repair.kind === 'cut files') this.#ledger.entry(stage.id).cutsFiles = true;
    if (repair.kind === 'revoke') head.settings = { ...settings, ...repair.settings };
  }

  /** Puts a stage among the run's as it is really run. One that the plan lacks goes after the stage that it reads. */
  #show(record: StageRecord): void {
    const { stages } = this.#ledger.head;
    const position = stages.findIndex(({ id }) => id === record.id);
    if (position >= 0) stages[position] = record;
    else stages.splice(stages.findIndex(({ id }) => id === record.stages[0]) + 1, 0, record);
  }
}

function recordOf(stage: Stage): StageRecord {
  return {
    id: stage.id,
    kind: kindOf(stage),
    title: stage.title,
    tables: stage.inputs.flatMap(({ from }) => ('table' in from ? from.table : [])),
    stages: stage.inputs.flatMap(({ from }) => ('stage' in from ? from.stage : [])),
    buckets: stage.buckets,
  };
}
