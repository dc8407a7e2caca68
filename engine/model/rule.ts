/** How a column's values are checked and converted. It holds no more than that needs, since it is part of task ids. */
export interface Rule {
  readonly type: string;
  /** `unseen` is a column with no value so far, and `other` a type that only DuckDB can read. */
  readonly kind:
    | 'unseen'
    | 'text'
    | 'boolean'
    | 'integer'
    | 'decimal'
    | 'double'
    | 'date'
    | 'timestamp'
    | 'time'
    | 'struct'
    | 'list'
    | 'other';
  /** A value that does not fit is a bad row. Otherwise it changes the rule. */
  readonly declared?: boolean;
  readonly notation?: Notation;
  /** For strftime, if some of its dates are not ISO 8601. */
  readonly format?: string;
  /** Of a DECIMAL, before and after the point. */
  readonly digits?: number;
  readonly scale?: number;
  /** The scale to which fractions are padded with zeros. */
  readonly padded?: number;
  /** Any value may yet settle an ambiguity, so each must be looked at. */
  readonly careful?: boolean;
  /** Its text so far may be placeholders, so a value that looks like a number or date is still evidence. */
  readonly watched?: boolean;
  readonly members?: readonly (readonly [key: string, rule: Rule])[];
  readonly items?: Rule;
}

/** The ways to read a column, most likely first. `anyNumber` and `anyDate` admit a mixture, so as to report it. */
export const NUMBER_NOTATIONS = ['point', 'comma', 'anyNumber'] as const;

export const DATE_NOTATIONS = ['dayFirst', 'monthFirst', 'anyDate'] as const;

export const NOTATIONS = ['boolean', 'time', ...DATE_NOTATIONS, ...NUMBER_NOTATIONS, 'struct', 'map', 'list'] as const;

export type Notation = (typeof NOTATIONS)[number];
