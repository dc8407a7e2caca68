import type { Expr, QueryNode, SelectNode, TableRef } from './nodes.ts';

/** Any object in a syntax tree. */
export type Node = { readonly class?: string; readonly type?: string };

export function isClass<C extends Expr['class']>(node: Node, name: C): node is Expr & { class: C } {
  return node.class === name;
}

export function isType<T extends (TableRef | QueryNode)['type']>(
  node: Node,
  name: T,
): node is Extract<TableRef | QueryNode, { type: T }> {
  return node.type === name && node.class === undefined;
}

/** Every node, parents first. It does not look inside those for which `stop` holds. */
export function nodesOf(tree: unknown, stop?: (node: Node) => boolean, found: Node[] = []): Node[] {
  if (typeof tree !== 'object' || tree === null) return found;
  if (!Array.isArray(tree)) {
    found.push(tree);
    if (stop?.(tree)) return found;
  }
  for (const child of Object.values(tree)) nodesOf(child, stop, found);
  return found;
}

/** An expression's own nodes: subqueries are listed, and what is in their SELECT is not. */
export function ownNodes(tree: unknown): Node[] {
  return nodesOf(tree, isQueryNode);
}

export function isQueryNode(node: Node): node is QueryNode {
  return 'cte_map' in node;
}

/** A copy in which the outermost nodes that `replace` answers for are replaced. */
export function rewrite<T>(tree: T, replace: (node: Node) => object | undefined): T {
  return rewriteChildren({ tree }, replace).tree;
}

/** It calls only itself, with no callback between, or the deepest query that is allowed would overflow the stack. */
export function rewriteChildren<T extends object>(node: T, replace: (node: Node) => object | undefined): T {
  const copy = (Array.isArray(node) ? node.slice() : { ...node }) as Record<string, unknown>;
  for (const key in copy) {
    const child = copy[key];
    if (typeof child !== 'object' || child === null) continue;
    copy[key] = (!Array.isArray(child) && replace(child)) || rewriteChildren(child, replace);
  }
  return copy as T;
}

/** The same for two trees that mean the same, wherever they stand and whatever they are called. */
export function fingerprint(tree: unknown): string {
  const meaning = (key: string, value: unknown): unknown => (key.startsWith('query_location') ? undefined : value);
  return JSON.stringify(Array.isArray(tree) ? tree : { ...(tree as object), alias: undefined }, meaning);
}

/** Names in SQL ignore the case of ASCII letters only. */
export function foldCase(name: string): string {
  return name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

export function sameName(a: string, b: string): boolean {
  return a.length === b.length && foldCase(a) === foldCase(b);
}

export function columnRef(...names: string[]): Expr {
  return { class: 'COLUMN_REF', type: 'COLUMN_REF', column_names: names };
}

export function constant(kind: 'STRING' | 'INTEGER' | 'NUMERIC' | 'BOOLEAN' | 'NULL_LITERAL', text = ''): Expr {
  return { class: 'CONSTANT', type: 'VALUE_CONSTANT', literal: { kind, text } };
}

export function operator(type: string, ...children: Expr[]): Expr {
  return { class: 'OPERATOR', type, children };
}

export function conjunction(type: 'CONJUNCTION_AND' | 'CONJUNCTION_OR', children: readonly Expr[]): Expr {
  return children.length === 1 && children[0] ? children[0] : { class: 'CONJUNCTION', type, children };
}

export function comparison(type: string, left: Expr, right: Expr): Expr & { class: 'COMPARISON' } {
  return { class: 'COMPARISON', type, left, right };
}

export function call(name: string, ...args: Expr[]): Expr {
  return {
    class: 'FUNCTION',
    type: 'FUNCTION',
    function_name: name,
    qualified_name: { path: [name] },
    arguments: args.map((expression) => ({ name: '', expression })),
    order_bys: { type: 'ORDER_MODIFIER', orders: [] },
  };
}

/** `type` is one word, such as VARCHAR. */
export function cast(child: Expr, type: string): Expr {
  const type_expr = { class: 'TYPE', type: 'TYPE', type_name: type, qualified_name: { path: [type] } };
  return { class: 'CAST', type: 'OPERATOR_CAST', child, type_expr };
}

export function tableRef(name: string): TableRef & { type: 'BASE_TABLE' } {
  return { type: 'BASE_TABLE', alias: '', table_name: name, qualified_name: { path: [name] }, column_name_alias: [] };
}

export const STAR: Expr = {
  class: 'STAR',
  type: 'STAR',
  relation_name: '',
  exclude_list: [],
  qualified_exclude_list: [],
  replace_list: [],
  rename_list: [],
  columns: false,
};

export function select(items: readonly Expr[], from: TableRef = { type: 'EMPTY', alias: '' }): SelectNode {
  return {
    type: 'SELECT_NODE',
    modifiers: [],
    cte_map: { map: [] },
    select_list: items,
    from_table: from,
    group_expressions: [],
    group_sets: [],
    aggregate_handling: 'STANDARD_HANDLING',
  };
}
