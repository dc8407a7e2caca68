import { identifier } from '../../duckdb/sql-text.ts';
import type { Column } from '../../model/column.ts';
import type { Choice, StageInput } from '../../model/stage.ts';
import {
  type Definition,
  type Expression,
  type Field,
  PLACEHOLDER,
  sql,
  textOf,
  unique,
} from '../algebra/expression.ts';
import type { Join } from '../algebra/relation.ts';
import type { Placement } from './placement.ts';

/** A stage in the making: SQL that grows an operator at a time, until rows have to move. */
export interface Fragment {
  /** A SELECT of `fields`, by their ids. */
  readonly sql: string;
  readonly fields: readonly Field[];
  readonly inputs: readonly Input[];
  /** Entries of a WITH clause that `sql` needs. */
  readonly ctes: readonly string[];
  /** What it does so far, for the title. */
  readonly steps: readonly string[];
  readonly reasons: readonly string[];
  readonly choices: readonly Choice[];
  readonly ordered: boolean;
  readonly volatile: boolean;
  /** It may have a join that multiplies rows, where a poor order of joins could cost without bound. */
  readonly mayMultiply: boolean;
  /** It has a join that is not inner, whose hash table DuckDB builds on the better side only if it may order the joins. */
  readonly hasOneSidedJoin: boolean;
  /** It only reads and filters, so any number of tasks may repeat it and get the same rows. */
  readonly repeatable: boolean;
  /** Set if its first part has been shuffled. It holds for as long as no key is padded with NULL. */
  readonly placement?: Placement;
  /** Set while the last thing that it does is this join, so that work can still be moved ahead of it. */
  readonly join?: { readonly rel: Join; readonly left: Fragment; readonly right: Fragment };
}

export interface Input extends StageInput {
  /** What the view has. */
  readonly columns: readonly Column[];
  /** Estimated size of all that it reads. */
  readonly bytes: number;
  readonly rows: number;
  /** DuckDB knows nothing of its rows in advance, as with text. */
  readonly isUncounted?: boolean;
  /** The fields that hold the columns by which its files seem to be sorted, as long as no NULL has been put in them. */
  readonly sorted?: readonly Field[];
  /** The share of its files' bytes that the view reads. */
  readonly readShare?: number;
}

export type Notes = Partial<
  Pick<
    Fragment,
    'steps' | 'reasons' | 'choices' | 'ordered' | 'repeatable' | 'volatile' | 'mayMultiply' | 'hasOneSidedJoin'
  >
>;

/** A fragment that runs `query` over the `parts`, which `query` includes by `from`. */
export function over(
  parts: readonly Fragment[],
  query: Expression,
  fields: readonly Field[],
  notes: Notes = {},
): Fragment {
  const all = <T>(list: (part: Fragment) => readonly T[]): T[] => unique(parts.flatMap(list));
  const volatile = query.volatile || !!notes.volatile || parts.some((part) => part.volatile);
  return {
    sql: textOf(query),
    fields,
    inputs: [...new Map(all((part) => part.inputs).map((input) => [input.name, input])).values()],
    ctes: all((part) => part.ctes),
    steps: [...parts.flatMap((part) => part.steps), ...(notes.steps ?? [])],
    reasons: unique([...all((part) => part.reasons), ...(notes.reasons ?? [])]),
    choices: unique([...all((part) => part.choices), ...(notes.choices ?? [])]),
    ordered: !!notes.ordered || parts.some((part) => part.ordered),
    volatile,
    placement: parts[0]?.placement,
    mayMultiply: !!notes.mayMultiply || parts.some((part) => part.mayMultiply),
    hasOneSidedJoin: !!notes.hasOneSidedJoin || parts.some((part) => part.hasOneSidedJoin),
    repeatable: !!notes.repeatable && !volatile && parts.every((part) => part.repeatable),
  };
}

/** A fragment that reads one view. `nameOf` gives the column that holds each field. */
export function reading(
  input: Input,
  fields: readonly Field[],
  nameOf: (field: Field) => string,
  notes: Notes = {},
): Fragment {
  const columns = fields.map((field) => ({ field, expression: sql`${identifier(nameOf(field))}` }));
  const query = sql`SELECT ${selectList(fields, columns)} FROM ${identifier(input.name)}`;
  return { ...over([], query, fields, { ...notes, repeatable: true }), inputs: [input] };
}

export function from(fragment: Fragment): string {
  return `(${fragment.sql})`;
}

/** A select list of `fields`, of which those in `computed` are given by an expression. */
export function selectList(fields: readonly Field[], computed: readonly Definition[] = []): Expression {
  const expressions = new Map(computed.map(({ field, expression }) => [field, expression]));
  const list = fields.map((field) => {
    const expression = expressions.get(field);
    return expression ? sql`${expression} AS ${field}` : field;
  });
  return list.length > 0 ? sql`${list}` : sql`true AS ${identifier(PLACEHOLDER.name)}`;
}

/** `fields`, taken or computed from the input's. `rest` follows the FROM clause. */
export function project(
  input: Fragment,
  fields: readonly Field[],
  computed: readonly Definition[] = [],
  rest: Expression = sql``,
  notes: Notes = { repeatable: true },
): Fragment {
  return over([input], sql`SELECT ${selectList(fields, computed)} FROM ${from(input)}${rest}`, fields, notes);
}

/** The input's `originals` as `fields`. */
export function renaming(input: Fragment, originals: readonly Field[], fields: readonly Field[]): Fragment {
  const copies = fields.map((field, index) => ({ field, expression: sql`${originals[index] ?? field}` }));
  return project(input, fields, copies);
}

export function noting(fragment: Fragment, notes: Notes): Fragment {
  return over([fragment], sql`${fragment.sql}`, fragment.fields, notes);
}

/** Drops the repeats that a task can see. */
export function distinctRows(fragment: Fragment): Fragment {
  return over([fragment], sql`SELECT DISTINCT * FROM ${from(fragment)}`, fragment.fields, { repeatable: true });
}

/** The same rows, with a barrier: DuckDB would move a condition that may fail below what guards it. */
export function fenced(fragment: Fragment): Fragment {
  return over([fragment], sql`FROM ${from(fragment)} OFFSET 0`, fragment.fields, { repeatable: true });
}

/** All its rows, in whichever task runs it. It must not read by partition. */
export function readWhole(fragment: Fragment): Fragment {
  const inputs = fragment.inputs.map((input): Input => ({ ...input, spread: 'whole', key: undefined }));
  return withInputs(fragment, inputs);
}

/** The same SQL over other shares. Its join can no longer be taken apart, since the parts have the old ones. */
export function withInputs(fragment: Fragment, inputs: readonly Input[]): Fragment {
  return { ...fragment, inputs, join: undefined };
}

/** The whole statement. */
export function statementOf({ ctes, sql }: Fragment): string {
  return ctes.length > 0 ? `WITH ${ctes.join(', ')} ${sql}` : sql;
}

/** Several tasks run it, each over a share of the rows. */
export function isSpread(fragment: Fragment): boolean {
  return fragment.inputs.some(({ spread }) => spread !== 'whole');
}

export function isSplit({ inputs }: Fragment): boolean {
  return inputs.some(({ spread }) => spread === 'split');
}

export function namesOf(fields: readonly Field[]): string {
  return unique(fields.map(({ name }) => name)).join(', ');
}
