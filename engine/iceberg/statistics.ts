import type { ColumnStatistics } from '../formats/format.ts';
import { type Bounded, rangeInFile } from './bounds.ts';
import type { Entry } from './manifests.ts';
import { decimalOf } from './schema.ts';
import type { Partitioning } from './transforms.ts';

/** By type, what the planner measures one stored unit as. It counts dates and times in seconds. */
const UNITS: Readonly<Record<string, number>> = { int: 1, long: 1, date: 86_400, timestamp: 1e-6, timestamptz: 1e-6 };
const COUNTABLE_TYPES = ['int', 'long', 'date'];

/** What the manifests tell the planner, as their files are added up. Deleted rows still count. */
export class TableStatistics {
  rows = 0;
  readonly #columns: readonly (Bounded & { readonly unit: number })[];
  /** By field id. A file counts as one row group. */
  readonly #ranges = new Map<number, NonNullable<ColumnStatistics['range']>>();

  constructor(columns: readonly Bounded[]) {
    this.#columns = columns.flatMap(({ id, type }) => {
      const scale = decimalOf(type)?.scale;
      const unit = scale === undefined ? UNITS[type] : 10 ** -scale;
      return unit === undefined ? [] : { id, type, unit };
    });
  }

  add(entry: Entry, partitioning: readonly Partitioning[]): void {
    this.rows += Number(entry.file.record_count);
    for (const column of this.#columns) {
      const { id, type, unit } = column;
      const { min, max } = rangeInFile(entry, partitioning, column);
      if (min === undefined || max === undefined) continue;
      const [low, high] = [Number(min) * unit, Number(max) * unit];
      const { least = low, greatest = high, groupSpan = 0 } = this.#ranges.get(id) ?? {};
      this.#ranges.set(id, {
        least: Math.min(least, low),
        greatest: Math.max(greatest, high),
        groupSpan: Math.max(groupSpan, high - low),
        step: COUNTABLE_TYPES.includes(type) ? unit : undefined,
      });
    }
  }

  of(id: number | undefined): ColumnStatistics {
    return { range: this.#ranges.get(id ?? 0) };
  }
}
