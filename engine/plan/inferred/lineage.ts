import type { Readable } from '../algebra/relation.ts';
import { asTable } from '../bind/scope.ts';
import { AGGREGATES, calls } from '../syntax/functions.ts';
import type { Expr, Order, QueryNode, SelectNode, SetOperationNode, TableRef } from '../syntax/nodes.ts';
import { aliasOf } from '../syntax/tables.ts';
import { columnRef, comparison, foldCase, isClass, isQueryNode, type Node, nodesOf, sameName } from '../syntax/tree.ts';
import { type Entry, find, type Scope, starColumns } from './scopes.ts';

/** A column of a table, or of an earlier step. */
export interface Origin {
  readonly table: string;
  readonly column: Readable['columns'][number];
}

/** What a name stands for: a table's column, or the values of other expressions. */
export interface Meaning {
  readonly origin?: Origin;
  readonly of: readonly Expr[];
  /** As in `order.price`. */
  readonly members?: readonly string[];
  /** The entry of a FROM clause that offers it. */
  readonly from?: TableRef;
}

interface Around {
  readonly ctes: ReadonlyMap<string, Scope>;
  /** Nearest first. */
  readonly scopes: readonly Scope[];
}

/**
 * Where each name in a query gets its values. Unlike the binder it takes any query, also one that runs as written in
 * one task, and it never fails: a name that it cannot place has no meaning.
 */
export class Lineage {
  readonly meanings = new Map<Node, Meaning>();
  readonly results = new Map<QueryNode, Scope>();
  /** The expressions that an entry of a query's ORDER BY stands for, if it is a name, a position or ALL. */
  readonly sortKeys = new Map<Order, readonly Expr[]>();
  /** What USING and NATURAL compare. */
  readonly implied: (Expr & { class: 'COMPARISON' })[] = [];
  /** The values that a set operation puts in one column. */
  readonly united: (readonly Expr[])[] = [];
  readonly #sources: readonly Readable[];

  constructor(
    readonly tree: QueryNode,
    sources: readonly Readable[],
  ) {
    this.#sources = sources;
    this.#query(tree, { ctes: new Map(), scopes: [] });
  }

  resultOf(node: QueryNode): Scope {
    return this.results.get(node) ?? [];
  }

  #query(node: QueryNode, { ctes: outer, scopes }: Around): Scope {
    const ctes = new Map(outer);
    for (const { key, value } of node.cte_map.map) {
      ctes.set(foldCase(key), asTable(this.#query(value.query_node, { ctes, scopes }), value.aliases));
    }
    const result =
      node.type === 'SELECT_NODE' ? this.#select(node, { ctes, scopes }) : this.#compound(node, { ctes, scopes });
    this.results.set(node, result);
    return result;
  }

  #compound(node: Exclude<QueryNode, SelectNode>, around: Around): Scope {
    if (node.type === 'RECURSIVE_CTE_NODE') {
      const first = asTable(this.#query(node.left, around), node.aliases);
      const ctes = new Map(around.ctes).set(foldCase(node.cte_name), first);
      return this.#unite([first, this.#query(node.right, { ...around, ctes })]);
    }
    const branches = node.children.map((child) => this.#query(child, around));
    const result = this.#unite(branches, node.setop_type);
    this.#modifiers(node, result, { ...around, scopes: [result, ...around.scopes] });
    return result;
  }

  #unite(branches: readonly Scope[], type?: SetOperationNode['setop_type']): Scope {
    const all = branches.flat();
    const columns =
      type === 'UNION_BY_NAME'
        ? [...new Set(all.map(({ name }) => foldCase(name)))].map((name) =>
            all.filter((entry) => sameName(entry.name, name)),
          )
        : (branches[0] ?? []).map((_, at) => branches.flatMap((branch) => branch[at] ?? []));
    return columns.map((parts) => {
      const of = parts.map(({ value }) => value);
      this.united.push(of);
      return this.#entry(parts[0]?.name ?? '', { of });
    });
  }

  #select(node: SelectNode, { ctes, scopes }: Around): Scope {
    const from = this.#from(node.from_table, { ctes, scopes });
    const aliases: Entry[] = [];
    const inside = { ctes, scopes: [from, aliases, ...scopes] };
    const result = node.select_list.flatMap((item) => {
      this.#resolve(item, inside);
      if (item.class === 'STAR') return starColumns(item, from);
      const name = item.alias || (item.class === 'COLUMN_REF' && item.column_names.at(-1)) || '';
      if (item.alias) aliases.push({ name, value: item });
      return [{ name, value: item }];
    });
    this.#resolve([node.where_clause, node.group_expressions, node.qualify], inside);
    // Outside its aggregates, HAVING takes a name for an alias unless it is that of a group's key.
    const keys = node.group_expressions.flatMap((key) => (key.class === 'COLUMN_REF' ? key.column_names : []));
    const first = aliases.filter(({ name }) => !keys.some((key) => sameName(key, name)));
    this.#resolve(node.having, { ctes, scopes: [first, ...inside.scopes] }, inside);
    this.#modifiers(node, result, inside);
    return result;
  }

