import { setImmediate } from 'node:timers/promises';
import { PastDeadline, type Session } from '../../duckdb/session.ts';
import { FanjoinError, known } from '../../errors.ts';
import type { ReadContext } from '../../formats/format.ts';
import { formatOf } from '../../formats/registry.ts';
import type { Functions } from '../../job/code/declare.ts';
import { describeThrown } from '../../job/code/evaluate.ts';
import { brief, positionOf } from '../../model/code-values.ts';
import { bucketSql, type CodeWork, lookupInput } from '../../model/code-work.ts';
import type { Column } from '../../model/column.ts';
import type { MapStep, ReduceStep } from '../../model/step.ts';
import { shuffleInputs, type TaskSpec, tableInputs } from '../../model/task.ts';
import { type Batch, type Relation, type Row, readBatches, rowMaker } from './batches.ts';
import { Counters } from './counters.ts';
import { Emitter } from './emitter.ts';
import { readGroups } from './groups.ts';
import { loadLookups } from './lookups.ts';
import { LooseEnds } from './loose-ends.ts';
import { catchStrays } from './strays.ts';
import { loadUserCode, settle, type UserCode } from './user-code.ts';

type Emit = Emitter['emit'];

export interface CodeContext extends ReadContext {
  /** Another connection to the same database, since one that streams rows can do nothing else. */
  readonly writer: Session;
}

