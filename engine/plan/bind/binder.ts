import { randomUUID } from 'node:crypto';
import type { Session } from '../../duckdb/session.ts';
import { emptyRelation } from '../../duckdb/sql-text.ts';
import type { Column } from '../../model/column.ts';
import type { Estimates } from '../../model/table.ts';
import { countGroups } from '../algebra/estimate.ts';
import {
  asField,
  columnsOf,
  type Expression,
  type Field,
  fieldsOf,
  ref,
  sql,
  type Typed,
  textOf,
  widthOf,
} from '../algebra/expression.ts';
import type { Bound, Readable, Rel } from '../algebra/relation.ts';
import type { Prepared } from '../prepare.ts';
import { printExpression } from '../syntax/codec.ts';
import { usesChance } from '../syntax/functions.ts';
import type { Expr, QueryNode } from '../syntax/nodes.ts';
import { columnRef, isClass, rewrite } from '../syntax/tree.ts';
import { Unsupported } from '../unsupported.ts';
import type { JoinSeen } from './join.ts';
import type { Scope } from './scope.ts';

/** A word that no query contains, to find again in printed SQL. None is left in a plan. */
const HOLE = `hole${randomUUID().replaceAll('-', '')}_`;

export function hole(index: number): string {
  return `${HOLE}${index}`;
}

/** The text between the holes, and their numbers. */
export function splitAtHoles(text: string): (string | number)[] {
  return text.split(new RegExp(`${HOLE}(\\d+)`)).map((part, index) => (index % 2 === 0 ? part : Number(part)));
}

/** What a piece of the query can see. */
export interface Context {
  readonly binder: Binder;
  /** By folded name. Each call gives the CTE under new fields. */
  readonly ctes: ReadonlyMap<string, () => Promise<Bound>>;
  /** The scopes around it, nearest first. */
  readonly enclosing: readonly Scope[];
}

export function newContext({ sources, tree }: Prepared, session: Session): Context {
  return { binder: new Binder(session, sources, tree), ctes: new Map(), enclosing: [] };
}

/** The state of turning one syntax tree into relations, and the questions that only DuckDB can answer. */
export class Binder {
  readonly joins = new Map<object, JoinSeen>();
  /** Each SELECT's rows after its WHERE, also if the rest of it could not be taken apart. */
  readonly filtered: Rel[] = [];
  /** Queries that could not be taken apart. Trying each again for every query around it would take exponential time. */
  readonly failures = new Map<QueryNode, Unsupported>();
  readonly #fields = new Map<string, Field>();
  readonly #counts = new Map<string, number>();

  constructor(
    readonly session: Session,
    readonly sources: readonly Readable[],
    readonly tree: QueryNode,
  ) {}

  /** Numbered by name, so that a column which a table gains renames no other. */
  uniqueName(name: string): string {
    const stem = name.toLowerCase().replace(/\W+/g, '_').slice(0, 30);
    const count = (this.#counts.get(stem) ?? 0) + 1;
    this.#counts.set(stem, count);
    return `${stem}#${count}`;
  }

  field(name: string, type: string, like: Estimates & Pick<Field, 'tableRows'> = {}): Field {
    const field = {
      id: this.uniqueName(name),
      name,
      type,
      width: like.width ?? widthOf(type),
      distinct: like.distinct,
      range: like.range,
      tableRows: like.tableRows,
    };
    this.#fields.set(field.id, field);
    return field;
  }

  /** A field for the value of an expression, which has no more values than its operands. */
  fieldFor(name: string, value: Typed): Field {
    const operands = fieldsOf(value);
    const distinct = value.type === 'BOOLEAN' ? 3 : value.volatile ? Infinity : countGroups(operands, Infinity);
    const width = widthOf(value.type, [value]);
    const isKnown =
      Number.isFinite(distinct) && (value.type === 'BOOLEAN' || operands.every((field) => field.distinct));
    return this.field(name, value.type, { width, distinct: isKnown ? distinct : undefined });
  }

  fieldAt(tree: Expr): Field | undefined {
    return tree.class === 'FIELD' ? this.#fields.get(tree.id) : undefined;
  }

  /** Prints a tree whose names are resolved and whose subqueries are gone. */
  async expression(tree: Expr): Promise<Expression> {
    const field = this.fieldAt(tree);
    if (field) return ref(field);
    const fields: (Field | undefined)[] = [];
    const marked = rewrite(tree, (node) => {
      if (isClass(node, 'SUBQUERY')) throw new Unsupported('where a subquery stands');
      return isClass(node, 'FIELD') ? columnRef(hole(fields.push(this.fieldAt(node)) - 1)) : undefined;
    });
    const parts = splitAtHoles(`(${await printExpression(marked, this.session)})`);
    return {
      parts: parts.map((part) => (typeof part === 'string' ? part : (fields[part] ?? ''))),
      volatile: usesChance(tree),
    };
  }

  async typed(tree: Expr): Promise<Typed> {
    return this.withType(await this.expression(tree));
  }

  async withType(expression: Expression): Promise<Typed> {
    const field = asField(expression);
    if (field) return ref(field);
    const [column, more] = await this.describe(overNoRows(sql`${expression}`));
    if (!column || more) throw new Unsupported('an expression that gives several columns');
    return { ...expression, type: column.type };
  }

  async describe(query: string): Promise<Column[]> {
    try {
      return await this.session.describe(query);
    } catch (cause) {
      throw new Unsupported('a part that has no meaning apart from the rest', { cause });
    }
  }
}

export function overNoRows(expression: Expression): string {
  return `SELECT ${textOf(expression)} FROM (${emptyRelation(columnsOf(fieldsOf(expression)))})`;
}

export function fieldNode({ id }: Field): Expr {
  return { class: 'FIELD', type: 'FIELD', id };
}
