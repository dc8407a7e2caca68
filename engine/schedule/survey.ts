import { digest } from '../digest.ts';
import { type Failure, FanjoinError, known } from '../errors.ts';
import type { Job } from '../model/job.ts';
import { objectsOf } from '../model/outcome.ts';
import type { Stage } from '../model/stage.ts';
import type { Task } from '../model/task.ts';
import { decide, type Repair } from './decide.ts';
import { type Division, divide, type StageContext } from './divide.ts';
import { BATCH_SHARES, type BatchEntry, revoke, type StageRecord } from './head.ts';
import { type JobPlan, kindOf, layoutOf } from './job-plan.ts';
import { keyValuesOf } from './key-values.ts';
import type { Ledger, RunContext } from './ledger.ts';
import { doneIn, logsBefore, logTasks } from './stage-log.ts';
import { indexOf, outputOf, type StageOutput, sizeOf } from './stage-output.ts';
import { tasksOf } from './stage-tasks.ts';
import { type Visitor, walk } from './walk.ts';

/** The most tasks in one turn, which is far within a state's payload. */
export const MAX_TURN_TASKS = 10_000;

export interface MissingTask extends Task {
  readonly stage: Stage;
  readonly batch: number;
}

/**
 * As `make` would: finds the tasks that could run now, sealing the stages that have none left and planning again after
 * each repair. No task means that the result is ready.
 */
export async function survey(context: RunContext): Promise<MissingTask[]> {
  const visitor = new Survey(context);
  await walk(context, visitor);
  return [...visitor.missing.values()].slice(0, MAX_TURN_TASKS);
}

class Survey implements Visitor {
  /** By stage and task, since tasks with nothing to read may be alike. */
  readonly missing = new Map<string, MissingTask>();
  /** Of this pass, in which a stage and the one that merges for it would each read them. */
  readonly #outputs = new Map<string, StageOutput>();
  readonly #ledger: Ledger;
  readonly #context: StageContext;

  constructor(context: RunContext) {
    this.#ledger = context.ledger;
    this.#context = { ...context, outputOf: (id) => this.#outputOf(id), finish: (stage) => this.finish(stage) };
  }

  begin({ stages }: JobPlan): void {
    this.missing.clear();
    this.#outputs.clear();
    this.#ledger.head.stages = stages.map(recordOf);
  }

