import { type Field, sql, type Typed, unique } from '../algebra/expression.ts';
import { type AggregateCall, aggregate } from '../algebra/relation.ts';
import { AGGREGATES, calls, EXPANDING, ORDER_SENSITIVE } from '../syntax/functions.ts';
import type { Expr, SelectNode } from '../syntax/nodes.ts';
import {
  cast,
  constant,
  fingerprint,
  isClass,
  isQueryNode,
  type Node,
  operator,
  ownNodes,
  rewrite,
  sameName,
} from '../syntax/tree.ts';
import { Unsupported } from '../unsupported.ts';
import { type Binder, fieldNode, overNoRows } from './binder.ts';
import { type Block, hasSubquery } from './block.ts';
import { isConstant } from './conditions.ts';
import { itemAt } from './modifiers.ts';
import { type Item, type Names, resolve } from './scope.ts';

export interface Grouping {
  readonly keys: readonly Item[];
  readonly sets: SelectNode['group_sets'];
  /** A correlated subquery's keys. */
  readonly extra: readonly Field[];
  /** The trees will be computed after a left join, where a missing group must count as an empty one. */
  readonly isScalar: boolean;
}

function isAggregate(node: Node): boolean {
  return calls(node, AGGREGATES) || node.type === 'GROUPING_FUNCTION';
}

export function isGrouped(node: SelectNode, trees: readonly Expr[]): boolean {
  const hasClause = node.group_sets.length > 0 || node.aggregate_handling !== 'STANDARD_HANDLING' || !!node.having;
  return hasClause || ownNodes(trees).some(isAggregate);
}

export function groupKeys(node: SelectNode, items: readonly Item[], names: Names): Item[] {
  if (node.aggregate_handling === 'STANDARD_HANDLING') {
    return node.group_expressions.map((tree) => {
      // Standing alone in GROUP BY, an alias goes before a column of the query around it.
      const enclosing = tree.class === 'COLUMN_REF' ? [] : names.enclosing;
      return itemAt(tree, items) ?? { name: 'key', tree: resolve(tree, { ...names, enclosing }) };
    });
  }
  const plain = items.filter(({ tree }) => !ownNodes(tree).some(isAggregate));
  const keys = plain.filter(({ tree }) => !isConstant(tree));
  if (hasSubquery(keys) || (keys.length === 0 && plain.length === items.length)) throw new Unsupported('GROUP BY ALL');
  return keys;
}

/** In HAVING, outside an aggregate, an alias goes before a column that is not a key. */
export function resolveHaving(tree: Expr, keys: readonly Item[], names: Names): Expr {
  const chosen = rewrite(tree, (node) => {
    if (isQueryNode(node) || isAggregate(node)) return node;
    if (!isClass(node, 'COLUMN_REF')) return undefined;
    const alias = names.aliases?.findLast(({ name }) => sameName(name, node.column_names.join('.')));
    const column = alias && fingerprint(resolve(node, names));
    return keys.some((key) => fingerprint(key.tree) === column) ? undefined : alias?.tree;
  });
  return resolve(chosen, names);
}

/** Groups the block, and gives the trees in terms of the keys and the aggregates. */
export async function bindGrouping(block: Block, grouping: Grouping, trees: readonly Expr[]): Promise<Expr[]> {
  const { keys, sets, extra, isScalar } = grouping;
  const isOdd = (node: Node): boolean => calls(node, EXPANDING) || isClass(node, 'WINDOW');
  if (ownNodes(keys).some(isOdd) || (sets.length > 1 && keys.some(({ tree }) => isConstant(tree)))) {
    throw new Unsupported('what it groups by');
  }
  const fields = await block.compute(keys);
  if (sets.length > 1 && unique(fields).length < fields.length) throw new Unsupported('a key in grouping sets twice');
  const values = new Map<string, Expr>();
  for (const [index, field] of fields.entries()) {
    const tree = keys[index]?.tree;
    if (tree && !isConstant(tree)) values.set(fingerprint(tree), fieldNode(field));
  }
  const grouped = (node: Node): object | undefined => {
    const value = node.class === undefined ? undefined : values.get(fingerprint(node));
    if (!value && isClass(node, 'FIELD')) throw new Unsupported('a column that is neither grouped nor aggregated');
    return isQueryNode(node) ? node : value;
  };

  const found: AggregateCall[] = [];
  for (const node of ownNodes(trees).filter(isAggregate) as Expr[]) {
    if (values.has(fingerprint(node))) continue;
    const call = await bindCall(node.class === 'FUNCTION' ? node : rewrite(node, grouped), block);
    found.push(call);
    values.set(fingerprint(node), isScalar ? await orValueOfNoRows(call, block.binder) : fieldNode(call.field));
  }
  block.rel = {
    ...aggregate(block.rel, unique([...fields, ...extra]), found),
    sets: sets.length > 1 ? sets.map((set) => set.flatMap((index) => fields[index] ?? [])) : undefined,
  };
  return trees.map((tree) => rewrite(tree, grouped));
}

async function bindCall(original: Expr, block: Block): Promise<AggregateCall> {
  const { binder } = block;
  const tree = await block.withoutSubqueries(original);
  if (tree.class !== 'FUNCTION') {
    const expression = await binder.expression(tree);
    return { field: binder.field('grouping', 'BIGINT'), expression, name: 'grouping', args: [] };
  }
  const expression = await binder.typed(tree);
  const field = binder.field(tree.function_name, expression.type);
  const isSorted = tree.order_bys.orders.length > 0;
  const needsOrder = calls(tree, ORDER_SENSITIVE) && !isSorted && !tree.distinct;
  if (isSorted || tree.export_state || expression.volatile || tree.arguments.some(({ name }) => name)) {
    return { field, expression, name: '', args: [], needsOrder };
  }
  const args: Typed[] = [];
  for (const argument of tree.arguments) args.push(await binder.typed(argument.expression));
  const filter = tree.filter ? await binder.expression(tree.filter) : undefined;
  return { field, expression, name: tree.function_name, args, filter, distinct: tree.distinct, needsOrder };
}

/** A count of no rows is 0, where most aggregates are NULL. */
async function orValueOfNoRows({ field, expression }: AggregateCall, binder: Binder): Promise<Expr> {
  const [row] = await binder.session.all<{ value: string | null }>(overNoRows(sql`${expression}::VARCHAR AS value`));
  if (row?.value == null) return fieldNode(field);
  return operator('OPERATOR_COALESCE', fieldNode(field), cast(constant('STRING', row.value), field.type));
}
