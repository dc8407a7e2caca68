import pMap from 'p-map';
import { digest } from '../../digest.ts';
import { FanjoinError, known } from '../../errors.ts';
import { type Catalog, openCatalog } from '../../iceberg/catalogs/catalog.ts';
import { Conflict, commit, mayHaveCommitted, snapshotIdOf } from '../../iceberg/commit.ts';
import { type Snapshot, snapshotWithId } from '../../iceberg/metadata.ts';
import { type Change, type NewFile, namePrefix, propose } from '../../iceberg/next-snapshot.ts';
import { removedBy, revise, type Selector } from '../../iceberg/revision.ts';
import { type IcebergTable, newLocation, resolve } from '../../iceberg/table.ts';
import { partitioningOf } from '../../iceberg/transforms.ts';
import { applyUpdate } from '../../iceberg/updates.ts';
import { describeAddress } from '../../model/job.ts';
import type { Store } from '../../store/store.ts';
import { type Copy, makeCopies } from '../copies.ts';
import { overlapError } from '../siblings.ts';
import type { Commit, SinkContext, Write } from '../sink.ts';
import { type Base, parsePlan, planFor } from './base.ts';
import { commitsSince, LaterRuns, notesOf, siblingsOf } from './history.ts';
import { restrictionsOf } from './keys.ts';
import { partitionSources } from './partition-sql.ts';
import { checkAllRemoved, overwritten, rewritten } from './removals.ts';
import { dropsOrRepartitions, type Reshaping, reshape } from './reshape.ts';
import { factsOf, newFile } from './statistics.ts';
import { describePartition, meetsWhere } from './where.ts';

const LOOKUPS_AT_ONCE = 32;

/** A change to one version of the table, and the copies that must be made before it is committed. */
interface Staged {
  readonly table: IcebergTable;
  readonly change: Change;
  readonly copies: Copy[];
}

export async function tableWrite(write: Write<Base>, context: SinkContext): Promise<TableWrite> {
  return new TableWrite(write, await openCatalog(write.output, context.store), context);
}

/** Makes one run's parts a snapshot of an Iceberg table, whatever has been committed since the run began. */
class TableWrite {
  readonly #write: Write<Base>;
  readonly #base: Base;
  readonly #catalog: Catalog;
  readonly #context: SinkContext;
  readonly #name: string;
  readonly #shapes: Reshaping;
  /** The files that are in the table's folder for this run, and that no snapshot names yet. */
  #placed = new Set<string>();
  #verdict: Commit = 'committed';