/** One attempt at a task whose work is code. Its rows last until it is disposed of. */
export class CodeTask implements AsyncDisposable {
  readonly counters = new Counters();
  readonly #tables: string[] = [];
  readonly #spec: TaskSpec;
  readonly #work: CodeWork;
  readonly #context: CodeContext;
  readonly #code: UserCode;
  /** The mapper's place in its input. */
  #batch?: Batch;
  #row = 0;
  /** The first error that the code threw outside any call of ours. */
  #stray?: FanjoinError;
  readonly #onStray = (thrown: unknown): void => {
    this.#stray ??= this.#blame("job's code", thrown, 'It failed in a callback or a promise that was not awaited.');
  };
  #looseEnds: LooseEnds;

  constructor(spec: TaskSpec, work: CodeWork, context: CodeContext) {
    this.#spec = spec;
    this.#work = work;
    this.#context = context;
    this.#code = loadUserCode(work);
    this.#looseEnds = new LooseEnds();
  }

  /** Runs the mapper or reducer, then the combiner and the partitioner, and gives a query for what comes out. */
  async run(): Promise<string> {
    using _ = catchStrays(this.#onStray);
    try {
      const query = await this.#runAll();
      await this.#looseEnds.settle(() => this.#throwStray());
      return query;
    } finally {
      // Node reports a rejection that nobody handled on the next turn of its loop.
      await setImmediate();
      this.#throwStray();
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const table of this.#tables) await this.#context.writer.run(`DROP TABLE IF EXISTS ${table}`);
  }

  #throwStray(): void {
    if (this.#stray) throw this.#stray;
  }

  async #runAll(): Promise<string> {
    const { step, shuffle } = this.#work;
    let rows: Relation = this.#work;
    if (step !== undefined) rows = await this.#runStep(rows, step);
    if (!shuffle) return rows.sql;

    const reducer = this.#code.steps[shuffle.step] as ReduceStep;
    const { combine, partition } = known(this.#code.functions[shuffle.step]);
    const uncombined = rows;
    if (combine) {
      rows = await this.#collect(rows.columns, (emit) =>
        this.#eachGroup(uncombined, reducer, `combiner of ${reducer.name}`, (key, group) => combine(key, group, emit)),
      );
    }
    if (partition) return (await this.#partitioned(rows, reducer, partition, shuffle.buckets)).sql;
    const keys = reducer.groupBy.map((name) => positionOf(rows.columns, name));
    return bucketSql(rows.sql, keys, shuffle.buckets);
  }

  async #runStep(rows: Relation, position: number): Promise<Relation> {
    const step = this.#code.steps[position] as MapStep | ReduceStep;
    const { main, setup, cleanup } = known(this.#code.functions[position]);
    const call = known(main);
    const lookups = step.lookups.map(({ name, key }, index) => {
      return { name, key, input: known(shuffleInputs(this.#spec).find((input) => input.name === lookupInput(index))) };
    });
    const filename = (): string | null => this.#batch?.pathOf(this.#row) ?? null;
    const task = {
      params: this.#work.params,
      lookups: await loadLookups(this.#context.session, lookups),
      count: this.counters.count,
      state: undefined as unknown,
      get filename() {
        return filename();
      },
    };
    task.state = await this.#hook(`setup of ${step.name}`, () => setup?.(task));
    // What setup opens is meant to last, and has no emit.
    this.#looseEnds = new LooseEnds();
    return this.#collect(step.emits, async (emit) => {
      if (step.kind === 'map') await this.#eachRow(rows, `mapper of ${step.name}`, (row) => call(row, emit, task));
      else await this.#eachGroup(rows, step, `reducer of ${step.name}`, (key, group) => call(key, group, emit, task));
      await this.#hook(`cleanup of ${step.name}`, () => cleanup?.(emit, task));
    });
  }

  #partitioned(
    rows: Relation,
    reducer: ReduceStep,
    partition: NonNullable<Functions['partition']>,
    buckets: number,
  ): Promise<Relation> {
    // No column can have an empty name.
    return this.#collect([...rows.columns, { name: '', type: 'INTEGER' }], (emit) =>
      this.#eachGroup(rows, reducer, `partitioner of ${reducer.name}`, (key, group) => {
        const bucket = partition(key, buckets) as number;
        if (!(Number.isInteger(bucket) && bucket >= 0 && bucket < buckets))
          throw new RangeError(`It returned ${brief(bucket)}, and the partitions are 0 to ${buckets - 1}.`);
        for (const row of group) {
          row[''] = bucket;
          emit(row);
        }
      }),
    );
  }

  #collect(columns: readonly Column[], fill: (emit: Emit) => Promise<void>): Promise<Relation> {
    const emitter = new Emitter(columns, this.#onStray);
    this.#tables.push(emitter.table);
    return emitter.collect(this.#context.writer, () => fill(emitter.emit));
  }

  async #eachRow(rows: Relation, who: string, call: (row: Row) => unknown): Promise<void> {
    const makeRow = rowMaker(rows.columns);
    let earlier = 0;
    let failure: { readonly thrown: unknown; readonly row: Row } | undefined;
    for await (const batch of readBatches(this.#context.session, rows)) {
      this.#throwStray();
      this.#context.session.checkDeadline();
      this.#batch = batch;
      try {
        for (this.#row = 0; this.#row < batch.size; this.#row++) {
          const returned = call(makeRow(batch.columns, this.#row));
          if (typeof returned === 'object') await this.#settle(returned);
        }
      } catch (thrown) {
        if (thrown instanceof PastDeadline) throw thrown;
        failure = { thrown, row: makeRow(batch.columns, this.#row) };
        break;
      }
      earlier += batch.size;
    }
    if (!failure) return;
    const [table] = tableInputs(this.#spec);
    const format = table && (await formatOf(table.scan.settings).open());
    const place = table && format ? await format.placeOfRow(table.scan, earlier + this.#row, this.#context) : 'the row';
    throw this.#blame(who, failure.thrown, `It was reading ${place}: ${brief(failure.row)}`);
  }

  async #eachGroup(
    rows: Relation,
    step: ReduceStep,
    who: string,
    call: (key: Row, group: Iterable<Row>) => unknown,
  ): Promise<void> {
    for await (const groups of readGroups(this.#context.session, rows, step)) {
      this.#throwStray();
      this.#context.session.checkDeadline();
      for (const group of groups) {
        try {
          const returned = call(group.key, group);
          if (typeof returned === 'object') await this.#settle(returned);
        } catch (thrown) {
          if (thrown instanceof PastDeadline) throw thrown;
          throw this.#blame(who, thrown, `It was reading the group ${brief(group.key)}.`);
        }
        group.close();
      }
    }
  }

  /** Code that waits on a service for each row can take far longer over one batch than a deadline allows for. */
  async #settle(returned: object | null): Promise<void> {
    await settle(returned);
    this.#context.session.checkDeadline();
  }

  async #hook(who: string, call: () => unknown): Promise<unknown> {
    try {
      return await call();
    } catch (thrown) {
      throw this.#blame(who, thrown);
    }
  }

  #blame(who: string, thrown: unknown, circumstance = ''): FanjoinError {
    const cause = describeThrown(thrown, this.#code.bundle);
    return new FanjoinError('run', `The ${who} failed. ${cause}\n${circumstance}`.trim());
  }
}
