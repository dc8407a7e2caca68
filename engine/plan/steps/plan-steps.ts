import { digest } from '../../digest.ts';
import type { Session } from '../../duckdb/session.ts';
import { FanjoinError, known } from '../../errors.ts';
import { outlineDigest } from '../../job/code/declare.ts';
import { positionOf } from '../../model/code-values.ts';
import { bucketSql, type CodeWork, lookupInput } from '../../model/code-work.ts';
import type { Column } from '../../model/column.ts';
import type { Job } from '../../model/job.ts';
import type { Stage, StageInput } from '../../model/stage.ts';
import { type MapStep, type Origin, originsOf, type ReduceStep, type SqlStep } from '../../model/step.ts';
import type { TableSummary } from '../../model/table.ts';
import { sum } from '../../units.ts';
import { bucketsFor } from '../buckets.ts';
import type { PlanSettings, QueryPlan, Relation } from '../index.ts';
import { memoryOf } from '../remembering.ts';
import { type Asked, columnNamed, type Feed, partitionFeed, stepFeed, tableFeed } from './feed.ts';
import { orderSteps } from './order.ts';

/** What shuffled rows take of their size as text. */
const SHUFFLED_SHARE = 1 / 4;

export interface StepsPlan {
  readonly stages: readonly Stage[];
  /** By position, the stage that gives each step's rows. A step whose rows only go into a shuffle has none. */
  readonly results: readonly (Stage | undefined)[];
  readonly awaits: readonly string[];
}

export interface StepsInputs {
  readonly job: Job;
  readonly settings: PlanSettings;
  readonly tables: Readonly<Record<string, TableSummary>>;
  readonly session: Session;
  /** Plans the SELECT of the step at a position, over the job's tables and these stages. */
  planSql(position: number, stages: Readonly<Record<string, Relation>>): Promise<QueryPlan>;
}

/** Makes a job's steps into stages, which are scheduled like any others. */
export function planSteps(inputs: StepsInputs): Promise<StepsPlan> {
  return new StepPlanner(inputs).plan();
}

class StepPlanner {
  readonly #job: Job;
  readonly #inputs: StepsInputs;
  readonly #stages = new Map<string, Stage>();
  readonly #results: (Stage | undefined)[] = [];
  readonly #awaits: string[] = [];

  constructor(inputs: StepsInputs) {
    this.#job = inputs.job;
    this.#inputs = inputs;
  }

