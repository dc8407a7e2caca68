// An upsert is planned a part at a time, since the rows of each part say which files the next one reads.
import { digest } from '../digest.ts';
import { FanjoinError, known } from '../errors.ts';
import type { Stage } from '../model/stage.ts';
import type { PartLayout } from '../model/task.ts';
import { planQuery, type Relation } from '../plan/index.ts';
import type { Base } from '../sinks/iceberg/base.ts';
import { Upsert } from '../sinks/iceberg/upsert.ts';
import { type Destination, sinkOf } from '../sinks/index.ts';
import type { KeyRanges } from '../sinks/sink.ts';
import { describeSnapshot, type Snapshot } from '../tables/index.ts';
import type { RunContext } from './ledger.ts';
import { rowsQuery } from './stage-output.ts';

export interface UpsertPlan {
  /** Each after those it reads. */
  readonly stages: readonly Stage[];
  /** The stage whose rows the output gains. */
  readonly added: Stage;
  readonly awaits: readonly string[];
  readonly dependsOn: Readonly<Record<string, string>>;
  /** Set once it is known which files hold a key. */
  readonly rewrite?: RewritePlan;
}

export interface RewritePlan {
  readonly keyRanges: KeyRanges;
  /** The pinned table of the files that hold a key, and the stage that writes their other rows again. */
  readonly kept?: { readonly table: string; readonly stage: string; readonly layout: PartLayout };
}

export function planUpsert(result: Stage, destination: Destination, context: RunContext): Promise<UpsertPlan> {
  if (result.columns.length === 0) {
    throw new FanjoinError(
      'job',
      'An upsert must know its columns before it runs. List the values of the PIVOT with IN.',
    );
  }
  return new UpsertPlanner(result, destination as Destination<Base>, context).plan();
}

class UpsertPlanner {
  readonly #result: Stage;
  readonly #destination: Destination<Base>;
  readonly #upsert: Upsert;
  readonly #context: RunContext;
  readonly #stages: Stage[] = [];
  readonly #awaits: string[] = [];
  readonly #dependsOn: Record<string, string> = {};

  constructor(result: Stage, destination: Destination<Base>, context: RunContext) {
    this.#result = result;
    this.#destination = destination;
    this.#upsert = new Upsert(destination, result.columns);
    this.#context = context;
  }

  async plan(): Promise<UpsertPlan> {
    const rewrite = await this.#planRewrite();
    const added = await this.#stage(this.#upsert.addedSql, 'take the rows to add');
    return { stages: this.#stages, added, awaits: this.#awaits, dependsOn: this.#dependsOn, rewrite };
  }

  async #planRewrite(): Promise<RewritePlan | undefined> {
    const upsert = this.#upsert;
    const { store, session } = this.#context;
    const layout = { ...sinkOf(this.#destination.output).layout(this.#destination.output), table: upsert.keptFiles };
    const reason = 'More stages follow, which find the files that hold one of these keys and rewrite only those.';
    const summary = await this.#rowsOf(
      await this.#stage(upsert.summarySql, 'check the keys, and find their range', reason),
    );
    if (summary === undefined) return undefined;
    const keyRanges = await upsert.checkedRanges(summary, session);

    const keys = await this.#pin('keys', keyRanges, () => upsert.candidates('keys', keyRanges, store));
    if (keys === undefined) return { keyRanges };
    const touched = await this.#rowsOf(
      await this.#stage(upsert.touchedSql(keys), 'find the files that hold a key', undefined, keys),
    );
    if (touched === undefined) return undefined;
    const paths = new Set((await session.all<{ filename: string }>(touched)).map(({ filename }) => filename).sort());
    if (paths.size === 0) return { keyRanges };

    const table = await this.#pin('rewritten', [...paths], async () => {
      const candidates = known(await upsert.candidates('rows', keyRanges, store));
      return onlyFiles(candidates, paths);
    });
    const kept = await this.#stage(
      upsert.keptSql(known(table)),
      'rewrite the other rows of those files',
      undefined,
      known(table),
    );
    return { keyRanges, kept: { table: known(table), stage: kept.id, layout } };
  }

  async #stage(sql: string, title: string, reason?: string, existing?: string): Promise<Stage> {
    const { settings, sizes, tables } = this.#context.ledger.head;
    const relations: Record<string, Relation> = { result: { kind: 'stage', stage: this.#result } };
    if (existing) relations[existing] = { kind: 'table', table: known(tables[existing]) };
    const { stages, awaits } = await planQuery({ sql, params: {}, relations, settings, sizes }, this.#context.session);
    const last = known(stages.at(-1));
    const titled = { ...last, title, reasons: [...last.reasons, ...(reason ? [reason] : [])] };
    this.#stages.push(...stages.slice(0, -1), titled);
    this.#awaits.push(...awaits);
    return titled;
  }

  /** A query for a stage's rows, once it has finished. */
  async #rowsOf({ id }: Stage): Promise<string | undefined> {
    const { seal } = this.#context.ledger.head.entries[id] ?? {};
    this.#dependsOn[id] = seal?.digest ?? '';
    return seal && rowsQuery(id, this.#context);
  }

  /** Pins some of the output's files as a table of the run, and gives its name. Undefined if there are none. */
  async #pin(prefix: string, basis: unknown, find: () => Promise<Snapshot | undefined>): Promise<string | undefined> {
    const { output, base } = this.#destination;
    const name = `${prefix}_${digest([output, base, basis]).slice(0, 12)}`;
    if (name in this.#context.ledger.head.tables) return name;
    const snapshot = await find();
    if (!snapshot?.files.length) return undefined;
    this.#context.ledger.pin(
      await describeSnapshot(name, { path: [] }, { snapshot, skipped: [] }, this.#context),
      snapshot,
    );
    return name;
  }
}

function onlyFiles({ files, schema }: Snapshot, paths: ReadonlySet<string>): Snapshot {
  const kept = files.filter(({ path }) => paths.has(path));
  const rows = Math.ceil(((schema?.rows ?? 0) * kept.length) / files.length);
  return { files: kept, schema: { ...known(schema), rows } };
}
