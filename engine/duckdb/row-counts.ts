import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { literal } from './sql-text.ts';

export const PROFILE_SETTINGS = ['enable_profiling', 'profiling_output', 'profiling_coverage', 'tracked_metrics'];

interface Operator {
  readonly extra_info?: { readonly Projections?: unknown };
  readonly intermediate_rows?: number;
  readonly children?: readonly Operator[];
}

/**
 * How many rows passed a point in a query, from DuckDB's profile of it. That costs nothing for each row, where a count
 * in the SQL itself would make all threads queue for one lock.
 */
export class RowCounts {
  readonly #run: (sql: string) => Promise<unknown>;
  readonly #file: string;
  /** The most rows that one statement has computed, by the name of the column. */
  readonly #rows = new Map<string, number>();

  constructor(scratch: string, run: (sql: string) => Promise<unknown>) {
    this.#run = run;
    this.#file = join(scratch, 'profile.txt');
  }

  /** From now on, counts the rows of any SELECT whose first column has this name, and whose others start with it. */
  async watch(column: string): Promise<void> {
    if (this.#rows.size === 0) {
      // Until it has a file, a profile would be printed.
      await this.#run(`
        SET enable_profiling = 'no_output';
        SET tracked_metrics = ['operator.extra_info', 'operator.intermediate_rows'];
        SET profiling_coverage = 'ALL';
        SET profiling_output = ${literal(this.#file)};
        SET enable_profiling = 'json'`);
    }
    this.#rows.set(column, 0);
  }

  of(column: string): number {
    this.collect();
    return this.#rows.get(column) ?? 0;
  }

  /** Call before each statement, whose profile will replace the last. */
  collect(): void {
    if (this.#rows.size === 0 || !existsSync(this.#file)) return;
    const { operator = [] }: { operator?: Operator[] } = JSON.parse(readFileSync(this.#file, 'utf8'));
    rmSync(this.#file);
    for (const { extra_info, intermediate_rows: rows = 0, children = [] } of operator) {
      const [column = '', ...others] = [extra_info?.Projections].flat().map(String);
      const isWatched = this.#rows.has(column) && others.every((other) => other.startsWith(column));
      if (isWatched && rows > (this.#rows.get(column) ?? 0)) this.#rows.set(column, rows);
      operator.push(...children);
    }
  }
}
