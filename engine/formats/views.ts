import { randomUUID } from 'node:crypto';
import { isAboutTheMachine } from '../duckdb/errors.ts';
import { identifier } from '../duckdb/sql-text.ts';
import { FanjoinError, messageOf } from '../errors.ts';
import type { Scan } from '../model/scan.ts';
import { type Findings, noFindings, type ScanReport } from '../model/scan-report.ts';
import { changedError } from '../store/store.ts';
import { formatOf, type Loaded, type ReadContext } from './format.ts';
import { inPlacePaths } from './in-place.ts';
import { viewSql } from './view-sql.ts';

interface Attempt<T> {
  readonly result?: T;
  readonly error?: unknown;
}

/**
 * Makes each scan a temporary view and calls `query`, again if a file turns out to need tidying. Bad data and the
 * query's own error are in the result; only the store's errors are thrown.
 */
export async function withScans<T>(
  scans: readonly { readonly name: string; readonly scan: Scan }[],
  context: ReadContext,
  query: () => Promise<T>,
): Promise<Attempt<T> & { reports: ScanReport[] }> {
  const views = scans.map(({ name, scan }) => new View(name, scan, context));
  try {
    for (const view of views) await view.open(false);
    const attempt = await queryUntilChecked(views, query);
    for (const view of views) await view.refuseChanges();
    return { reports: views.map(({ findings }) => findings), ...attempt };
  } finally {
    for (const view of views) view.discard();
  }
}

async function queryUntilChecked<T>(views: readonly View[], query: () => Promise<T>): Promise<Attempt<T>> {
  while (views.every(({ findings }) => findings.usable)) {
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
      if (view.findings.declined) break;
    }
    if (stands) return attempt;
  }
  return {};
}

class View {
  findings: Findings = noFindings();
  readonly #name: string;
  readonly #scan: Scan;
  readonly #context: ReadContext;
  #loaded: Loaded | undefined;
  /** Names the point in the view where rows are checked and counted, until they have all passed it. */
  #checkpoint: string | undefined;

  constructor(name: string, scan: Scan, context: ReadContext) {
    this.#name = name;
    this.#scan = scan;
    this.#context = context;
  }

  /** Creates the view, unless the findings say that it is not usable. */
  async open(carefully: boolean): Promise<void> {
    this.discard();
    const loaded = await this.#load(carefully);
    this.#loaded = loaded;
    if (!loaded || !this.findings.usable) return;
    const { session } = this.#context;
    const checkpoint = `checked_${randomUUID().replaceAll('-', '')}`;
    if (loaded.check && loaded.parts.length > 0) {
      this.#checkpoint = checkpoint;
      await session.rowCounts.watch(checkpoint);
    }
    try {
      await session.run(
        `CREATE OR REPLACE TEMP VIEW ${identifier(this.#name)} AS ${viewSql(this.#scan, loaded, checkpoint)}`,
      );
    } catch (error) {
      if (!this.#checkpoint) throw error;
      // DuckDB refuses some dialects, such as one whose NULL holds the delimiter.
      await this.open(true);
    }
  }

  /**
   * Whether DuckDB finds as many rows as our own look did, and each meets the check. DuckDB drops some lines without a
   * word, such as one longer than its buffer. Unless the query has seen every row, they are read here.
   */
  async passes(attempt: Attempt<unknown>): Promise<boolean> {
    const checkpoint = this.#checkpoint;
    if (!checkpoint) return true;
    const hasFailed = 'error' in attempt;
    if (hasFailed && messageOf(attempt.error).includes(`${checkpoint} failed`)) return false;
    if ((await this.#loaded?.confirmed) === false) return false;
    const { rows } = this.findings;
    const hasSeenAll = !hasFailed && this.#context.session.rowCounts.of(checkpoint) === rows;
    if (!hasSeenAll && (await this.#countRows()) !== rows) return false;
    this.#checkpoint = undefined;
    return true;
  }

  /** DuckDB does not notice when a file that it reads in place changes. */
  async refuseChanges(): Promise<void> {
    const inPlace = new Set(inPlacePaths(this.#scan));
    for (const { path, version } of this.#scan.extents) {
      if (!version || !inPlace.has(path)) continue;
      if ((await this.#context.store.head(path))?.version !== version) throw changedError(path);
    }
  }

  discard(): void {
    this.#loaded?.discard?.();
    this.#loaded = undefined;
    this.#checkpoint = undefined;
  }

  /** Undefined if one fails. */
  async #countRows(): Promise<number | undefined> {
    try {
      const [row] = await this.#context.session.all(`SELECT count(*) AS n FROM ${identifier(this.#name)}`);
      return Number(row?.n);
    } catch (error) {
      if (isAboutTheMachine(error)) throw error;
    }
  }

  async #load(carefully: boolean): Promise<Loaded | undefined> {
    this.findings = noFindings();
    const format = await formatOf(this.#scan.settings);
    try {
      return await format.load(this.#scan, this.#context, this.findings, carefully);
    } catch (error) {
      if (!(error instanceof FanjoinError) || error.kind !== 'data') throw error;
      this.findings = { ...noFindings(), usable: false, failure: error.message };
    }
  }
}
