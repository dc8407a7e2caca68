import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import type { JS } from '@duckdb/node-api';
import { openSession, type Session, SMALL_SESSION } from '../duckdb/session.ts';
import { literal } from '../duckdb/sql-text.ts';
import { type Failure, FanjoinError } from '../errors.ts';
import type { Column } from '../model/column.ts';
import { bytesOf, type Piece, sharePieces } from '../model/piece.ts';
import type { Receipt } from '../model/receipt.ts';
import { readShuffle } from '../shuffle/read.ts';
import { copyOptions, encodeFor, uniqueNames } from '../sinks/index.ts';
import { createStore, getJson, type Store } from '../store/index.ts';
import { type RunRef, receiptPath, runPath } from '../store/work-area.ts';
import { MB } from '../units.ts';
import { exactConverter } from './exact-values.ts';

/** What DuckDB's buffers take for each column, however few the rows. */
const COLUMN_BYTES = MB / 4;
/** How much of a result is fetched at a time, so that a large one streams. */
const BATCH_BYTES = 64 * MB;

/**
 * BIGINT and wider are `bigint`, DATE and TIMESTAMP are `Date`, and DECIMAL is a `number`. A value with more digits
 * than those hold is a `PreciseDate` or a `PreciseNumber`.
 */
export type Row = Record<string, JS>;

/** `result.json`: where the caller finds the rows of a job that has no output. */
export interface StoredResult {
  readonly columns: readonly Column[];
  readonly pieces: readonly Piece[];
}

/** Undefined until the run has ended, and again once its receipt has expired. */
export function readReceipt(run: RunRef, store: Store): Promise<Receipt | undefined> {
  return getJson<Receipt>(store, receiptPath(run));
}

/** A run that failed, with the receipt of how far it came. */
export class RunFailure extends FanjoinError {
  readonly receipt: Receipt;

  constructor({ kind, message }: Failure, receipt: Receipt) {
    super(kind, message);
    this.receipt = receipt;
  }
}

/** A finished run. It has rows only if the job has no `output`; they are read from the work area on demand. */
export class RunResult implements AsyncIterable<Row> {
  readonly receipt: Receipt;
  readonly columns: readonly Column[];
  readonly #pieces: readonly Piece[];
  readonly #work: string;

  private constructor(receipt: Receipt, { columns, pieces }: StoredResult, work: string) {
    this.receipt = receipt;
    this.columns = columns;
    this.#pieces = pieces;
    this.#work = work;
  }

  /** The result of a run that has ended, from its work area. Throws a `RunFailure` if it failed. */
  static async open(run: RunRef): Promise<RunResult | undefined> {
    const store = createStore();
    const receipt = await readReceipt(run, store);
    if (!receipt) return undefined;
    if (receipt.error) throw new RunFailure(receipt.error, receipt);
    const stored = await getJson<StoredResult>(store, runPath(run, 'result.json'));
    return new RunResult(receipt, stored ?? { columns: [], pieces: [] }, run.work);
  }

  /** Every row, in memory. Iterate over the result instead when it is large. */
  async rows(): Promise<Row[]> {
    const rows: Row[] = [];
    for await (const chunk of this.#chunks()) for (const row of chunk) rows.push(row);
    return rows;
  }

  async *[Symbol.asyncIterator](): AsyncIterator<Row> {
    for await (const chunk of this.#chunks()) yield* chunk;
  }

  /** The first rows, with each value as DuckDB prints it. */
  async preview(limit: number): Promise<(string | null)[][]> {
    let rows: (string | null)[][] = [];
    for await (const { session, query } of this.#batches()) {
      const sql = `SELECT COLUMNS(*)::VARCHAR FROM (${query}) LIMIT ${limit - rows.length}`;
      rows = rows.concat((await session.connection.runAndReadAll(sql)).getRowsJS() as typeof rows);
      if (rows.length >= limit) break;
    }
    return rows;
  }

  /** The rows as CSV with a header, or as JSON Lines. */
  async *text(format: 'csv' | 'jsonl', { header = true } = {}): AsyncIterable<Buffer> {
    for await (const { session, query } of this.#batches()) {
      const file = join(session.scratch, 'rows');
      await session.run(
        `COPY (${encodeFor(format, query, this.columns)}) TO ${literal(file)} (${copyOptions(format, header)})`,
      );
      yield* createReadStream(file, { highWaterMark: MB });
      header = false;
    }
  }

  async *#chunks(): AsyncIterable<Row[]> {
    for await (const { session, query } of this.#batches()) {
      yield* (await session.stream(query)).yieldConvertedRowObjects(exactConverter);
    }
  }

  /** There is always one, so that an empty result keeps its header. */
  async *#batches(): AsyncIterable<{ session: Session; query: string }> {
    if (this.receipt.output !== undefined) return;
    const store = createStore();
    const batches = sharePieces(this.#pieces, Math.ceil(bytesOf(this.#pieces) / BATCH_BYTES));
    for (const batch of batches.length > 0 ? batches : [[]]) {
      const memoryBytes = SMALL_SESSION.memoryBytes + this.columns.length * COLUMN_BYTES;
      using session = await openSession({ ...SMALL_SESSION, memoryBytes });
      yield {
        session,
        query: await readShuffle(batch, uniqueNames(this.columns), { store, session, work: this.#work }),
      };
    }
  }
}
