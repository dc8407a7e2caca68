import type { Named } from '../algebra/relation.ts';
import { calls, EXPANDING, NAMING, usesChance } from '../syntax/functions.ts';
import type { Expr, QualifiedColumn } from '../syntax/nodes.ts';
import {
  columnRef,
  constant,
  foldCase,
  isClass,
  isQueryNode,
  type Node,
  nodesOf,
  operator,
  ownNodes,
  rewrite,
  rewriteChildren,
  sameName,
} from '../syntax/tree.ts';
import { Unsupported } from '../unsupported.ts';
import { fieldNode } from './binder.ts';

/** The columns that a FROM clause offers, in the order of `*`. */
export type Scope = readonly ScopeColumn[];

export interface ScopeColumn extends Named {
  /** Absent for the column that USING makes of two. */
  readonly table?: string;
  /** `merged`: USING has replaced it, so it needs its table's name. `virtual`: no `*` includes it. */
  readonly hidden?: 'merged' | 'virtual';
}

/** An entry of the select list, resolved. */
export interface Item {
  readonly name: string;
  readonly tree: Expr;
}

export interface Names {
  readonly scope: Scope;
  readonly enclosing: readonly Scope[];
  /** The nearest enclosing scope may be used. */
  readonly correlated?: boolean;
  readonly aliases?: readonly Item[];
}

export function findColumn(scope: Scope, name: string, table?: string): ScopeColumn | undefined {
  const isInReach = (column: ScopeColumn): boolean =>
    table ? sameName(column.table ?? '', table) : column.hidden !== 'merged';
  const matches = scope.filter((column) => sameName(column.name, name) && isInReach(column));
  const real = matches.filter((column) => column.hidden !== 'virtual');
  const [found, another] = real.length > 0 ? real : matches;
  if (another) throw new Unsupported(`the ambiguous name "${name}"`);
  return found;
}

/** Replaces names by fields, as DuckDB would, and gives up on any ambiguity. Subqueries are left for later. */
export function resolve(tree: Expr, names: Names, parameters: readonly string[] = []): Expr {
  const replace = (node: Node): object | undefined => {
    if (isQueryNode(node)) return node;
    if (isClass(node, 'STAR')) throw new Unsupported('a * or COLUMNS inside an expression');
    if (isClass(node, 'POSITIONAL_REFERENCE')) throw new Unsupported('a column given by its position');
    if (isClass(node, 'COLUMN_REF')) {
      return parameters.includes(foldCase(node.column_names[0] ?? '')) ? node : resolveName(node.column_names, names);
    }
    if (isClass(node, 'LAMBDA') && node.syntax_type === 'LAMBDA_KEYWORD') {
      const own = nodesOf(node.lhs).flatMap((part) => (isClass(part, 'COLUMN_REF') ? part.column_names : []));
      return { ...node, expr: resolve(node.expr, names, [...parameters, ...own.map(foldCase)]) };
    }
    return isClass(node, 'FUNCTION') ? rewriteChildren(inPlainForm(node), replace) : undefined;
  };
  return { ...rewrite(tree, replace), alias: '' };
}

/** `a.f(b)` as `f(a, b)`, and `struct_pack(a)` as `struct_pack(a := a)`, since `a` is about to lose its name. */
function inPlainForm(node: Expr & { class: 'FUNCTION' }): object {
  if (foldCase(node.function_name) === 'alias') throw new Unsupported('alias()');
  const prefix = node.qualified_name.path.slice(0, -1);
  const isChained = prefix.length > 0 && !['main', 'system', 'pg_catalog'].includes(foldCase(prefix[0] ?? ''));
  const args = [...(isChained ? [{ name: '', expression: columnRef(...prefix) }] : []), ...node.arguments];
  const named = args.map(({ name, expression }, index) => {
    const isNamed = calls(node, NAMING) && (index > 0 || !/insert|update/i.test(node.function_name));
    return {
      name: name || (isNamed && expression.class === 'COLUMN_REF' ? expression.column_names.at(-1) : ''),
      expression,
    };
  });
  const path = isChained ? { schema: '', catalog: '', qualified_name: { path: [node.function_name] } } : {};
  return { ...node, ...path, function_name: foldCase(node.function_name), arguments: named };
}

function resolveName(path: readonly string[], { scope, enclosing, correlated, aliases = [] }: Names): Expr {
  const own = resolveIn(scope, path);
  if (own) return own;
  const outer = enclosing.map((around) => resolveIn(around, path));
  const [alias, another] = aliases.filter(({ name }) => path.length === 1 && sameName(name, path[0] ?? ''));
  if (correlated && outer[0] && !alias) return outer[0];
  if (outer.some(Boolean)) throw new Unsupported(`the way a subquery uses "${path.join('.')}" of the query around it`);
  if (!alias || another || usesChance(alias.tree) || ownNodes(alias.tree).some((node) => calls(node, EXPANDING))) {
    throw new Unsupported(`the way it uses the name "${path.join('.')}"`);
  }
  return alias.tree;
}

function resolveIn(scope: Scope, path: readonly string[]): Expr | undefined {
  const [first = '', second] = path;
  const qualified = second === undefined ? undefined : findColumn(scope, second, first);
  const column = qualified ?? findColumn(scope, first);
  const member = (struct: Expr, name: string): Expr => operator('STRUCT_EXTRACT', struct, constant('STRING', name));
  return column && path.slice(qualified ? 2 : 1).reduce(member, fieldNode(column.field));
}

export function expandStar(star: Expr & { class: 'STAR' }, names: Names): Item[] {
  const table = star.relation_name;
  const columns = names.scope.filter((column) =>
    table ? sameName(column.table ?? '', table) && column.hidden !== 'virtual' : !column.hidden,
  );
  const excluded = [...star.exclude_list.map((column) => ({ column })), ...star.qualified_exclude_list];
  const isOf = (column: ScopeColumn, { table, column: name }: QualifiedColumn): boolean =>
    sameName(column.name, name) && (!table || sameName(column.table ?? '', table));
  const replaced = star.replace_list.map(({ key }) => ({ column: key }));
  const changed = [...replaced, ...star.rename_list.map(({ key }) => key)];
  const isPlain =
    excluded.every((key) => columns.some((column) => isOf(column, key))) &&
    changed.every((key) => columns.filter((column) => isOf(column, key)).length === 1);
  if (star.columns || star.expr || star.alias || columns.length === 0 || !isPlain) {
    throw new Unsupported('COLUMNS or an unusual *');
  }
  return columns
    .filter((column) => !excluded.some((key) => isOf(column, key)))
    .map((column) => {
      const replacement = star.replace_list.find(({ key }) => sameName(key, column.name));
      return {
        name: star.rename_list.find(({ key }) => isOf(column, key))?.value ?? column.name,
        tree: replacement ? resolve(replacement.value, names) : fieldNode(column.field),
      };
    });
}

/** Columns as the query around sees them: renamed by position, and `a, a` as `a, a_1`. */
export function asTable<C extends { name: string }>(columns: readonly C[], aliases: readonly string[]): C[] {
  const taken = new Set<string>();
  return columns.map((column, index) => {
    const stem = aliases[index] ?? column.name;
    let name = stem;
    for (let suffix = 1; taken.has(foldCase(name)); suffix++) name = `${stem}_${suffix}`;
    taken.add(foldCase(name));
    return { ...column, name };
  });
}
