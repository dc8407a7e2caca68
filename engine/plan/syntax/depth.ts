import type { Cte, Expr } from './nodes.ts';
import { foldCase, isClass, isQueryNode, isType, type Node } from './tree.ts';

export const MAX_DEPTH = 1000;

/** The depth of each CTE or alias so far, by its folded name. */
type Depths = Map<string, number>;

/** Whether a query nests past the limit, once its CTEs and aliases are written out where they are used. */
export function isTooDeep(tree: Node): boolean {
  const ctes: Depths = new Map();
  const depthOf = (value: unknown, above: number, aliases: Depths): number => {
    if (typeof value !== 'object' || value === null) return 0;
    const node: Node = value;
    const own = Number(node.class !== undefined || isQueryNode(node) || 'alias' in node);
    if (above + own > MAX_DEPTH) return Infinity;
    const visible = isQueryNode(node) ? new Map() : aliases;
    let below = named(node, ctes, aliases);
    for (const child of childrenOf(node)) below = Math.max(below, depthOf(child, above + own, visible));
    if ('key' in node) ctes.set(foldCase(String((node as Cte).key)), below);
    if (node.class && (node as Expr).alias) aliases.set(foldCase((node as Expr).alias ?? ''), own + below);
    return own + below;
  };
  return depthOf(tree, 0, new Map()) > MAX_DEPTH;
}

/** CTEs first, since the rest uses them. Lists are flattened, so that they take no stack. */
function childrenOf(node: Node): unknown[] {
  const parts = isQueryNode(node) ? [node.cte_map, { ...node, cte_map: undefined }] : [node];
  return parts.flatMap(Object.values).flat();
}

function named(node: Node, ctes: Depths, aliases: Depths): number {
  if (isType(node, 'BASE_TABLE')) return ctes.get(foldCase(node.table_name)) ?? 0;
  return isClass(node, 'COLUMN_REF') ? (aliases.get(foldCase(node.column_names.join('.'))) ?? 0) : 0;
}
