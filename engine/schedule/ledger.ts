import { randomUUID } from 'node:crypto';
import { deserialize, serialize } from 'node:v8';
import { BUILD, UPGRADED } from '../build.ts';
import { FanjoinError, known } from '../errors.ts';
import type { ReadContext } from '../formats/format.ts';
import { getJson, putJson } from '../store/json.ts';
import type { Store } from '../store/store.ts';
import { type RunRef, runPath } from '../store/work-area.ts';
import type { Snapshot, Table } from '../tables/index.ts';
import { KB } from '../units.ts';
import type { BatchEntry, Head, StageEntry, StageLog } from './head.ts';

/** A value that never changes: an object of its own, or in the head itself if it is too small to repay a request. */
export type Shard<Value> = ({ readonly name: string } | { readonly base64: string }) & { readonly holds?: Value };

/** What Plan, Advance and Publish work with. */
export interface RunContext extends ReadContext {
  readonly ledger: Ledger;
}

const MOST_INLINE_BYTES = 16 * KB;

/**
 * A run's memory in the work area: a small head, and the shards that it names. The head is written last, so a step that
 * dies leaves the last one whole.
 */
export class Ledger {
  readonly #snapshots = new Map<string, Snapshot>();
  /** The logs that may have changed since they were read. */
  readonly #open = new Map<BatchEntry, StageLog>();

  constructor(
    readonly head: Head,
    readonly store: Store,
  ) {}

  static async load(run: RunRef, store: Store): Promise<Ledger> {
    const head = await getJson<Head>(store, runPath(run, 'head.json'));
    if (!head) throw gone(run);
    if (head.build !== BUILD) throw new FanjoinError(UPGRADED.kind, UPGRADED.message);
    return new Ledger(head, store);
  }

  async save(): Promise<void> {
    const logs = [...this.#open].map(async ([batch, log]) => {
      batch.log = await this.put(log);
    });
    const snapshots = [...this.#snapshots].map(async ([table, snapshot]) => {
      this.head.snapshots[table] ??= await this.put(snapshot);
    });
    await Promise.all([...logs, ...snapshots]);
    await putJson(this.store, runPath(this.head.run, 'head.json'), this.head);
  }

  /** V8's own format writes once what many values share, such as the columns of every scan. */
  async put<Value>(value: Value): Promise<Shard<Value>> {
    const bytes = serialize(value);
    if (bytes.length <= MOST_INLINE_BYTES) return { base64: bytes.toString('base64') };
    const name = randomUUID();
    await this.store.write(runPath(this.head.run, 'shards', name), bytes);
    return { name };
  }

  async get<Value>(shard: Shard<Value>): Promise<Value> {
    if ('base64' in shard) return deserialize(Buffer.from(shard.base64, 'base64'));
    const object = await this.store.get(runPath(this.head.run, 'shards', shard.name));
    if (!object) throw gone(this.head.run);
    return deserialize(object.body);
  }

  pin(table: Table, snapshot: Snapshot): void {
    this.head.tables[table.name] = table;
    this.#snapshots.set(table.name, snapshot);
  }

  async snapshot(table: string): Promise<Snapshot> {
    const snapshot = this.#snapshots.get(table) ?? (await this.get(known(this.head.snapshots[table])));
    this.#snapshots.set(table, snapshot);
    return snapshot;
  }

  entry(stage: string): StageEntry {
    this.head.entries[stage] ??= { shares: 0, batches: [] };
    return this.head.entries[stage];
  }

  /** The logs of a stage's batches, each read only when it is reached. */
  async *logs(stage: string): AsyncIterable<Readonly<StageLog>> {
    for (const batch of this.head.entries[stage]?.batches.keys() ?? []) yield this.log(stage, batch);
  }

  async log(stage: string, batch: number): Promise<Readonly<StageLog>> {
    const entry = this.#batch(stage, batch);
    return this.#open.get(entry) ?? (entry.log ? this.get(entry.log) : { tasks: [], outcomes: {}, crashes: {} });
  }

  /** A batch's log, to be changed. `close` or `save` makes a new shard of it. */
  async open(stage: string, batch: number): Promise<StageLog> {
    const log = await this.log(stage, batch);
    this.#open.set(this.#batch(stage, batch), log);
    return log;
  }

  /** Frees the memory of a log that will not change again. */
  async close(stage: string, batch: number): Promise<void> {
    const entry = this.#batch(stage, batch);
    entry.log = await this.put(await this.log(stage, batch));
    this.#open.delete(entry);
  }

  /** A ledger of the same tables and no tasks, whose changes this one does not see. */
  copy(): Ledger {
    const copy = new Ledger({ ...this.head, sizes: {}, entries: {}, blocks: {} }, this.store);
    for (const [table, snapshot] of this.#snapshots) copy.#snapshots.set(table, snapshot);
    return copy;
  }

  #batch(stage: string, batch: number): BatchEntry {
    return known(this.entry(stage).batches[batch]);
  }
}

function gone({ id, work }: RunRef): FanjoinError {
  return new FanjoinError('run', `The ledger of run ${id} is no longer in ${work}. Run the job again.`);
}