  #modifiers({ modifiers }: QueryNode, result: Scope, around: Around): void {
    for (const modifier of modifiers) {
      if (modifier.type !== 'ORDER_MODIFIER') this.#resolve(modifier, around);
      else for (const order of modifier.orders) this.#order(order, result, around);
    }
  }

  #order(order: Order, result: Scope, around: Around): void {
    const { expression } = order;
    let selected: Entry | undefined;
    if (expression.class === 'CONSTANT') selected = result[Number(expression.literal.text) - 1];
    if (expression.class === 'POSITIONAL_REFERENCE') selected = result[expression.index - 1];
    if (expression.class === 'COLUMN_REF') selected = find(result, expression.column_names.join('.'));
    const isAll = expression.class === 'STAR' && !expression.expr;
    const entries = isAll ? result : selected && [selected];
    if (!entries) this.#resolve(expression, around);
    else
      this.sortKeys.set(
        order,
        entries.map(({ value }) => value),
      );
  }

  #from(ref: TableRef, around: Around): Scope {
    if (ref.type === 'JOIN') return this.#join(ref, around);
    const table = aliasOf(ref);
    const columns = asTable(this.#columnsOf(ref, around), 'column_name_alias' in ref ? ref.column_name_alias : []);
    return columns.map(({ name, value }) => this.#entry(name, { of: [value], from: ref }, table));
  }

  #columnsOf(ref: TableRef, around: Around): Scope {
    switch (ref.type) {
      case 'BASE_TABLE': {
        const cte = ref.qualified_name.path[0] !== 'main' && around.ctes.get(foldCase(ref.table_name));
        const { name: table = '', columns = [] } =
          this.#sources.find(({ name }) => sameName(name, ref.table_name)) ?? {};
        return cte || columns.map((column) => this.#entry(column.name, { origin: { table, column }, of: [] }));
      }
      case 'SUBQUERY':
        return this.#query(ref.subquery.node, around);
      case 'TABLE_FUNCTION':
        this.#resolve(ref.function, around);
        return [{ name: ref.function.function_name, value: ref.function }];
      case 'EXPRESSION_LIST':
        this.#resolve(ref.values, around);
        return this.#unite(ref.values.map((row) => row.map((value, at) => ({ name: `col${at}`, value }))));
      case 'PIVOT': {
        const source = this.#from(ref.source, around);
        this.#resolve([ref.aggregates, ref.pivots], { ...around, scopes: [source] });
        const listed = nodesOf(ref.pivots).filter((node) => this.meanings.has(node)) as Expr[];
        return [...source, ...ref.unpivot_names.map((name) => this.#entry(name, { of: listed }))];
      }
      default:
        return [];
    }
  }

  #join(ref: TableRef & { type: 'JOIN' }, around: Around): Scope {
    const left = this.#from(ref.left, around);
    const right = this.#from(ref.right, { ...around, scopes: [left, ...around.scopes] });
    const both = [...left, ...right];
    this.#resolve(ref.condition, { ...around, scopes: [both, ...around.scopes] });
    const names = ref.ref_type === 'NATURAL' ? left.map(({ name }) => name) : ref.using_columns;
    const replaced = new Map<Entry, Entry[]>();
    for (const name of names) {
      const [a, b] = [find(left, name), find(right, name)];
      if (!a || !b) continue;
      const isBound = ref.ref_type === 'ASOF' && name === names.at(-1);
      this.implied.push(comparison(isBound ? 'COMPARE_GREATERTHANOREQUALTO' : 'COMPARE_EQUAL', a.value, b.value));
      const of = { FULL: [a.value, b.value], RIGHT: [b.value] }[ref.join_type] ?? [a.value];
      replaced.set(a, [this.#entry(a.name, { of }), { ...a, merged: true }]).set(b, [{ ...b, merged: true }]);
    }
    return /SEMI|ANTI/.test(ref.join_type) ? left : both.flatMap((entry) => replaced.get(entry) ?? entry);
  }

  #entry(name: string, meaning: Meaning, table = ''): Entry {
    const value = table ? columnRef(table, name) : columnRef(name);
    this.meanings.set(value, meaning);
    return { name, table, value };
  }

  #resolve(tree: unknown, around: Around, inAggregates?: Around): void {
    const isLambda = (node: Node): boolean => isClass(node, 'LAMBDA') && node.syntax_type === 'LAMBDA_KEYWORD';
    const hasOwnNames = (node: Node): boolean =>
      isQueryNode(node) || isLambda(node) || (!!inAggregates && calls(node, AGGREGATES));
    const [own = []] = around.scopes;
    for (const node of nodesOf(tree, hasOwnNames)) {
      if (isQueryNode(node)) this.#query(node, around);
      else if (isClass(node, 'COLUMN_REF')) this.#name(node, around);
      else if (isClass(node, 'STAR')) this.#means(node, starColumns(node, own));
      else if (isClass(node, 'POSITIONAL_REFERENCE')) this.#means(node, own.slice(node.index - 1, node.index));
      else if (inAggregates && calls(node, AGGREGATES)) this.#resolve(node, inAggregates);
      else if (isClass(node, 'LAMBDA') && isLambda(node)) {
        const names = nodesOf(node.lhs).flatMap((part) => (isClass(part, 'COLUMN_REF') ? part.column_names : []));
        const parameters = names.map((name) => this.#entry(name, { of: [] }));
        this.#resolve(node.expr, { ...around, scopes: [parameters, ...around.scopes] });
      }
    }
  }

  #name(node: Expr & { class: 'COLUMN_REF' }, { scopes }: Around): void {
    const [first = '', second] = node.column_names;
    for (const scope of scopes) {
      const qualified = second === undefined ? undefined : find(scope, second, first);
      const entry = qualified ?? find(scope, first);
      if (!entry) continue;
      const members = node.column_names.slice(qualified ? 2 : 1);
      this.meanings.set(node, { of: [entry.value], members, from: this.meanings.get(entry.value)?.from });
      return;
    }
  }

  #means(node: Node, entries: Scope): void {
    this.meanings.set(node, { of: entries.map(({ value }) => value) });
  }
}
