import { randomUUID } from 'node:crypto';
import { deserialize, serialize } from 'node:v8';
import { BUILD, UPGRADED } from '../build.ts';
import { FanjoinError, known } from '../errors.ts';
import { getJson, putJson } from '../store/json.ts';
import type { Store } from '../store/store.ts';
import { type RunRef, runPath } from '../store/work-area.ts';
import type { Snapshot, Table } from '../tables/index.ts';
import { KB } from '../units.ts';
import type { Head, StageEntry, StageLog } from './head.ts';

/** A value that never changes: an object of its own, or in the head itself if it is too small to repay a request. */
export type Shard<Value> = ({ readonly name: string } | { readonly base64: string }) & { readonly holds?: Value };

const MOST_INLINE_BYTES = 16 * KB;

/**
 * A run's memory in the work area: a small head, and the shards that it names. The head is written last, so a step that
 * dies leaves the last one whole.
 */
export class Ledger {
  readonly head: Head;
  readonly store: Store;
  readonly #snapshots = new Map<string, Snapshot>();
  /** By stage, the logs that may have changed since they were read. */
  readonly #open = new Map<string, StageLog>();

  constructor(head: Head, store: Store) {
    this.head = head;
    this.store = store;
  }

  static async load(run: RunRef, store: Store): Promise<Ledger> {
    const head = await getJson<Head>(store, runPath(run, 'head.json'));
    if (!head) throw gone(run);
    if (head.build !== BUILD) throw new FanjoinError(UPGRADED.kind, UPGRADED.message);
    return new Ledger(head, store);
  }

  async save(): Promise<void> {
    const logs = [...this.#open].map(async ([stage, log]) => {
      this.entry(stage).log = await this.put(log);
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
    this.head.entries[stage] ??= {};
    return this.head.entries[stage];
  }

  async log(stage: string): Promise<Readonly<StageLog>> {
    const shard = this.head.entries[stage]?.log;
    return this.#open.get(stage) ?? (shard ? this.get(shard) : { tasks: [], outcomes: {}, crashes: {} });
  }

  /** A stage's log, to be changed. `save` makes a new shard of it. */
  async open(stage: string): Promise<StageLog> {
    const log = await this.log(stage);
    this.#open.set(stage, log);
    return log;
  }
}

function gone({ id, work }: RunRef): FanjoinError {
  return new FanjoinError('run', `The ledger of run ${id} is no longer in ${work}. Run the job again.`);
}
