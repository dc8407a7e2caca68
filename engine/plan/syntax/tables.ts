import type { QueryNode, TableRef } from './nodes.ts';
import { foldCase, isQueryNode, isType, type Node, rewrite, rewriteChildren } from './tree.ts';

export type BaseTable = TableRef & { type: 'BASE_TABLE' };

/**
 * Replaces the table references that no WITH inside the tree defines. `replace` is offered derived tables too, with
 * the names that such WITHs have defined around them.
 */
export function rewriteTables(
  tree: QueryNode,
  replace: (ref: TableRef, ctes: readonly string[]) => TableRef | undefined,
): QueryNode {
  const within =
    (ctes: readonly string[]) =>
    (node: Node): object | undefined => {
      if (isType(node, 'BASE_TABLE') && namesCte(node, ctes)) return node;
      if (isType(node, 'BASE_TABLE') || isType(node, 'SUBQUERY')) return replace(node, ctes);
      if (!isQueryNode(node)) return undefined;
      const visible = [...ctes];
      const map = node.cte_map.map.map((cte) => {
        const rewritten = rewrite(cte, within([...visible]));
        visible.push(foldCase(cte.key));
        return rewritten;
      });
      const body = { ...node, cte_map: { map: [] } };
      if (body.type !== 'RECURSIVE_CTE_NODE') return { ...rewriteChildren(body, within(visible)), cte_map: { map } };
      const left = rewrite(body.left, within(visible));
      const right = rewrite(body.right, within([...visible, foldCase(body.cte_name)]));
      return { ...node, left, right };
    };
  return rewrite(tree, within([]));
}

function namesCte(ref: BaseTable, ctes: readonly string[]): boolean {
  const { path } = ref.qualified_name;
  return (path.length === 1 || foldCase(path[0] ?? '') === 'recurring') && ctes.includes(foldCase(ref.table_name));
}

/** What `rewriteTables` would offer to replace, outermost first. */
export function tableRefs(tree: QueryNode): { ref: TableRef; ctes: readonly string[] }[] {
  const found: { ref: TableRef; ctes: readonly string[] }[] = [];
  rewriteTables(tree, (ref, ctes) => {
    found.push({ ref, ctes });
    return undefined;
  });
  return found;
}

export function tablesRead(tree: QueryNode): BaseTable[] {
  return tableRefs(tree).flatMap(({ ref }) => (ref.type === 'BASE_TABLE' ? ref : []));
}

export function aliasOf(ref: TableRef): string {
  return ref.alias || (ref.type === 'BASE_TABLE' ? ref.table_name : '');
}
