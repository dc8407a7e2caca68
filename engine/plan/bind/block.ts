import { asField, type Definition, type Expression, type Field, type Typed } from '../algebra/expression.ts';
import { extend, filter, type Rel } from '../algebra/relation.ts';
import { calls, EXPANDING } from '../syntax/functions.ts';
import type { Expr } from '../syntax/nodes.ts';
import { fingerprint, isClass, type Node, nodesOf, ownNodes, rewrite } from '../syntax/tree.ts';
import type { Binder, Context } from './binder.ts';
import { conjuncts, toCondition, toConditions } from './conditions.ts';
import type { Item, Scope } from './scope.ts';
import { filterBySubquery, joinSubquery } from './subquery.ts';

/** One SELECT while it is being bound. Each clause adds to `rel`. The trees that it is given are resolved. */
export class Block {
  readonly binder: Binder;

  constructor(
    public rel: Rel,
    readonly scope: Scope,
    readonly context: Context,
  ) {
    this.binder = context.binder;
  }

  /** Joins each subquery to the block, and leaves in its place the field that holds its value. */
  async withoutSubqueries(tree: Expr): Promise<Expr> {
    const values = new Map<Node, Expr>();
    for (const node of nodesOf(tree, (inner) => isClass(inner, 'SUBQUERY'))) {
      if (isClass(node, 'SUBQUERY')) values.set(node, await joinSubquery(node, this));
    }
    return values.size === 0 ? tree : rewrite(tree, (node) => values.get(node));
  }

  async typed(tree: Expr): Promise<Typed> {
    return this.binder.typed(await this.withoutSubqueries(tree));
  }

  async where(trees: readonly Expr[]): Promise<void> {
    const parts = trees.flatMap(conjuncts);
    const plain = parts.filter((part) => !hasSubquery(part));
    const conditions = await toConditions(plain, this.binder);
    // What may fail waits for the subqueries if one is written before it, unless it may be a join's key.
    const afterSubquery = conditions.slice(parts.some(hasSubquery) ? parts.findIndex(hasSubquery) : parts.length);
    const guarded = afterSubquery.filter(({ fallible, equality }) => fallible && !equality);
    const early = conditions.filter((condition) => !guarded.includes(condition));
    this.rel = filter(this.rel, early);
    for (const part of parts.filter(hasSubquery)) {
      if (await filterBySubquery(part, this)) continue;
      const condition = await toCondition(await this.withoutSubqueries(part), this.binder);
      this.rel = filter(this.rel, [condition]);
    }
    this.rel = filter(this.rel, guarded);
  }

  /** A field for each item. They are computed side by side, so that several unnests keep in step. */
  async compute(items: readonly Item[]): Promise<Field[]> {
    const known = new Map<string, Field>();
    const fields: Field[] = [];
    const definitions: Definition[] = [];
    const expanding: Field[] = [];
    for (const { name, tree } of items) {
      let field = this.binder.fieldAt(tree) ?? known.get(fingerprint(tree));
      if (!field) {
        const value = await this.typed(tree);
        field = asField(value) ?? this.binder.fieldFor(name, value);
        if (!asField(value)) definitions.push({ field, expression: value });
        if (ownNodes(tree).some((node) => calls(node, EXPANDING))) expanding.push(field);
        if (!value.volatile) known.set(fingerprint(tree), field);
      }
      fields.push(field);
    }
    this.rel = extend(this.rel, definitions, expanding);
    return fields;
  }

  /** The field that holds this value, added if need be. */
  add(name: string, value: Expression, type: string): Field {
    const existing = asField(value);
    if (existing) return existing;
    const field = this.binder.fieldFor(name, { ...value, type });
    this.rel = extend(this.rel, [{ field, expression: value }]);
    return field;
  }
}

export function hasSubquery(tree: unknown): boolean {
  return ownNodes(tree).some((node) => isClass(node, 'SUBQUERY'));
}
