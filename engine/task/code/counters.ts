import { brief } from '../../model/code-values.ts';

/** Counters travel in every outcome and in the ledger. */
const MAX_COUNTERS = 1000;
const MAX_NAME_LENGTH = 200;

/** One attempt's counters. */
export class Counters {
  readonly #totals = new Map<string, number>();

  readonly count = (name: string, by = 1): void => {
    if (!Number.isSafeInteger(by)) throw new TypeError(`A counter goes up by a whole number, not by ${brief(by)}.`);
    const total = this.#totals.get(name);
    if (total === undefined) this.#checkNew(name);
    this.#totals.set(name, (total ?? 0) + by);
  };

  toRecord(): Record<string, number> | undefined {
    return this.#totals.size > 0 ? Object.fromEntries(this.#totals) : undefined;
  }

  #checkNew(name: unknown): void {
    if (typeof name !== 'string' || name.length > MAX_NAME_LENGTH)
      throw new TypeError(`A counter's name is a string of up to ${MAX_NAME_LENGTH} characters, not ${brief(name)}.`);
    if (this.#totals.size === MAX_COUNTERS)
      throw new RangeError(`A task may have ${MAX_COUNTERS} counters. To count by a value of the data, emit rows.`);
  }
}