  async plan(): Promise<StepsPlan> {
    const { settings, session } = this.#inputs;
    const steps = await memoryOf(settings.clock)(['order', digest(this.#job)], () => orderSteps(this.#job, session));
    const read = [...steps.values()].flatMap(originsOf);
    for (const [position, step] of steps) {
      if (step.kind === 'sql') this.#results[position] = await this.#sqlStage(step, position, read.includes(position));
      else if (!this.#onlyShuffles(position)) this.#results[position] = this.#codeStage(position);
    }
    return { stages: [...this.#stages.values()], results: this.#results, awaits: this.#awaits };
  }

  /** If one reducer is all that reads a step, the step's own tasks write that reducer's shuffle. */
  #onlyShuffles(origin: Origin): origin is number {
    const { steps, result } = this.#job;
    const step = typeof origin === 'number' ? steps[origin] : undefined;
    if (!step || step.kind === 'sql' || step.output || step.checks || origin === result) return false;
    const uses = steps.flatMap(originsOf).filter((other) => other === origin).length;
    return uses === 1 && steps.some((other) => other.kind === 'reduce' && other.inputs.includes(origin));
  }

  async #sqlStage({ from, name }: SqlStep, position: number, isRead: boolean): Promise<Stage> {
    const relations = Object.entries(from).map(([as, step]) => [as, { kind: 'stage', stage: this.#results[step] }]);
    const { stages, columns, awaits } = await this.#inputs.planSql(position, Object.fromEntries(relations));
    const names = new Set(columns?.map((column) => column.name.toLowerCase()));
    if (names.size !== columns?.length && isRead) {
      const advice = 'Give each a name of its own, and list the values of any PIVOT with IN.';
      throw new FanjoinError('job', `Another step reads ${name}, so its columns must be known in advance. ${advice}`);
    }
    // A stage that an earlier step has too must not wait for that step.
    for (const stage of stages.filter(({ id }) => !this.#stages.has(id)))
      this.#stages.set(stage.id, name ? { ...stage, title: `${name}: ${stage.title}` } : stage);
    this.#awaits.push(...awaits);
    return known(stages.at(-1));
  }

  #codeStage(position: number, shuffle?: CodeWork['shuffle']): Stage {
    const step = this.#job.steps[position] as MapStep | ReduceStep;
    const feed =
      step.kind === 'map'
        ? this.#feedOf(known(step.inputs[0]), { reads: step.reads, path: true })
        : this.#shuffleTo(step, position);
    const lookups = step.lookups.map(({ from, key }, index): StageInput => {
      const rows = this.#feedOf(from);
      columnNamed(rows.columns, key, rows.label);
      const { id } = this.#add(
        `collect ${rows.label} for a lookup`,
        rows.inputs,
        { kind: 'sql', sql: rows.sql },
        rows.columns,
      );
      return { name: lookupInput(index), from: { stage: id }, spread: 'whole' };
    });
    const base = this.#codeWork(feed, shuffle);
    const work = { ...base, step: position, volatile: step.volatile || base.volatile };
    const title = `${step.name}: ${step.kind} ${feed.label}`;
    return this.#add(title, [...feed.inputs, ...lookups], work, step.emits, {
      buckets: shuffle?.buckets,
      choices: feed.choices,
    });
  }

  #shuffleTo(step: ReduceStep, position: number): Feed {
    const { buckets, choices } = bucketsFor(this.#upstreamBytes(position), position, this.#inputs.settings);
    const shuffle = { step: position, buckets };
    const stages = step.inputs.map((origin) =>
      this.#onlyShuffles(origin)
        ? this.#codeStage(origin, shuffle)
        : this.#routingStage(this.#feedOf(origin), step, shuffle),
    );
    const { columns } = known(stages[0]);
    const [first, other] = new Set(stages.map((stage) => describeColumns(stage.columns)));
    if (other) {
      const message = `The inputs of ${step.name} must have the same columns, but one has ${first}, and one ${other}.`;
      throw new FanjoinError('job', message);
    }
    for (const name of [...step.groupBy, ...step.orderBy.map(({ column }) => column)])
      columnNamed(columns, name, `the input of ${step.name}`);
    const label = step.groupBy.length > 0 ? `by ${step.groupBy.join(', ')}` : 'all rows';
    return { ...partitionFeed(label, stages, columns), choices };
  }

  /** Shuffles rows that no mapper or reducer of ours is producing. */
  #routingStage(feed: Feed, step: ReduceStep, shuffle: NonNullable<CodeWork['shuffle']>): Stage {
    for (const { column } of step.orderBy) {
      const refusal = feed.refusals.get(column);
      if (refusal) throw new FanjoinError('data', refusal);
      const type = feed.undeclared.get(column);
      if (!type) continue;
      const advice = `Add types: { ${column}: '${type}' } to ${feed.label}.`;
      throw new FanjoinError('job', `${step.name} would order ${column} as text, with 10 before 9. ${advice}`);
    }
    const keys = step.groupBy.map((name) => positionOf(feed.columns, name));
    const work: Stage['work'] =
      step.hasCombiner || step.hasPartitioner
        ? this.#codeWork(feed, shuffle)
        : { kind: 'sql', sql: bucketSql(feed.sql, keys, shuffle.buckets) };
    return this.#add(`shuffle ${feed.label} to ${step.name}`, feed.inputs, work, feed.columns, shuffle);
  }

  #feedOf(origin: Origin, asked: Asked = {}): Feed {
    const { job, tables } = this.#inputs;
    return typeof origin === 'number'
      ? stepFeed(known(this.#job.steps[origin]), known(this.#results[origin]), asked)
      : tableFeed(known(tables[origin]), Object.keys(job.tables[origin]?.types ?? {}), asked);
  }

  #codeWork({ sql, columns, hasPath }: Feed, shuffle: CodeWork['shuffle']): CodeWork {
    const { code = '', steps, params } = this.#job;
    // A reducer's hooks run in the stage that feeds it.
    const reducer = shuffle && (steps[shuffle.step] as ReduceStep);
    const volatile = reducer?.volatile && (reducer.hasCombiner || reducer.hasPartitioner);
    const outline = outlineDigest(steps);
    return { kind: 'code', code, outline, params, sql, columns, hasPath, shuffle, ordered: true, volatile };
  }

  #add(
    title: string,
    inputs: Stage['inputs'],
    work: Stage['work'],
    columns: readonly Column[],
    { buckets, choices }: Pick<Stage, 'buckets' | 'choices'> = {},
  ): Stage {
    const id = digest([inputs, work, columns, buckets]);
    const own = inputs.filter(({ spread }) => spread !== 'whole');
    const estimatedBytes = this.#textBytes(own) * SHUFFLED_SHARE;
    const stage = this.#stages.get(id) ?? {
      id,
      title,
      reasons: [],
      inputs,
      work,
      columns,
      buckets,
      choices,
      estimatedBytes,
    };
    this.#stages.set(id, stage);
    return stage;
  }

  /** The size of the tables upstream stands in for a shuffle's, since nothing says how much code will emit. */
  #upstreamBytes(origin: Origin): number {
    if (typeof origin === 'string') return known(this.#inputs.tables[origin]).textBytes;
    const planned = this.#results[origin];
    if (planned) return this.#textBytes(planned.inputs);
    return sum((this.#job.steps[origin] as MapStep | ReduceStep).inputs, (input) => this.#upstreamBytes(input));
  }

  /** Of the tables that these inputs read, directly or not, each once. */
  #textBytes(inputs: Stage['inputs']): number {
    const reached = new Set(inputs);
    const tables = new Set<string>();
    for (const { from } of reached) {
      if ('table' in from) tables.add(from.table);
      else for (const input of known(this.#stages.get(from.stage)).inputs) reached.add(input);
    }
    return sum(tables, (name) => known(this.#inputs.tables[name]).textBytes);
  }
}

function describeColumns(columns: readonly Column[]): string {
  const described = columns.map(({ name, type }) => `${name} ${type}`);
  return `(${described.sort().join(', ')})`;
}
