import type { Evidence, Traits } from '../../../model/evidence.ts';
import type { Notation, Rule } from '../../../model/rule.ts';
import type { Spelling } from '../notation.ts';

/** A column's rule in one file. */
export interface SpelledRule {
  readonly rule: Rule;
  readonly spelling: Spelling;
}

/** SQL for a cell's text, and for the value that DuckDB has cast it to. */
export interface CellSql extends SpelledRule {
  readonly cell: string;
  readonly value: string;
}

/** What the values of one kind may look like, to JavaScript and to DuckDB. `plain.ts` says what a plain cell is. */
export interface ValueType {
  /** Trimmed text as DuckDB casts it with nothing lost, or undefined if it is not of the type. */
  convert(text: string, spelled: SpelledRule): string | undefined;
  /** Matches only plain cells, in JavaScript and in DuckDB alike. Undefined if there are none. */
  pattern(spelled: SpelledRule): string | undefined;
  /** Conditions of which most plain cells meet one, and no other cell any. */
  shortcutsSql(sql: CellSql): string[];
  /** A plain cell as the type, where DuckDB's own cast will not do. */
  castSql?(cell: string, spelled: SpelledRule): string | undefined;
  /** A type that shows whether DuckDB's cast to this one has rounded. */
  readonly finer?: string;
}

/** How values show that a column is of some types, such as the three kinds of number. */
export interface Family {
  readonly kinds: readonly Rule['kind'][];
  readonly notations: readonly Notation[];
  /** Undefined if the notation cannot read the text. */
  traitsOf(text: string, notation: Notation, spelling: Spelling, declared?: boolean): Traits | undefined;
  /** Notes what a message may have to quote, given the notations that read the text. */
  examine?(text: string, fits: Fits, witness: Witness): void;
  /** The least type that holds values with these traits. */
  ruleFor(traits: Traits): Rule;
}

export type Fits = NonNullable<Evidence['fits']>;

export interface Witness {
  readonly evidence: Evidence;
  readonly spelling: Spelling;
  readonly rule?: Rule;
  note(sort: keyof NonNullable<Evidence['examples']>): void;
}
