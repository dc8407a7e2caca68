import type { Cte, Expr, QueryNode, TableRef } from '../syntax/nodes.ts';
import { aliasOf, tablesRead } from '../syntax/tables.ts';
import { columnRef, foldCase, isQueryNode, isType, type Node, nodesOf, operator, sameName } from '../syntax/tree.ts';
import { belowSelect, columnsIn, comparisonOf, conjunctsOf, daysOf, translate } from './conditions.ts';

/**
 * One place where a query reads a table. No table's columns are known yet, so a condition may name another table's. If
 * this table has all of a condition's columns, only its rows that meet the condition can matter there.
 */
export interface Mention {
  readonly name: string;
  readonly conditions: readonly Expr[];
}

/** The WITH queries in reach, each with those that it can reach. */
type Scope = ReadonlyMap<string, { readonly cte: Cte; readonly scope: Scope }>;
type Join = TableRef & { type: 'JOIN' };

/** A WITH query is followed once for each reference, which a chain of them can double at every link. */
const MAX_QUERIES = 2000;

export function mentionsIn(tree: QueryNode, audited: boolean): Mention[] {
  const mentions: Mention[] = [];
  let queries = 0;

  const visitQuery = (node: QueryNode, conditions: readonly Expr[], outer: Scope): void => {
    if (++queries > MAX_QUERIES) return;
    let scope = outer;
    for (const cte of node.cte_map.map) scope = new Map(scope).set(foldCase(cte.key), { cte, scope });
    const isPlain = node.type === 'SELECT_NODE' && !node.sample;
    visitWhole({ ...node, cte_map: undefined, ...(isPlain && { from_table: undefined }) }, scope);
    if (!isPlain) return;
    const passed = audited && node.from_table.type === 'JOIN' ? [] : belowSelect(conditions, node);
    visitFrom(node.from_table, [...conjunctsOf(node.where_clause), ...passed], scope);
  };

  const visitFrom = (ref: TableRef, conditions: readonly Expr[], scope: Scope): void => {
    if (ref.type === 'JOIN') {
      const [left, right] = ref.sample || ref.alias ? [[], []] : belowJoin(conditions, ref);
      visitFrom(ref.left, audited ? left.filter((each) => conditions.includes(each)) : left, scope);
      visitFrom(ref.right, audited ? [] : right, scope);
      visitWhole([ref.condition], scope);
    } else if (ref.type === 'BASE_TABLE') {
      const named = ref.qualified_name.path.length === 1 ? scope.get(foldCase(ref.table_name)) : undefined;
      const own =
        ref.column_name_alias.length + (named?.cte.value.aliases.length ?? 0) > 0 ? [] : ownOf(conditions, ref);
      if (named) visitQuery(named.cte.value.query_node, own, named.scope);
      else mentions.push({ name: ref.table_name, conditions: own });
    } else if (ref.type === 'SUBQUERY') {
      visitQuery(ref.subquery.node, ref.column_name_alias.length > 0 ? [] : ownOf(conditions, ref), scope);
    } else visitWhole(ref, scope);
  };

  /** Whatever these nodes read, with no condition from outside. */
  const visitWhole = (parent: object, scope: Scope): void => {
    const reads = (node: Node): boolean => isQueryNode(node) || isType(node, 'BASE_TABLE');
    for (const node of nodesOf(Object.values(parent), reads)) {
      if (isQueryNode(node)) visitQuery(node, [], scope);
      else if (isType(node, 'BASE_TABLE')) visitFrom(node, [], scope);
    }
  };

  visitQuery(tree, [], new Map());
  return queries > MAX_QUERIES ? tablesRead(tree).map((ref) => ({ name: ref.table_name, conditions: [] })) : mentions;
}

/** The conditions that may be about this table alone, with its name taken off. */
function ownOf(conditions: readonly Expr[], ref: TableRef): Expr[] {
  return translate(ref.sample ? [] : conditions, ([first = '', second, third]) => {
    if (second === undefined) return columnRef(first);
    return third === undefined && sameName(first, aliasOf(ref)) ? columnRef(second) : undefined;
  });
}

/** The conditions by which each side's rows may be dropped before the join. */
function belowJoin(conditions: readonly Expr[], join: Join): [Expr[], Expr[]] {
  if (!['REGULAR', 'CROSS'].includes(join.ref_type)) return [[], []];
  const written = conjunctsOf(join.condition);
  const on = [...written, ...sameDays(conditions, written, join)];
  // A side that is padded with NULLs loses nothing by a condition that the padding fails too.
  const strict = conditions.filter(comparisonOf);
  const unshared = (some: readonly Expr[]): Expr[] =>
    some.filter((each) => !join.using_columns.some((name) => columnsIn(each).includes(foldCase(name))));
  switch (join.join_type) {
    case 'INNER':
      return [
        [...conditions, ...on],
        [...unshared(conditions), ...on],
      ];
    case 'LEFT':
      return [[...conditions], [...unshared(strict), ...on]];
    case 'RIGHT':
      return [[...unshared(strict), ...on], [...conditions]];
    case 'FULL':
      return [unshared(strict), unshared(strict)];
    case 'SEMI':
    case 'ANTI':
      return [[...conditions], on];
    default:
      return [[], []];
  }
}

/** What `a.day = '2026-06-14'` says of `b.day` in the rows that `a.day = b.day`, or USING, matches. */
function sameDays(conditions: readonly Expr[], on: readonly Expr[], { using_columns, left, join_type }: Join): Expr[] {
  // The rows that a RIGHT or FULL join keeps without a match are not held to the left side's day.
  if (join_type === 'RIGHT' || join_type === 'FULL') return [];
  const equal = on.flatMap((each) =>
    each.class === 'COMPARISON' && each.type === 'COMPARE_EQUAL'
      ? [
          [each.left, each.right],
          [each.right, each.left],
        ]
      : [],
  );
  const shared = using_columns.flatMap((name) => [
    [columnRef(name), columnRef(name)],
    [columnRef(aliasOf(left), name), columnRef(name)],
  ]);
  return [...equal, ...shared].flatMap(([known, other]) => {
    if (known?.class !== 'COLUMN_REF' || other?.class !== 'COLUMN_REF') return [];
    const about = conditions.filter((each) => columnsIn(each).join() === columnsIn(known).join());
    return about.flatMap((each) => {
      const days = daysOf(each);
      return days ? operator('COMPARE_IN', other, ...days) : [];
    });
  });
}
