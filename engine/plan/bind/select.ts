import type { Condition, Field } from '../algebra/expression.ts';
import type { Bound } from '../algebra/relation.ts';
import { printExpression } from '../syntax/codec.ts';
import type { Expr, SelectNode } from '../syntax/nodes.ts';
import { isClass, nodesOf, ownNodes } from '../syntax/tree.ts';
import { Unsupported } from '../unsupported.ts';
import type { Context } from './binder.ts';
import { Block } from './block.ts';
import { conjuncts, toConditions } from './conditions.ts';
import { Correlation } from './correlation.ts';
import { bindFrom } from './from.ts';
import { bindGrouping, groupKeys, isGrouped, resolveHaving } from './grouping.ts';
import { applyModifiers, modifierTargets } from './modifiers.ts';
import { expandStar, type Item, type Names, resolve } from './scope.ts';
import { bindWindows } from './windows.ts';

export interface Selected extends Bound {
  /** The conditions on which a correlated subquery joins the query around it. */
  readonly correlations?: readonly Condition[];
  /** A correlated aggregate has a value even where no row matches, so this is computed after a left join. */
  readonly afterJoin?: Expr;
}

/** Binds the clauses in the order in which SQL applies them. */
export async function bindSelect(node: SelectNode, context: Context, correlated: boolean): Promise<Selected> {
  if (node.sample) throw new Unsupported('a sample');
  const { rel, scope } = await bindFrom(node.from_table, context);
  const block = new Block(rel, scope, context);
  const { items, aliases } = await selectList(node, { scope, enclosing: context.enclosing }, context);
  const names: Names = { scope, enclosing: context.enclosing, aliases };

  const where = node.where_clause ? conjuncts(resolve(node.where_clause, { ...names, correlated })) : [];
  const own = new Set(rel.fields.map(({ id }) => id));
  const outer = where.filter((tree) => nodesOf(tree).some((part) => isClass(part, 'FIELD') && !own.has(part.id)));
  await block.where(where.filter((tree) => !outer.includes(tree)));
  context.binder.filtered.push(block.rel);
  const correlation = new Correlation(await toConditions(outer, context.binder), block);

  const keys = groupKeys(node, items, names);
  const having = node.having ? [resolveHaving(node.having, keys, names)] : [];
  const qualify = node.qualify ? [resolve(node.qualify, names)] : [];
  const targets = modifierTargets(node.modifiers, items, aliases, (tree) => resolve(tree, names));
  const outputs = [...items, ...targets.extra];
  let trees = [...outputs.map(({ tree }) => tree), ...qualify, ...having];

  if (isGrouped(node, trees)) {
    const isScalar = keys.length === 0 && correlation.exists;
    if (correlation.exists && node.group_sets.length > 1) throw new Unsupported('correlated grouping sets');
    trees = await bindGrouping(block, { keys, sets: node.group_sets, extra: correlation.keys(), isScalar }, trees);
    if (isScalar) {
      const isPlain = trees.length === 1 && node.modifiers.length === 0 && !hasWindowOrSubquery(trees);
      if (!isPlain) throw new Unsupported('the form of a correlated aggregate');
      return { rel: block.rel, columns: [], correlations: correlation.conditions, afterJoin: trees[0] };
    }
    await block.where(trees.splice(trees.length - having.length));
  }
  trees = await bindWindows(block, trees, correlation);
  await block.where(trees.splice(outputs.length));
  const fields: Field[] = await block.compute(trees.map((tree, index) => ({ name: outputs[index]?.name ?? '', tree })));
  const columns = fields.slice(0, items.length).map((field, index) => ({ name: items[index]?.name ?? '', field }));
  applyModifiers(block, targets, fields, correlation);
  return { rel: block.rel, columns, correlations: correlation.conditions };
}

function hasWindowOrSubquery(trees: readonly Expr[]): boolean {
  return ownNodes(trees).some((node) => isClass(node, 'WINDOW') || isClass(node, 'SUBQUERY'));
}

async function selectList(
  node: SelectNode,
  names: Names,
  context: Context,
): Promise<{ items: Item[]; aliases: Item[] }> {
  const items: Item[] = [];
  const aliases: Item[] = [];
  for (const entry of node.select_list) {
    if (entry.class === 'STAR') {
      items.push(...expandStar(entry, names));
      continue;
    }
    const tree = resolve(entry, { ...names, aliases });
    const own = entry.class === 'COLUMN_REF' ? entry.column_names.at(-1) : undefined;
    const item = { tree, name: entry.alias || own || (await printExpression(entry, context.binder.session)) };
    items.push(item);
    if (entry.alias) aliases.push(item);
  }
  return { items, aliases };
}