  constructor(write: Write<Base>, catalog: Catalog, context: SinkContext) {
    this.#write = write;
    this.#base = known(write.base);
    this.#catalog = catalog;
    this.#context = context;
    this.#name = describeAddress(write.output);
    const { shape } = planFor(this.#base.files, write.columns);
    const widened = Object.fromEntries(write.parts.flatMap((part) => Object.entries(factsOf(part).widened ?? {})));
    const fields = shape.fields.map((field) => ({ ...field, type: widened[field.id] ?? field.type }));
    this.#shapes = { base: parsePlan(this.#base.files).shape, target: { ...shape, fields } };
  }

  async place(): Promise<Copy[]> {
    const table = await this.#catalog.load('write');
    return table && this.#isIn(table) ? [] : ((await this.#stage(table))?.copies ?? []);
  }

  async commit(): Promise<Commit> {
    const { store } = this.#context;
    const transaction = {
      isIn: (table: IcebergTable) => this.#isIn(table),
      propose: async (table: IcebergTable | undefined) => {
        const staged = await this.#stage(table);
        if (!staged) return undefined;
        await makeCopies(staged.copies, store);
        return propose(staged.table, staged.change, store);
      },
    };
    try {
      if (await commit(this.#catalog, transaction, store)) return this.#verdict;
    } catch (error) {
      // After any other failure a commit may yet arrive that names them.
      if (error instanceof Conflict) await store.delete([...this.#placed]).catch(() => {});
      throw error;
    }
    await store.delete([...this.#placed]).catch(() => {});
    return this.#verdict;
  }

  #isIn({ metadata }: IcebergTable): boolean {
    return snapshotWithId(metadata, snapshotIdOf(this.#write.nonce)) !== undefined;
  }

  /** Undefined if there is nothing to commit. */
  async #stage(found: IcebergTable | undefined): Promise<Staged | undefined> {
    const { output, parts, nonce, rewrite } = this.#write;
    const { store, session } = this.#context;
    await this.#refuseRowsOutsideWhere();
    const table = await this.#tableFor(found);
    const stem = namePrefix(table) + digest([nonce, parts.map(({ path }) => path)]).slice(0, 16);
    const locations = parts.map((_, position) => newLocation(table, 'data', `${stem}-${position}.parquet`));
    this.#placed = await presentAmong(
      locations.map((location) => resolve(table, location)),
      store,
    );

    const later = await LaterRuns.among(this.#newerCommits(table), this.#write, table, store);
    // With no mode, a run for one day must not give way in silence to a run for another.
    const mayLosePartitions = !output.mode && later.hasOtherParams && this.#shapes.target.partition.length > 0;
    this.#verdict = 'superseded';
    if (later.replacedEverything && !mayLosePartitions) return undefined;
    const { updates, specId } = reshape(table.metadata, this.#shapes, this.#name);
    if (later.count > 0 && dropsOrRepartitions(this.#shapes))
      throw new Conflict(this.#name, 'a later run has written part of it');
    const metadata = updates.reduce(applyUpdate, table.metadata);
    const files = this.#newFiles(locations, specId);
    const added = await later.untouched(files, metadata, session);
    const select = this.#selector({ ...table, metadata }, specId, files);
    const selectOwn: Selector | undefined =
      select && (async (entries, deletes) => later.untouched(await select(entries, deletes), metadata, session));
    const revision = await revise(table, selectOwn, store);
    if (rewrite) checkAllRemoved(rewrite.paths, removedBy(revision), this.#name);

    const wanted = new Set(added);
    const siblings = siblingsOf(this.#write, metadata.snapshots);
    const lost = [
      ...removedBy(revision).filter(({ snapshotId }) => siblings.has(snapshotId)),
      ...files.filter((file) => !wanted.has(file) && later.hasSibling),
    ];
    if (lost[0] && output.where !== undefined) {
      throw overlapError(this.#write, describePartition(partitioningOf(metadata, lost[0].specId), lost[0].partition));
    }

    const removes = removedBy(revision).length > 0;
    const isIdle = added.length === 0 && !removes && updates.length === 0 && table.file !== undefined;
    this.#verdict = isIdle && (later.haveReplaced(output) || files.length > 0) ? 'superseded' : 'committed';
    // An overwrite that changes nothing is still noted, for an earlier one that has yet to commit.
    if (isIdle && ((output.mode ?? 'overwrite') !== 'overwrite' || later.haveReplaced(output))) return undefined;
    const copies = parts.flatMap(({ path: from, bytes }, position) => {
      const to = resolve(table, known(locations[position]));
      return wanted.has(known(files[position])) && !this.#placed.has(to) ? { from, to, bytes } : [];
    });
    const summary = { operation: removes ? 'overwrite' : 'append', ...notesOf(this.#write) } as const;
    return { table, copies, change: { id: snapshotIdOf(nonce), updates, revision, added, summary } };
  }

  async #tableFor(found: IcebergTable | undefined): Promise<IcebergTable> {
    const { uuid } = this.#base;
    if (uuid !== undefined && found?.metadata['table-uuid'] !== uuid) {
      throw new FanjoinError('run', `${this.#name} was dropped while this run was writing it.`);
    }
    const { fields, partition } = this.#shapes.target;
    const schema = { type: 'struct', 'schema-id': 0, fields } as const;
    const definition = { uuid: this.#write.nonce, schema, spec: { 'spec-id': 0, fields: partition } };
    return found ?? (await this.#catalog.create(definition)) ?? known(await this.#catalog.load('write'));
  }

  #newerCommits({ metadata }: IcebergTable): Snapshot[] {
    const commits = commitsSince(this.#base, metadata);
    if (!commits && this.#placed.size > 0) {
      throw mayHaveCommitted(`The snapshots of ${this.#name} from the time of this run have been expired or undone.`);
    }
    const changesRows = commits?.some(({ summary }) => summary?.operation !== 'replace') ?? true;
    if ((this.#base.readsItself && changesRows) || (this.#write.rewrite && !commits)) {
      throw new Conflict(this.#name, 'another writer has committed since this run read it');
    }
    return commits ?? [];
  }

  #newFiles(locations: readonly string[], specId: number): NewFile[] {
    const partitioning = partitionSources(this.#shapes.target, () => '');
    return this.#write.parts.map((part, position) => newFile(part, locations[position] ?? '', specId, partitioning));
  }

  #selector(table: IcebergTable, specId: number, added: readonly NewFile[]): Selector | undefined {
    const { output, rewrite } = this.#write;
    if (output.mode === 'append') return undefined;
    if (output.mode !== 'upsert') return overwritten(this.#write, table.metadata, specId, added, this.#context.session);
    const { paths, keyRanges } = known(rewrite);
    const keys = restrictionsOf(keyRanges, known(output.key), this.#shapes.target.fields);
    return rewritten(table, this.#base, paths, keys, this.#name);
  }

  async #refuseRowsOutsideWhere(): Promise<void> {
    const { where } = this.#write.output;
    if (where === undefined) return;
    const { target } = this.#shapes;
    const partitioning = partitionSources(target, () => '');
    const partitions = this.#newFiles([], 0).map(({ partition }) => partition);
    const meets = await meetsWhere(where, partitions, partitioning, target.fields, this.#context.session);
    const outside = partitions[meets.indexOf(false)];
    if (!outside) return;
    const partition = describePartition(partitioning, outside);
    throw new FanjoinError('data', `The result has rows in ${partition}, which is outside output.where: ${where}`);
  }
}

/** A table bucket cannot be listed. Without the first file none is looked for: at worst some are copied again. */
async function presentAmong(paths: readonly string[], store: Store): Promise<Set<string>> {
  if (paths[0] === undefined || !(await store.head(paths[0]))) return new Set();
  const found = await pMap(paths, (path) => store.head(path), { concurrency: LOOKUPS_AT_ONCE });
  return new Set(paths.filter((_, position) => found[position]));
}
