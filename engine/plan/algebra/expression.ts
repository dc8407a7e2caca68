import { identifier } from '../../duckdb/sql-text.ts';
import type { Column } from '../../model/column.ts';
import type { Estimates } from '../../model/table.ts';

/** A column anywhere in a plan. Its id is unique in the query, so no SQL that the planner writes needs a prefix. */
export interface Field {
  readonly id: string;
  /** What the user calls it. */
  readonly name: string;
  readonly type: string;
  /** Estimated bytes of a value. */
  readonly width: number;
  /** Estimated number of different values. */
  readonly distinct?: number;
  readonly range?: Estimates['range'];
  /** Rows of the table that its values come from. */
  readonly tableRows?: number;
}

/** SQL text with the fields left as holes. It can stand as an operand without more brackets. */
export interface Expression {
  readonly parts: readonly (string | Field)[];
  /** It uses chance, so it must be neither moved nor computed twice. */
  readonly volatile: boolean;
}

export interface Typed extends Expression {
  readonly type: string;
}

export interface Definition {
  readonly field: Field;
  readonly expression: Expression;
}

/** One of the ANDed parts of a WHERE or ON, with what is known of its form. */
export interface Condition extends Expression {
  readonly equality?: Equality;
  /** Some value could make it fail, as a cast may, so it must see no row that the query has dropped before it. */
  readonly fallible?: 'catchable' | 'uncatchable';
  /** The share of rows that it is likely to keep. */
  readonly share?: number;
  /** It is an OR of these ANDs. */
  readonly alternatives?: readonly (readonly Condition[])[];
  /** A field against constants. It holds if any one comparison does. */
  readonly comparison?: { readonly field: Field; readonly operator: Operator; readonly values: readonly string[] };
}

export type Operator = '=' | '<' | '<=' | '>' | '>=';

export interface Equality {
  readonly left: Typed;
  readonly right: Typed;
  /** What both sides are converted to. */
  readonly type: string;
  readonly nullsMatch: boolean;
}

type Term = string | number | Field | Expression;

/** Writes an expression. A string is SQL, and a list is joined by commas. */
export function sql(strings: TemplateStringsArray, ...values: (Term | readonly Term[])[]): Expression {
  const parts: (string | Field)[] = [];
  let volatile = false;
  const add = (term: Term, position: number): void => {
    if (position > 0) parts.push(', ');
    if (typeof term !== 'object') parts.push(`${term}`);
    else if ('id' in term) parts.push(term);
    else {
      for (const part of term.parts) parts.push(part);
      volatile ||= term.volatile;
    }
  };
  for (const [index, string] of strings.entries()) {
    parts.push(string);
    const value = values[index] ?? [];
    if (Array.isArray(value)) value.forEach(add);
    else add(value as Term, 0);
  }
  return { parts, volatile };
}

export function textOf({ parts }: Expression, nameOf = (field: Field): string => field.id): string {
  return parts.map((part) => (typeof part === 'string' ? part : identifier(nameOf(part)))).join('');
}

export function ref(field: Field): Typed {
  return { parts: [field], volatile: false, type: field.type };
}

/** The field, if the expression is nothing more. */
export function asField({ parts }: Expression): Field | undefined {
  const [only, more] = parts.filter((part) => part !== '');
  return typeof only === 'object' && more === undefined ? only : undefined;
}

export function fieldsOf(...expressions: readonly Expression[]): Field[] {
  return unique(expressions.flatMap(({ parts }) => parts.filter((part) => typeof part !== 'string')));
}

export function unique<T>(items: readonly T[]): T[] {
  return [...new Set(items)];
}

export function usesOnly(expression: Expression, fields: readonly Field[]): boolean {
  return fieldsOf(expression).every((field) => fields.includes(field));
}

export function castTo(value: Typed, type: string, keyword = 'CAST'): Typed {
  return value.type === type ? value : { ...sql`${keyword}(${value} AS ${type})`, type };
}

export function equal(equality: Equality): Condition {
  const { left, right, nullsMatch } = equality;
  return { ...sql`(${left} ${nullsMatch ? 'IS NOT DISTINCT FROM' : '='} ${right})`, equality };
}

export function allOf(conditions: readonly Expression[]): Expression {
  return conditions.length === 0 ? sql`true` : conditions.reduce((all, condition) => sql`${all} AND ${condition}`);
}

/** The same condition on other fields, of the same types. */
export function renamed(condition: Condition, rename: (field: Field) => Field): Condition {
  const move = <T extends Expression>(expression: T): T => ({
    ...expression,
    parts: expression.parts.map((part) => (typeof part === 'string' ? part : rename(part))),
  });
  const { equality, comparison, alternatives } = condition;
  return {
    ...move(condition),
    equality: equality && { ...equality, left: move(equality.left), right: move(equality.right) },
    alternatives: alternatives?.map((parts) => parts.map((part) => renamed(part, rename))),
    comparison: comparison && { ...comparison, field: rename(comparison.field) },
  };
}

/** A helper column that belongs to `field`, and is computed from the `operands`. */
export function derivedField(field: Field, role: string, type: string, operands: readonly Expression[] = []): Field {
  return { id: `${field.id}.${role}`, name: field.name, type, width: widthOf(type, operands) };
}

/** A value is taken to be as wide as an operand of its type. */
export function widthOf(type: string, operands: readonly Expression[] = []): number {
  const like = fieldsOf(...operands).find((operand) => operand.type === type);
  if (like) return like.width;
  if (isNested(type)) return 64;
  return /^(VARCHAR|BLOB|JSON)/.test(type) ? 24 : 8;
}

export function isNested(type: string): boolean {
  return /^(STRUCT|TUPLE|MAP|UNION|VARIANT)|\]$/.test(type);
}

export function isNumber(type: string): boolean {
  return /^(U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|BIGNUM|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\))$/.test(type);
}

/** SQL has no rows without columns, so a relation from which nothing is wanted has this one. */
export const PLACEHOLDER: Column = { name: '#', type: 'BOOLEAN' };

export function columnsOf(fields: readonly Field[]): Column[] {
  return fields.length === 0 ? [PLACEHOLDER] : fields.map(({ id, type }) => ({ name: id, type }));
}
