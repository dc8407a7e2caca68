import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { openSession, type SessionLimits } from '../../duckdb/session.ts';
import { FanjoinError, known } from '../../errors.ts';
import { withScans } from '../../formats/views.ts';
import { openCatalog } from '../../iceberg/catalogs/catalog.ts';
import { Conflict, commit, mayHaveCommitted, snapshotIdOf } from '../../iceberg/commit.ts';
import { type Expiry, expire } from '../../iceberg/expire.ts';
import { type LiveFile, liveFiles } from '../../iceberg/live-files.ts';
import { currentSchema, currentSnapshot, snapshotWithId } from '../../iceberg/metadata.ts';
import { type NewFile, namePrefix, propose } from '../../iceberg/next-snapshot.ts';
import { UNRESTRICTED } from '../../iceberg/restrictions.ts';
import { removedBy, revise } from '../../iceberg/revision.ts';
import { type IcebergTable, newLocation, resolve } from '../../iceberg/table.ts';
import { partitioningOf } from '../../iceberg/transforms.ts';
import { type Address, describeAddress } from '../../model/job.ts';
import { createStore, isTableBucket, type Store } from '../../store/index.ts';
import { describeSnapshot, planScans, type Snapshot } from '../../tables/index.ts';
import { snapshotOf } from '../../tables/providers/iceberg.ts';
import { type Base, baseOf, loadWritable, parsePlan } from './base.ts';
import { writeDataFiles } from './data-files.ts';
import { commitsSince } from './history.ts';
import { checkAllRemoved, keyOf, rewritten } from './removals.ts';
import { newFile } from './statistics.ts';

export interface CompactOptions extends Pick<SessionLimits, 'threads' | 'memoryBytes'> {
  /** How long a snapshot is kept once it is no longer current. */
  readonly keepMs?: number;
}

export interface Compaction {
  readonly merged: number;
  readonly written: number;
  readonly expiry: Expiry;
}

interface Candidate {
  readonly path: string;
  readonly partition: string;
  readonly bytes: number;
  /** It has deleted rows, or is of an earlier spec, so it is worth writing again by itself. */
  readonly isStale: boolean;
}

/** A file above this share of the target is left alone. */
const SMALL_SHARE = 3 / 4;

/** Merges a table's small files in one commit, and expires its old snapshots in another. */
export async function compactTable(address: Address, { keepMs, ...limits }: CompactOptions): Promise<Compaction> {
  const store = createStore();
  const table = await loadWritable(address, store);
  if (!table) throw new FanjoinError('job', `There is no Iceberg table ${describeAddress(address)}.`);
  if (isTableBucket(table.folder)) {
    throw new FanjoinError('job', `${describeAddress(address)} is in S3 Tables, which compacts and expires it itself.`);
  }
  const counts = await new Merge(address, table, limits, store).run();
  return { ...counts, expiry: await expire(await openCatalog(address, store), keepMs, store) };
}

class Merge {
  readonly #address: Address;
  readonly #table: IcebergTable;
  readonly #base: Base;
  readonly #limits: SessionLimits;
  readonly #store: Store;
  readonly #nonce = randomUUID();
  readonly #added: NewFile[] = [];

  constructor(address: Address, table: IcebergTable, limits: SessionLimits, store: Store) {
    this.#address = address;
    this.#table = table;
    this.#base = baseOf(table.metadata, { isReplaced: false }, false);
    this.#limits = limits;
    this.#store = store;
  }