  async finish(planned: Stage): Promise<boolean> {
    const { head } = this.#ledger;
    if (!head.plan) return false;
    const entry = this.#ledger.entry(planned.id);
    const basis = this.#basisOf(planned, head.plan);
    if (entry.seal?.basis === basis) {
      for (const record of entry.seal.records) this.#show(record);
      return true;
    }
    entry.seal = undefined;
    const division = this.missing.size < MAX_TURN_TASKS && (await divide(planned, this.#context));
    if (!division) return false;
    if ('revoked' in division) {
      revoke(head, division.revoked);
      return false;
    }
    this.#show(recordOf(division.stage));
    entry.shares = division.shares.length;
    entry.batches = Array.from({ length: Math.ceil(entry.shares / BATCH_SHARES) }, (_, at) => entry.batches[at] ?? {});
    // The same inputs may be divided otherwise after a repair.
    const batchBasis = digest([basis, division.stage.inputs, entry.shares]);
    for (const [position, batch] of entry.batches.entries()) {
      if (batch.seal?.basis !== batchBasis && !(await this.#finishBatch(division, position, batchBasis))) return false;
    }
    await this.#seal(division, basis, entry.batches);
    return true;
  }

  async #outputOf(id: string): Promise<StageOutput> {
    const output = this.#outputs.get(id) ?? (await outputOf(this.#ledger, id));
    this.#outputs.set(id, output);
    return output;
  }

  #basisOf(stage: Stage, plan: JobPlan): string {
    const { tables, entries, lost } = this.#ledger.head;
    const read = stage.inputs.map(({ from }) =>
      'table' in from ? tables[from.table] : entries[from.stage]?.seal?.digest,
    );
    const layout = layoutOf(plan, stage.id);
    return digest([read, stage.columns, layout, lost.length]);
  }

  /** Whether the batch has finished. If not, notes its missing tasks or repairs its stage. */
  async #finishBatch(division: Division, batch: number, basis: string): Promise<boolean> {
    const ledger = this.#ledger;
    const { stage } = division;
    const entry = known(ledger.entry(stage.id).batches[batch]);
    const log = await ledger.open(stage.id, batch);
    const tasks = await tasksOf(division, batch, log, this.#context);
    entry.seal = undefined;
    entry.counts = await logTasks(ledger, log, tasks);

    const earlier = await logsBefore(ledger, stage.id, batch);
    const decision = decide({ stage, tasks, log, earlier }, ledger.head);
    if (decision.kind === 'fail') throw errorOf(decision.failure, ledger.head.request.job.params);
    if (decision.kind === 'run') {
      for (const task of decision.tasks) this.missing.set(stage.id + task.id, { ...task, stage, batch });
    } else if (decision.kind === 'seal') {
      entry.seal = { basis, digest: digest(doneIn(log).map(objectsOf)), columns: doneIn(log)[0]?.columns };
      if (division.shares.length > BATCH_SHARES) await ledger.close(stage.id, batch);
    } else this.#repair(stage, decision);
    return decision.kind === 'seal';
  }

  async #seal({ stage, bucketsPerFile }: Division, basis: string, batches: readonly BatchEntry[]): Promise<void> {
    const { head } = this.#ledger;
    const record = recordOf(stage);
    const leadsToInput = ({ id }: StageRecord): boolean => record.stages.some((read) => read.startsWith(id));
    const pieces = await indexOf(this.#ledger, stage.id);
    this.#ledger.entry(stage.id).seal = {
      basis,
      digest: digest(batches.map(({ seal }) => seal?.digest)),
      columns: batches[0]?.seal?.columns ?? stage.columns,
      buckets: stage.buckets,
      bucketsPerFile,
      index: batches.length > 1 ? await this.#ledger.put(pieces) : undefined,
      records: [...head.stages.filter(leadsToInput), record],
    };
    const values = await keyValuesOf(stage, pieces, { ...this.#context, work: head.run.work });
    const size = { ...sizeOf({ pieces, buckets: stage.buckets, bucketsPerFile }), values };
    // A stage that had to be run again may have other rows, and the plan may stand on the old ones.
    const before = head.sizes[stage.id];
    if (before && digest([before.rows, before.values]) !== digest([size.rows, values])) head.plan = undefined;
    head.sizes[stage.id] = size;
  }

  #repair(stage: Stage, repair: Repair): void {
    const { head } = this.#ledger;
    const { settings } = head;
    head.plan = undefined;
    if (repair.kind === 'learn') head.tables[repair.table.name] = repair.table;
    if (repair.kind === 'fan out') head.settings = { ...settings, fanOut: true, machineBytes: undefined };
    if (repair.kind === 'cut files') this.#ledger.entry(stage.id).cutsFiles = true;
    if (repair.kind === 'revoke') revoke(head, repair.choices);
  }

  /** Puts a stage among the run's as it is really run. One that the plan lacks goes after the stage that it reads. */
  #show(record: StageRecord): void {
    const { stages } = this.#ledger.head;
    const position = stages.findIndex(({ id }) => id === record.id);
    if (position >= 0) stages[position] = record;
    else stages.splice(stages.findIndex(({ id }) => id === record.stages[0]) + 1, 0, record);
  }
}

/** A value that DuckDB cannot convert may be a param's, and not the data's. */
function errorOf({ kind, message }: Failure, params: Job['params']): FanjoinError {
  const isQuoted = (name: string): boolean =>
    [`"${params[name]}"`, `'${params[name]}'`].some((text) => message.includes(text));
  const param = message.includes('Conversion Error') && Object.keys(params).find(isQuoted);
  return new FanjoinError(kind, param ? `${message}\nThat is the value of the param $${param}.` : message);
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
