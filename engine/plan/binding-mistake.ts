import { FanjoinError } from '../errors.ts';
import { sameName } from './syntax/tree.ts';

const LACKS_NAME = /column .* not found|not have a column|not find key|does not exist on|There is no column/i;

/** A query that does not fit its tables' columns or types, which may only have been guessed. */
export class BindingMistake extends FanjoinError {
  /** The first line of what DuckDB said. */
  readonly complaint: string;
  readonly #mentioned: readonly string[];
  readonly #atMistake: readonly string[];

  /** `mentioned` are the names of the query's tables and columns, and `atMistake` those in the expression at fault. */
  constructor(message: string, complaint: string, mentioned: readonly string[], atMistake: readonly string[] = []) {
    super('job', message);
    this.complaint = complaint;
    this.#mentioned = mentioned;
    this.#atMistake = atMistake;
  }

  get lacksName(): boolean {
    return LACKS_NAME.test(this.complaint);
  }

  /** Whether this is the name that it lacks. */
  lacks(name: string): boolean {
    return this.lacksName && this.complaint.toLowerCase().includes(`"${name.toLowerCase()}"`);
  }

  mentions(name: string): boolean {
    return this.#mentioned.some((other) => sameName(other, name));
  }

  standsAt(name: string): boolean {
    return this.#atMistake.some((other) => sameName(other, name));
  }
}
