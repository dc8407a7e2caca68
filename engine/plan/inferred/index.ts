import type { Session } from '../../duckdb/session.ts';
import { known } from '../../errors.ts';
import { numberFromTextSql } from '../../formats/values/types/number.ts';
import { unifyTypes } from '../../formats/values/unify.ts';
import type { Readable } from '../algebra/relation.ts';
import { parse, printExpression } from '../syntax/codec.ts';
import type { Expr, QueryNode } from '../syntax/nodes.ts';
import { isClass, isType, type Node, nodesOf, rewrite, rewriteChildren } from '../syntax/tree.ts';
import { Lineage, type Origin } from './lineage.ts';
import { lookalikeFinder, refuseTextOrder } from './ordering.ts';
import { widenedFactors } from './products.ts';
import type { Change, ResultColumn } from './results.ts';
import { cannotConvert, WrittenKeys } from './written-keys.ts';

/** A query and its tables, changed so that no type which was only inferred makes the answer wrong. */
export interface Adapted {
  readonly tree: QueryNode;
  readonly sources: readonly Readable[];
  readonly results: readonly ResultColumn[];
}

/** Throws if the query orders text that is really numbers. If the tree `isFixed`, only the tables may change. */
export async function adaptToInference(
  tree: QueryNode,
  sources: readonly Readable[],
  isFixed: boolean,
  session: Session,
): Promise<Adapted> {
  const hasInferred = sources.some(({ columns }) =>
    columns.some((column) => column.inferred || column.inferredFrom || column.lookalikes),
  );
  if (!hasInferred) return { tree, sources, results: [] };
  const lineage = new Lineage(tree, sources);
  refuseTextOrder(lineage);

  const keys = new WrittenKeys(lineage);
  const asNumbers = new Set<Origin['column']>();
  const toNumber = async (origins: readonly Origin[] | undefined): Promise<Change | undefined> => {
    if (origins && isFixed) throw cannotConvert(origins);
    for (const { column } of origins ?? []) asNumbers.add(column);
    return origins && conversionOf(origins, session);
  };
  const changes = widenedFactors(lineage);
  for (const node of keys.columns.size > 0 ? nodesOf(tree) : []) {
    const convert = await toNumber(keys.numbersAt(node));
    const widen = changes.get(node);
    if (convert) changes.set(node, widen ? (value) => widen(convert(value)) : convert);
  }
  const sortChanges = new Map<Node, Change>();
  for (const value of keys.columns.size > 0 ? [...lineage.sortKeys.values()].flat() : []) {
    const convert = await toNumber(keys.originsOf(value));
    if (convert) sortChanges.set(value, convert);
  }
  const lookalikesOf = lookalikeFinder(lineage);
  const results: ResultColumn[] = [];
  for (const { name, value } of lineage.resultOf(tree)) {
    const origins = isFixed || keys.columns.size === 0 ? undefined : keys.originsOf(value);
    const lookalikes = lookalikesOf(value);
    const inference = { ...(lookalikes.length > 0 && { lookalikes }), ...keys.numbersPassedOnBy(value) };
    results.push({ name, toNumber: await toNumber(origins), inference });
  }
  return {
    tree: changes.size + sortChanges.size > 0 ? await changed(lineage, changes, sortChanges, session) : tree,
    sources: sources.map((source) => readingAsWritten(source, keys, asNumbers)),
    results,
  };
}

function readingAsWritten(source: Readable, keys: WrittenKeys, asNumbers: ReadonlySet<Origin['column']>): Readable {
  const written = source.columns.filter((column) => keys.columns.has(column));
  if (written.length === 0) return source;
  return {
    ...source,
    columns: source.columns.map((column) => (keys.columns.has(column) ? { ...column, type: 'VARCHAR' } : column)),
    writtenKeys: written.map((column) => ({ name: column.name, isAlsoNumber: asNumbers.has(column) })),
  };
}

async function conversionOf(origins: readonly Origin[], session: Session): Promise<Change> {
  const type = origins.map(({ column }) => column.type).reduce(unifyTypes);
  const points = new Set(origins.map(({ column }) => column.point));
  if (points.size > 1) throw cannotConvert(origins);
  const parsed = await parse(`SELECT ${numberFromTextSql('written', type, points.has(',') ? ',' : '.')}`, session);
  const template = known(nodesOf(parsed).find((node) => node.class !== undefined)) as Expr;
  return (value) => rewrite(template, (node) => (isClass(node, 'COLUMN_REF') ? value : undefined));
}

async function changed(
  { tree, sortKeys }: Lineage,
  changes: ReadonlyMap<Node, Change>,
  sortChanges: ReadonlyMap<Node, Change>,
  session: Session,
): Promise<QueryNode> {
  // A column with no alias is named after its text, which must be the user's.
  const aliases = new Map<Node, string>();
  for (const item of nodesOf(tree).flatMap((node) => (isType(node, 'SELECT_NODE') ? node.select_list : []))) {
    const parts = nodesOf(item);
    if (item.alias || !parts.some((part) => changes.has(part) || sortChanges.has(part))) continue;
    if (item.class === 'COLUMN_REF' || item.class === 'STAR') continue;
    if (parts.some((part) => isClass(part, 'STAR') && part.columns)) continue;
    aliases.set(item, await printExpression(item, session));
  }
  const replace = (node: Node): object | undefined => {
    if (node.type === 'ORDER_MODIFIER' && 'orders' in node) return withNumbers(node as OrderModifier);
    const change = changes.get(node);
    if (!change && !aliases.has(node)) return undefined;
    const value = { ...rewriteChildren(node as Expr, replace), alias: '' };
    return { ...(change?.(value) ?? value), alias: aliases.get(node) ?? (node as Expr).alias };
  };
  const withNumbers = (modifier: OrderModifier): OrderModifier => {
    const orders = modifier.orders.flatMap((order) => {
      const values = sortKeys.get(order) ?? [];
      if (!values.some((value) => sortChanges.has(value))) return rewrite(order, replace);
      return values.map((value) => {
        const expression = { ...rewrite(value, replace), alias: '' };
        return { ...order, expression: sortChanges.get(value)?.(expression) ?? expression };
      });
    });
    return { ...modifier, orders };
  };
  return rewrite(tree, replace);
}

type OrderModifier = QueryNode['modifiers'][number] & { type: 'ORDER_MODIFIER' };
