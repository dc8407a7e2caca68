import { randomUUID } from 'node:crypto';
import { isAboutTheMachine } from '../duckdb/errors.ts';
import { createView, identifier } from '../duckdb/sql-text.ts';
import { FanjoinError, messageOf } from '../errors.ts';
import type { Scan } from '../model/scan.ts';
import type { ScanReport } from '../model/scan-report.ts';
import { changedError } from '../store/store.ts';
import type { Loaded, ReadContext } from './format.ts';
import { formatOf } from './registry.ts';
import { reportOf } from './reports.ts';
import { viewSql } from './view-sql.ts';

interface Attempt<T> {
  readonly result?: T;
  readonly error?: unknown;
}

/**
 * Makes each scan a temporary view and calls `query`, again if a file turns out to need normalizing. Bad data and the
 * query's own error are in the result; only the store's errors are thrown. The scans are fetched together, and beside
 * whatever `others` the query needs.
 */
export async function withScans<T>(
  scans: readonly { readonly name: string; readonly scan: Scan }[],
  context: ReadContext,
  query: () => Promise<T>,
  others: readonly Promise<unknown>[] = [],
): Promise<Attempt<T> & { reports: ScanReport[] }> {
  const views = scans.map(({ name, scan }) => new View(name, scan, context));
  try {
    await allEnded([...views.map((view) => view.open(false)), ...others]);
    const attempt = await queryUntilChecked(views, query);
    for (const view of views) await view.refuseChanges();
    return { reports: views.map(({ report }) => report), ...attempt };
  } finally {
    for (const view of views) view.discard();
  }
}

/** Throws the first failure only once nothing is still writing to the scratch folder. */
async function allEnded(promises: readonly unknown[]): Promise<void> {
  for (const ending of await Promise.allSettled(promises)) if (ending.status === 'rejected') throw ending.reason;
}

async function queryUntilChecked<T>(views: readonly View[], query: () => Promise<T>): Promise<Attempt<T>> {
  while (views.every(({ report }) => report.usable)) {
    const attempt: Attempt<T> = await query().then(
      (result) => ({ result }),
      (error: unknown) => ({ error }),
    );
    if ('error' in attempt && isAboutTheMachine(attempt.error)) return attempt;
    let stands = true;
    for (const view of views) {
      if (await view.passes(attempt)) continue;
      stands = false;
      await view.open(true);
      if (view.report.declined) break;
    }
    if (stands) return attempt;
  }
  return {};
}

class View {
  report = reportOf([]);
  readonly #name: string;
  readonly #scan: Scan;
  readonly #context: ReadContext;
  #loaded: Loaded | undefined;
  /** Names the point in the view where rows are checked and counted, until they have all passed it. */
  #gate: string | undefined;

  constructor(name: string, scan: Scan, context: ReadContext) {
    this.#name = name;
    this.#scan = scan;
    this.#context = context;
  }

  /** Creates the view, unless its report says that it is not usable. */
  async open(carefully: boolean): Promise<void> {
    this.discard();
    const loaded = await this.#load(carefully);
    this.#loaded = loaded;
    this.report = loaded.report;
    if (!this.report.usable) return;
    const { session } = this.#context;
    const gate = `checked_${randomUUID().replaceAll('-', '')}`;
    if (loaded.check && loaded.parts.length > 0) {
      this.#gate = gate;
      await session.rowCounts.watch(gate);
    }
    const rows = viewSql(this.#scan, loaded, gate);
    await session.run(createView(this.#name, this.#scan.where ? `FROM (${rows}) WHERE ${this.#scan.where}` : rows));
  }

  /**
   * Whether DuckDB finds as many rows as our prescan did, and each meets the check. DuckDB drops some lines without a
   * word, such as one longer than its buffer. Unless the query has seen every row, they are read here.
   */
  async passes(attempt: Attempt<unknown>): Promise<boolean> {
    const gate = this.#gate;
    if (!gate) return true;
    const hasFailed = 'error' in attempt;
    if (hasFailed && messageOf(attempt.error).includes(`${gate} failed`)) return false;
    const moreRows = await (this.#loaded?.moreRows ?? 0);
    if (moreRows === undefined) return false;
    const rows = this.report.rows + moreRows;
    const hasSeenAll = !hasFailed && this.#context.session.rowCounts.of(gate) === rows;
    if (!hasSeenAll && (await this.#countRows()) !== rows) return false;
    this.report = { ...this.report, rows };
    this.#gate = undefined;
    return true;
  }

  /** DuckDB does not notice when a file that it reads in place changes. */
  async refuseChanges(): Promise<void> {
    for (const { path, version } of this.#scan.extents) {
      if (!version || !this.#context.session.canRead(path)) continue;
      if ((await this.#context.store.head(path))?.version !== version) throw changedError(path);
    }
  }

  discard(): void {
    this.#loaded?.discard?.();
    this.#loaded = undefined;
    this.#gate = undefined;
  }

  /** Undefined if one fails, or if DuckDB refuses the dialect, as it does one whose NULL holds the delimiter. */
  async #countRows(): Promise<number | undefined> {
    try {
      const [row] = await this.#context.session.all(`SELECT count(*) AS n FROM ${identifier(this.#name)}`);
      return Number(row?.n);
    } catch (error) {
      if (isAboutTheMachine(error)) throw error;
    }
  }

  async #load(carefully: boolean): Promise<Loaded> {
    const format = await formatOf(this.#scan.settings).open();
    try {
      return await format.load(this.#scan, this.#context, carefully);
    } catch (error) {
      if (!(error instanceof FanjoinError) || error.kind !== 'data') throw error;
      return { report: reportOf([{ usable: false, failure: error.message }]), parts: [], values: [] };
    }
  }
}
