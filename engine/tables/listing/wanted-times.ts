import type { Column } from '../../model/column.ts';
import { type Candidate, prune } from '../prune.ts';
import type { Lister } from './lister.ts';
import { HOUR, periodsOf, type Time, timeText, YEAR } from './time-fields.ts';

export interface Period {
  readonly time: Time;
  readonly isWanted: boolean;
}

/** If the conditions leave more years than this, it is cheaper to list those that are there. */
const MAX_GUESSED_YEARS = 12;
const LAST_YEAR = 9999;

/** Which days or hours of a path's column the conditions leave. DuckDB is asked about each, a year at a time. */
export class WantedTimes {
  readonly #column: Column;
  readonly #smallest: number;
  readonly #lister: Lister;
  readonly #years = new Map<number, Promise<Period[]>>();
  #possibleYears: Promise<number[]> | undefined;

  /** `smallest` is the smallest unit that the path gives. */
  constructor(column: Column, smallest: number, lister: Lister) {
    this.#column = column;
    this.#smallest = smallest;
    this.#lister = lister;
  }

  /** The periods that agree with what is known of a time. Undefined if they could be in too many years. */
  async periodsLike(known: Time = {}): Promise<Period[] | undefined> {
    const year = known[YEAR];
    this.#possibleYears ??= this.#findYears();
    const years = year === undefined ? await this.#possibleYears : [year];
    if (years.length > MAX_GUESSED_YEARS) return undefined;
    for (const each of years) if (!this.#years.has(each)) this.#years.set(each, this.#findPeriods(each));
    const periods = (await Promise.all(years.map((each) => this.#years.get(each) ?? []))).flat();
    const units = Object.keys(known)
      .map(Number)
      .filter((unit) => unit <= HOUR);
    return periods.filter(({ time }) => units.every((unit) => time[unit] === known[unit]));
  }

  async #findYears(): Promise<number[]> {
    const end = this.#column.type === 'DATE' ? '-12-31' : '-12-31 23:59:59';
    const years = Array.from({ length: LAST_YEAR }, (_, index) => {
      const text = String(index + 1).padStart(4, '0');
      return { year: index + 1, ...this.#between(`${text}-01-01`, text + end) };
    });
    return (await this.#prune(years, false)).map(({ year }) => year);
  }

  async #findPeriods(year: number): Promise<Period[]> {
    const isExact = this.#smallest <= HOUR;
    const periods = periodsOf(year, this.#smallest).flatMap((time) => {
      const start = timeText(time, this.#column.type);
      if (start === undefined) return [];
      return {
        time,
        partition: { [this.#column.name]: start },
        ...this.#between(start, `${start.slice(0, 13)}:59:59`),
      };
    });
    const wanted = new Set(await this.#prune(periods, isExact));
    return periods.map((period) => ({ time: period.time, isWanted: wanted.has(period) }));
  }

  #between(min: string, max: string): Candidate {
    return { bounds: { [this.#column.name.toLowerCase()]: { min, max } } };
  }

  async #prune<Item extends Candidate>(items: readonly Item[], inPath: boolean): Promise<readonly Item[]> {
    const { wanted, session } = this.#lister;
    return prune(items, [{ ...(await this.#lister.declared(this.#column)), inPath }], wanted, session);
  }
}
