import type { Estimates } from '../model/table.ts';
import { type Bounded, rangeInFile } from './bounds.ts';
import type { Entry } from './manifests.ts';
import type { Partitioning } from './transforms.ts';

const COUNTABLE_TYPES = ['int', 'long', 'date'];

/** What the manifests tell the planner, as their files are added up. Deleted rows still count. */
export class TableStatistics {
  rows = 0;
  readonly #columns: readonly Bounded[];
  /** By field id. One that some file does not bound is NaN. */
  readonly #spans = new Map<number, { min: number; max: number }>();

  constructor(columns: readonly Bounded[]) {
    this.#columns = columns.filter(({ type }) => COUNTABLE_TYPES.includes(type));
  }

  add(entry: Entry, partitioning: readonly Partitioning[]): void {
    this.rows += Number(entry.file.record_count);
    for (const column of this.#columns) {
      const { min, max } = rangeInFile(entry, partitioning, column);
      const span = this.#spans.get(column.id) ?? { min: Infinity, max: -Infinity };
      this.#spans.set(column.id, { min: Math.min(span.min, Number(min)), max: Math.max(span.max, Number(max)) });
    }
  }

  /** A column of whole numbers has no more distinct values than fit between its bounds. */
  of(id: number | undefined): Estimates {
    const span = this.#spans.get(id ?? 0);
    return span && span.max >= span.min ? { distinct: Math.min(this.rows, span.max - span.min + 1) } : {};
  }
}
