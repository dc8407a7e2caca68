import { type Expression, type Field, ref, sql, unique } from '../algebra/expression.ts';
import { type AggregateCall, aggregate, filter, type SortKey, window } from '../algebra/relation.ts';
import type { Expr, Modifier, Order } from '../syntax/nodes.ts';
import { fingerprint, sameName } from '../syntax/tree.ts';
import { Unsupported } from '../unsupported.ts';
import type { Block } from './block.ts';
import type { Correlation } from './correlation.ts';
import type { Item } from './scope.ts';

/** DISTINCT, ORDER BY and LIMIT. Each index is into the select list followed by `extra`. */
export interface Targets {
  /** What they use that is not selected. */
  readonly extra: readonly Item[];
  readonly distinct?: 'rows' | readonly number[];
  readonly order: readonly { readonly index: number; readonly direction: SortKey['direction'] }[];
  readonly limit?: number;
  readonly offset: number;
}

/** The item that `GROUP BY 2` or `ORDER BY 2` means. */
export function itemAt(tree: Expr, items: readonly Item[]): Item | undefined {
  if (tree.class !== 'CONSTANT') return undefined;
  const item = tree.literal.kind === 'INTEGER' ? items[Number(tree.literal.text) - 1] : undefined;
  if (!item) throw new Unsupported('a constant in GROUP BY or ORDER BY');
  return item;
}

export function modifierTargets(
  modifiers: readonly Modifier[],
  items: readonly Item[],
  aliases: readonly Item[],
  resolve: (tree: Expr) => Expr,
): Targets {
  const all = [...items];
  const indexOf = (tree: Expr): number => {
    const item = itemAt(tree, items) ?? itemNamed(tree, aliases) ?? itemNamed(tree, items);
    if (item) return all.indexOf(item);
    const resolved = resolve(tree);
    const index = all.findIndex((other) => fingerprint(other.tree) === fingerprint(resolved));
    return index >= 0 ? index : all.push({ name: 'key', tree: resolved }) - 1;
  };
  let targets: Omit<Targets, 'extra'> = { order: [], offset: 0 };
  for (const modifier of modifiers) {
    if (modifier.type === 'DISTINCT_MODIFIER') {
      const on = modifier.distinct_on_targets;
      targets = { ...targets, distinct: on.length === 0 ? 'rows' : on.map(indexOf) };
    } else if (modifier.type === 'ORDER_MODIFIER') {
      const order = modifier.orders.flatMap((entry) => {
        const indexes = isAll(entry.expression) ? [...items.keys()] : [indexOf(entry.expression)];
        return indexes.map((index) => ({ index, direction: directionOf(entry) }));
      });
      targets = { ...targets, order };
    } else {
      if (modifier.limit_type !== 'ROW_COUNT') throw new Unsupported('a LIMIT in percent');
      targets = { ...targets, limit: countOf(modifier.limit), offset: countOf(modifier.offset) ?? 0 };
    }
  }
  if (targets.distinct === 'rows' && all.length > items.length) {
    throw new Unsupported('DISTINCT with an ORDER BY of something not selected');
  }
  return { ...targets, extra: all.slice(items.length) };
}

function itemNamed(tree: Expr, items: readonly Item[]): Item | undefined {
  if (tree.class !== 'COLUMN_REF' || tree.column_names.length > 1) return undefined;
  const matches = items.filter(({ name }) => sameName(name, tree.column_names[0] ?? ''));
  if (unique(matches.map((item) => fingerprint(item.tree))).length > 1) throw new Unsupported('an ambiguous ORDER BY');
  return matches[0];
}

function isAll(tree: Expr): boolean {
  if (tree.class !== 'STAR' || !tree.columns || tree.expr) return false;
  return [tree.relation_name, tree.exclude_list, tree.replace_list].every(({ length }) => length === 0);
}

function directionOf({ type, null_order }: Order): SortKey['direction'] {
  return `${type === 'DESCENDING' ? 'DESC' : 'ASC'} NULLS ${null_order === 'NULLS FIRST' ? 'FIRST' : 'LAST'}`;
}

function countOf(tree: Expr | null): number | undefined {
  if (!tree || (tree.class === 'CONSTANT' && tree.literal.kind === 'NULL_LITERAL')) return undefined;
  if (tree.class === 'CONSTANT' && /^\d{1,15}$/.test(tree.literal.text)) return Number(tree.literal.text);
  throw new Unsupported('a computed LIMIT');
}

export function applyModifiers(
  block: Block,
  targets: Targets,
  fields: readonly Field[],
  correlation: Correlation,
): void {
  const { distinct, limit, offset } = targets;
  const keys = targets.order.flatMap(({ index, direction }) =>
    fields[index] ? [{ field: fields[index], direction }] : [],
  );
  if (distinct === 'rows') {
    const extra = correlation.keys();
    block.rel = aggregate(block.rel, unique([...fields, ...extra]));
  } else if (distinct) {
    const on = unique([...distinct.flatMap((index) => fields[index] ?? []), ...correlation.keys()]);
    const others = unique(fields).filter((field) => !on.includes(field));
    if (keys.length > 0) keepRanks(block, on, keys, 0, 1);
    else block.rel = aggregate(block.rel, on, others.map(firstOf));
  }
  if (correlation.exists) {
    if (limit !== undefined || offset > 0) keepRanks(block, correlation.keys(), keys, offset, limit);
  } else if (keys.length > 0 || limit !== undefined || offset > 0) {
    block.rel = { kind: 'sort', input: block.rel, keys, limit, offset, fields: block.rel.fields };
  }
}

function firstOf(field: Field): AggregateCall {
  return { field, expression: sql`first(${field})`, name: 'first', args: [ref(field)], needsOrder: true };
}

/** LIMIT and OFFSET within each group of rows. */
function keepRanks(
  block: Block,
  group: readonly Field[],
  keys: readonly SortKey[],
  offset: number,
  limit?: number,
): void {
  const rank = numberRows(block, group, keys);
  const upper = limit === undefined ? [] : [sql`(${rank} <= ${offset + limit})`];
  block.rel = filter(block.rel, [...upper, ...(offset > 0 ? [sql`(${rank} > ${offset})`] : [])]);
}

export function numberRows(
  block: Block,
  group: readonly Field[],
  keys: readonly SortKey[],
  needsOrder = keys.length === 0,
): Field {
  const field = block.binder.field('rank', 'BIGINT');
  const clause = (words: string, list: readonly Expression[]): Expression =>
    list.length > 0 ? sql`${words} ${list}` : sql``;
  const order = keys.map(({ field, direction }) => sql`${field} ${direction}`);
  const expression = sql`row_number() OVER (${clause('PARTITION BY', group.map(ref))} ${clause('ORDER BY', order)})`;
  block.rel = window(block.rel, group.map(ref), [{ field, expression }], needsOrder);
  return field;
}