  async run(): Promise<{ merged: number; written: number }> {
    const table = this.#table;
    const snapshot = currentSnapshot(table.metadata);
    const candidateOf = ({ entry, deletes }: LiveFile): Candidate => ({
      path: resolve(table, entry.file.file_path),
      partition: keyOf(entry),
      bytes: Number(entry.file.file_size_in_bytes),
      isStale: deletes.length > 0 || entry.specId !== table.metadata['default-spec-id'],
    });
    const candidates = await liveFiles(table, snapshot, UNRESTRICTED, candidateOf, this.#store);
    const groups = groupsOf(candidates, parsePlan(this.#base.files).targetBytes);
    if (groups.length === 0) return { merged: 0, written: 0 };

    const read = { snapshot, fields: currentSchema(table.metadata).fields, wanted: UNRESTRICTED };
    const { files, schema } = await snapshotOf(table, read, this.#store);
    const byPath = new Map(files.map((file) => [file.path, file]));
    for (const group of groups) await this.#rewrite({ schema, files: group.map((path) => known(byPath.get(path))) });
    await this.#commit(groups.flat());
    return { merged: groups.flat().length, written: this.#added.length };
  }

  async #rewrite(snapshot: Snapshot): Promise<void> {
    using session = await openSession(this.#limits);
    const context = { store: this.#store, session };
    const table = await describeSnapshot('merged', { path: [] }, { snapshot, skipped: [] }, context);
    const read = { table: table.name, columns: table.columns.map(({ name }) => name), predicates: [] };
    const scans = (await planScans(table, snapshot, read, Infinity, context)).map((scan) => ({ name: 'merged', scan }));
    const write = () => writeDataFiles(session, 'FROM merged', table.columns, this.#base.files);
    const { result, error, reports } = await withScans(scans, context, write);
    if (!result) throw error ?? new FanjoinError('data', reports[0]?.failure ?? 'A file does not fit its table.');
    const { metadata } = this.#table;
    for (const { file, ...part } of result) {
      const name = `${namePrefix(this.#table)}${this.#nonce}-${this.#added.length}.parquet`;
      const location = newLocation(this.#table, 'data', name);
      await this.#store.write(resolve(this.#table, location), { concat: [file] }, { durable: true });
      const sized = { ...part, bytes: statSync(file).size };
      this.#added.push(newFile(sized, location, metadata['default-spec-id'], partitioningOf(metadata)));
    }
  }

  async #commit(paths: readonly string[]): Promise<void> {
    const [store, id, name] = [this.#store, snapshotIdOf(this.#nonce), describeAddress(this.#address)];
    const proposeOn = async (table: IcebergTable | undefined) => {
      if (!table || !commitsSince(this.#base, table.metadata)) {
        throw mayHaveCommitted(`The snapshots of ${name} from the time of this compaction have gone.`);
      }
      const revision = await revise(table, rewritten(table, this.#base, paths, undefined, name), store);
      checkAllRemoved(paths, removedBy(revision), name);
      return propose(
        table,
        { id, updates: [], revision, added: this.#added, summary: { operation: 'replace' } },
        store,
      );
    };
    const isIn = ({ metadata }: IcebergTable): boolean => snapshotWithId(metadata, id) !== undefined;
    try {
      await commit(await openCatalog(this.#address, store), { isIn, propose: proposeOn }, store);
    } catch (error) {
      if (error instanceof Conflict)
        await store.delete(this.#added.map(({ file }) => resolve(this.#table, file.file_path)));
      throw error;
    }
  }
}

/** The paths of the files that are to become one. Neighbours in time stay together, which keeps their bounds narrow. */
function groupsOf(candidates: readonly Candidate[], targetBytes: number): string[][] {
  const groups: { files: Candidate[]; bytes: number }[] = [];
  const open = new Map<string, (typeof groups)[number]>();
  for (const file of candidates.filter(({ bytes, isStale }) => isStale || bytes < targetBytes * SMALL_SHARE)) {
    let group = open.get(file.partition);
    if (!group || group.bytes + file.bytes > targetBytes) {
      group = { files: [], bytes: 0 };
      groups.push(group);
      open.set(file.partition, group);
    }
    group.files.push(file);
    group.bytes += file.bytes;
  }
  const worthwhile = groups.filter(({ files }) => files.length > 1 || files[0]?.isStale);
  return worthwhile.map(({ files }) => files.map(({ path }) => path));
}
