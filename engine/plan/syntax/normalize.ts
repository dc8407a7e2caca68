import type { Expr, Modifier, QueryNode } from './nodes.ts';
import {
  constant,
  fingerprint,
  foldCase,
  isClass,
  isQueryNode,
  type Node,
  rewrite,
  rewriteChildren,
  STAR,
  sameName,
  select,
} from './tree.ts';

const CLAUSES: readonly Modifier['type'][] = ['DISTINCT_MODIFIER', 'ORDER_MODIFIER', 'LIMIT_MODIFIER'];

/** The same query in a form that can be printed, and whose tables can be renamed. */
export function normalize(tree: QueryNode, tableNames: readonly string[]): QueryNode {
  const replace = (node: Node): object | undefined => {
    if (isQueryNode(node)) return unstacked(rewriteChildren(node, replace));
    if (!isClass(node, 'COLUMN_REF')) return undefined;
    const [schema = '', table = '', ...rest] = node.column_names;
    const hasSchema =
      foldCase(schema) === 'main' && rest.length > 0 && tableNames.some((name) => sameName(name, table));
    return hasSchema ? { ...node, column_names: [table, ...rest] } : node;
  };
  return rewrite(tree, replace);
}

/** `(… LIMIT 5) ORDER BY x` is one node, which DuckDB prints without the brackets. This makes it two. */
function unstacked(node: QueryNode): QueryNode {
  const ranks = node.modifiers.map(({ type }) => CLAUSES.indexOf(type));
  const cut = ranks.findLastIndex((rank, index) => rank <= (ranks[index - 1] ?? -1));
  if (cut < 0) return node;
  const items =
    node.type === 'SELECT_NODE' && !node.select_list.some((item) => item.class === 'STAR') ? node.select_list : [];
  const byPosition = (expression: Expr): Expr => {
    const index = items.findIndex((item) => fingerprint(item) === fingerprint(expression));
    return index < 0 || expression.class === 'CONSTANT' || items.some(({ alias }) => isNamed(expression, alias))
      ? expression
      : constant('INTEGER', `${index + 1}`);
  };
  const modifiers = node.modifiers.slice(cut).map((modifier) => {
    if (modifier.type !== 'ORDER_MODIFIER') return modifier;
    const orders = modifier.orders.map((order) => ({ ...order, expression: byPosition(order.expression) }));
    return { ...modifier, orders };
  });
  const inner = unstacked({ ...node, modifiers: node.modifiers.slice(0, cut), cte_map: { map: [] } });
  const from = { type: 'SUBQUERY', alias: '', subquery: { node: inner }, column_name_alias: [] } as const;
  return { ...select([STAR], from), modifiers, cte_map: node.cte_map };
}

function isNamed(expression: Expr, name = ''): boolean {
  return expression.class === 'COLUMN_REF' && sameName(expression.column_names.join('.'), name);
}
