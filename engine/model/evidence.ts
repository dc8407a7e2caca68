import type { Notation } from './rule.ts';

/**
 * What a column's values show about its type. Each value rules out the notations that cannot read it, and raises the
 * traits of the rest: after `1,234` a column is thousands or a decimal comma, and `5,50` leaves only the comma.
 * Evidence merges in any order to the same type, so it does not matter how the rows were split.
 */
export interface Evidence {
  /** Absent until there is a value, and empty for text. */
  fits?: Partial<Record<Notation, Traits>>;
  /** A value of each sort that a message may have to quote. */
  examples?: Partial<Record<'marker' | 'twoWays' | 'grouped' | 'shortYear' | 'misformatted' | Notation, Example>>;
  first?: Example;
  /** The value that made it text, after others that were numbers, dates or the like. */
  spoiler?: Example;
  /** A date that is not in ISO 8601. */
  oddDate?: string;
  /** Where fractions are padded unevenly, the spellings that could be one number's. */
  spellings?: string[];
  /** Where a type is declared, an amount for each currency sign, up to two. */
  currencies?: Record<string, Example>;
  tally?: Tally;
  members?: [key: string, evidence: Evidence][];
  items?: Evidence;
}

/** Each but `shortest` is the greatest over the values; a flag is 0 or 1. */
export interface Traits {
  /** Before the point. */
  digits?: number;
  /** After the point, of a number or of its seconds. */
  scale?: number;
  /** The scale of a fraction that is not zero and ends in a zero. */
  padded?: number;
  /** The least scale of a fraction that is not zero. */
  shortest?: number;
  beyondBigint?: number;
  beyondDouble?: number;
  floating?: number;
  time?: number;
  offset?: number;
}

/** How many different values look like numbers, times or dates, like words, and like codes such as `007`. */
export interface Tally {
  quantities: number;
  words: number;
  codes: number;
  quantityRows: number;
  wordRows: number;
  /** The first of each. */
  quantity?: Example;
  word?: Example;
  code?: Example;
  /** The most digits after a point. */
  scale?: number;
  /** The quantities and codes are not all of one length. */
  hasWidths?: boolean;
}

export interface Example {
  readonly value: string;
  readonly path: string;
}
