import { type Definition, type Expression, textOf } from '../algebra/expression.ts';
import { window } from '../algebra/relation.ts';
import { AGGREGATES, ORDER_SENSITIVE, usesChance } from '../syntax/functions.ts';
import type { Expr } from '../syntax/nodes.ts';
import { fingerprint, foldCase, isClass, isQueryNode, ownNodes, rewrite } from '../syntax/tree.ts';
import { Unsupported } from '../unsupported.ts';
import { fieldNode } from './binder.ts';
import type { Block } from './block.ts';
import { isConstant } from './conditions.ts';
import type { Correlation } from './correlation.ts';

type WindowCall = Expr & { class: 'WINDOW' };

interface Group {
  readonly partition: readonly Expression[];
  readonly definitions: Definition[];
  needsOrder: boolean;
}

/** Adds the trees' window functions to the block, and gives the trees in terms of their values. */
export async function bindWindows(block: Block, trees: readonly Expr[], correlation: Correlation): Promise<Expr[]> {
  const { binder } = block;
  const values = new Map<string, Expr>();
  const groups = new Map<string, Group>();
  for (const original of ownNodes(trees).filter((node) => isClass(node, 'WINDOW'))) {
    if (correlation.exists) throw new Unsupported('a window function in a correlated subquery');
    if (values.has(fingerprint(original))) continue;
    const node = (await block.withoutSubqueries(original)) as WindowCall;
    const partition: Expression[] = [];
    for (const key of node.partitions) {
      if (!isConstant(key) && !usesChance(key)) partition.push(await binder.expression(key));
    }
    const key = JSON.stringify(partition.map((part) => textOf(part)).sort());
    const group = groups.get(key) ?? { partition, definitions: [], needsOrder: false };
    const expression = await binder.typed(node);
    const field = binder.field(node.function_name, expression.type);
    group.definitions.push({ field, expression });
    group.needsOrder ||= followsInputOrder(node);
    groups.set(key, group);
    values.set(fingerprint(original), fieldNode(field));
  }
  // Those that follow the input's order go first, while it still has one.
  const rank = (group: Group): number => (group.needsOrder ? group.partition.length : Number.MAX_SAFE_INTEGER);
  for (const { partition, definitions, needsOrder } of [...groups.values()].sort((a, b) => rank(a) - rank(b))) {
    block.rel = window(block.rel, partition, definitions, needsOrder);
  }
  return trees.map((tree) =>
    rewrite(tree, (node) =>
      isClass(node, 'WINDOW') ? values.get(fingerprint(node)) : isQueryNode(node) ? node : undefined,
    ),
  );
}

function followsInputOrder(node: WindowCall): boolean {
  if (node.orders.some(({ expression }) => !isConstant(expression))) return false;
  const name = foldCase(node.function_name);
  return !AGGREGATES.has(name) || ORDER_SENSITIVE.has(name) || `${node.start} ${node.end}`.includes('_ROWS');
}
