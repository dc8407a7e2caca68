import { names } from '../syntax/functions.ts';
import type { Expr } from '../syntax/nodes.ts';
import { foldCase, isClass, type Node } from '../syntax/tree.ts';
import type { Lineage } from './lineage.ts';

/** Their value is one of their first argument's, or of its items. */
const PICKING = names(`
  any_value arbitrary first last min max mode arg_min arg_max argmin argmax min_by max_by arg_min_null arg_max_null
  lag lead first_value last_value nth_value nullif list array_agg list_distinct list_extract unnest unlist`);
/** Their value is one of their arguments, or a list of them. */
const CHOOSING = names('ifnull greatest least list_value');

/** The function that a node calls, in lower case, or else nothing. */
export function functionOf(node: Node): string {
  return isClass(node, 'FUNCTION') || isClass(node, 'WINDOW') ? foldCase(node.function_name) : '';
}

export function argumentsOf(node: Expr): readonly Expr[] {
  return 'arguments' in node ? node.arguments.map(({ expression }) => expression) : [];
}

export function isCastToText(node: Node): node is Expr & { class: 'CAST' } {
  return isClass(node, 'CAST') && /^(varchar|text|string|char|bpchar)$/i.test(node.type_expr.type_name ?? '');
}

/** What an expression is just another name for. */
export function namedBy(node: Expr, lineage: Lineage): readonly Expr[] {
  if (node.class !== 'SUBQUERY') return lineage.meanings.get(node)?.of ?? [];
  const [first] = node.subquery_type === 'SCALAR' ? lineage.resultOf(node.subquery.node) : [];
  return first ? [first.value] : [];
}

/** The expressions whose values this one passes on unchanged. */
export function passedOnBy(node: Expr, lineage: Lineage): readonly Expr[] {
  const name = functionOf(node);
  if (PICKING.has(name)) return argumentsOf(node).slice(0, 1);
  if (CHOOSING.has(name)) return argumentsOf(node);
  if (name === 'if') return argumentsOf(node).slice(1);
  if (node.class === 'CASE') return [...node.case_checks.map(({ then_expr }) => then_expr), node.else_expr];
  if (node.class === 'OPERATOR' && node.type === 'OPERATOR_COALESCE') return node.children;
  return namedBy(node, lineage);
}

/** The struct or list that an expression takes a part of, if it does. */
export function containerOf(node: Expr): readonly Expr[] {
  return node.class === 'OPERATOR' && /^(STRUCT|ARRAY)_EXTRACT$/.test(node.type) ? node.children.slice(0, 1) : [];
}

/** `price` of `item.price` or of `item['price']`. */
export function membersTakenBy(node: Expr, lineage: Lineage): readonly string[] {
  const key = node.class === 'OPERATOR' && containerOf(node).length > 0 ? node.children[1] : undefined;
  const isMember = key?.class === 'CONSTANT' && key.literal.kind === 'STRING';
  return isMember ? [key.literal.text] : (lineage.meanings.get(node)?.members ?? []);
}

/** An expression and all that `next` leads to from it, each once. */
export function reachedFrom(start: Expr, next: (node: Expr) => readonly Expr[]): Expr[] {
  const reached = new Set([start]);
  for (const node of reached) for (const part of next(node)) reached.add(part);
  return [...reached];
}

export interface Comparison {
  readonly type: string;
  readonly left: Expr;
  readonly right: Expr;
}

/** The pairs of values that a node compares. */
export function comparisonsIn(node: Node, lineage: Lineage): Comparison[] {
  const pairs = (type: string, left: Expr, right: readonly Expr[]): Comparison[] => {
    const lefts = membersOfRow(left);
    return right.flatMap((value, at) => (lefts[at] ? { type, left: lefts[at], right: value } : []));
  };
  if (isClass(node, 'COMPARISON')) return pairs(node.type, node.left, membersOfRow(node.right));
  if (isClass(node, 'BETWEEN')) return [node.lower, node.upper].flatMap((end) => pairs(node.type, node.input, [end]));
  if (isClass(node, 'SUBQUERY') && node.subquery_type === 'ANY') {
    const values = lineage.resultOf(node.subquery.node).map(({ value }) => value);
    return pairs(node.comparison_type, node.child, values);
  }
  const isList = isClass(node, 'OPERATOR') && /^COMPARE_(NOT_)?IN$/.test(node.type);
  const [subject, ...listed] = isList ? node.children : [];
  return subject ? listed.flatMap((value) => pairs('COMPARE_EQUAL', subject, membersOfRow(value))) : [];
}

/** Whether it asks which is greater, and not just whether they are the same. */
export function comparesOrder({ type }: Comparison): boolean {
  return /LESS|GREATER|BETWEEN/.test(type);
}

function membersOfRow(node: Expr): readonly Expr[] {
  return functionOf(node) === 'row' ? argumentsOf(node) : [node];
}
