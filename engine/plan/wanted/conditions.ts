import type { Operator } from '../algebra/expression.ts';
import { OPERATORS } from '../bind/conditions.ts';
import { AGGREGATES, CHANCE, calls, EXPANDING } from '../syntax/functions.ts';
import type { Expr, SelectNode } from '../syntax/nodes.ts';
import {
  cast,
  columnRef,
  comparison,
  foldCase,
  isClass,
  type Node,
  nodesOf,
  rewrite,
  sameName,
} from '../syntax/tree.ts';

const NOT_OF_ONE_ROW = ['SUBQUERY', 'WINDOW', 'STAR', 'LAMBDA', 'POSITIONAL_REFERENCE', 'COLLATE'];

/** The conditions that must all hold for this one to. */
export function conjunctsOf(condition: Expr | null | undefined): Expr[] {
  if (!condition) return [];
  if (condition.class === 'CONJUNCTION' && condition.type === 'CONJUNCTION_AND') {
    return condition.children.flatMap(conjunctsOf);
  }
  if (condition.class !== 'BETWEEN') return [condition];
  const { input, lower, upper } = condition;
  return [
    comparison('COMPARE_GREATERTHANOREQUALTO', input, lower),
    comparison('COMPARE_LESSTHANOREQUALTO', input, upper),
  ];
}

export function columnsIn(expression: Expr): string[] {
  const names = nodesOf(expression).flatMap((node) => (isClass(node, 'COLUMN_REF') ? node.column_names.join('.') : []));
  return [...new Set(names.map(foldCase))];
}

/** Set if it compares one column with constants, and so cannot hold where the column is NULL. */
export function comparisonOf(condition: Expr): { operator: Operator; values: readonly Expr[] } | undefined {
  const of = (column: Expr | undefined, operator: Operator | undefined, values: readonly Expr[]) =>
    column?.class === 'COLUMN_REF' && operator && values.every((value) => columnsIn(value).length === 0)
      ? { operator, values }
      : undefined;
  if (condition.class === 'OPERATOR' && condition.type === 'COMPARE_IN') {
    return of(condition.children[0], '=', condition.children.slice(1));
  }
  if (condition.class !== 'COMPARISON') return undefined;
  const [operator, swapped] = OPERATORS[condition.type] ?? [];
  return of(condition.left, operator, [condition.right]) ?? of(condition.right, swapped, [condition.left]);
}

/** If it holds a column to one of some dates, those as DATEs, so that they mean the same to a column of any type. */
export function daysOf(condition: Expr): Expr[] | undefined {
  const { operator, values = [] } = comparisonOf(condition) ?? {};
  const isDay = (value: Expr): boolean => {
    if (value.class === 'CAST') return /^date$/i.test((value.type_expr as { type_name?: string }).type_name ?? '');
    return value.class === 'CONSTANT' && /^\d{4}-\d\d-\d\d$/.test(value.literal.text);
  };
  return operator === '=' && values.every(isDay) ? values.map((value) => cast(value, 'DATE')) : undefined;
}

/** Whether its value follows from the columns of one row, and is the same whenever it is computed. */
export function isOfOneRow(condition: Expr): boolean {
  const isOdd = (node: Node): boolean =>
    NOT_OF_ONE_ROW.includes(node.class ?? '') ||
    [AGGREGATES, EXPANDING, CHANCE].some((functions) => calls(node, functions)) ||
    // `name.lower()` hides a column in the function's name.
    (isClass(node, 'FUNCTION') && node.qualified_name.path.slice(0, -1).some((prefix) => prefix !== 'main'));
  return columnsIn(condition).length > 0 && !nodesOf(condition).some(isOdd);
}

/** The conditions with each column replaced, but for those in which one has no replacement. */
export function translate(
  conditions: readonly Expr[],
  replace: (names: readonly string[]) => Expr | undefined,
): Expr[] {
  return conditions.flatMap((condition) => {
    let isComplete = true;
    const translated = rewrite(condition, (node) => {
      if (!isClass(node, 'COLUMN_REF')) return undefined;
      const replacement = replace(node.column_names);
      isComplete &&= replacement !== undefined;
      return replacement && { ...replacement, alias: '' };
    });
    return isComplete && isOfOneRow(translated) ? [translated] : [];
  });
}

/** Conditions on a SELECT's result as conditions on its FROM, where dropping rows early changes no other row. */
export function belowSelect(conditions: readonly Expr[], node: SelectNode): Expr[] {
  const looksAcrossRows =
    node.group_sets.length > 1 ||
    nodesOf([node.select_list, node.qualify]).some((each) => isClass(each, 'WINDOW')) ||
    node.modifiers.some((modifier) =>
      modifier.type === 'DISTINCT_MODIFIER'
        ? modifier.distinct_on_targets.length > 0
        : modifier.type !== 'ORDER_MODIFIER',
    );
  return looksAcrossRows ? [] : translate(conditions, ([name = '']) => selected(name, node));
}

/** What the first column of this name is, if that is certain. Behind a `*` it is the source's, should that have one. */
function selected(name: string, { select_list, from_table }: SelectNode): Expr | undefined {
  for (const item of select_list) {
    if (item.class === 'STAR') {
      const isRenamed =
        item.columns || item.expr || item.alias || item.rename_list.length + item.qualified_exclude_list.length > 0;
      if (isRenamed || item.replace_list.some(({ key }) => sameName(key, name))) return undefined;
      if (item.exclude_list.some((excluded) => sameName(excluded, name))) continue;
      if (item.relation_name) return columnRef(item.relation_name, name);
      return from_table.type === 'JOIN' ? undefined : columnRef(name);
    }
    if (nodesOf(item).some((node) => isClass(node, 'STAR') || calls(node, EXPANDING))) return undefined;
    if (sameName(item.alias || (item.class === 'COLUMN_REF' && item.column_names.at(-1)) || '', name)) return item;
  }
}
