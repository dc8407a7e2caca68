import type { Bound, Common } from '../algebra/relation.ts';
import type { Cte, QueryNode } from '../syntax/nodes.ts';
import { foldCase, isType, nodesOf, STAR, sameName, select, tableRef } from '../syntax/tree.ts';
import { orUnsupported, Unsupported } from '../unsupported.ts';
import type { Binder, Context } from './binder.ts';
import { bindOpaque } from './opaque.ts';
import { asTable } from './scope.ts';
import { bindSelect, type Selected } from './select.ts';
import { bindSetOperation } from './set-operation.ts';

/**
 * Turns a query into relations. What cannot be taken apart becomes one opaque node. `correlated` lets its WHERE use
 * the nearest enclosing scope; it throws `Unsupported` if it depends on its surroundings in any other way.
 */
export async function bindQuery(node: QueryNode, around: Context, correlated = false): Promise<Selected> {
  const context = node.cte_map.map.reduce(withCte, around);
  const body = { ...node, cte_map: { map: [] } };
  const attempt = (): Promise<Selected> => {
    if (body.type === 'SELECT_NODE') return bindSelect(body, context, correlated);
    if (body.type === 'SET_OPERATION_NODE') return bindSetOperation(body, context);
    throw new Unsupported('a recursive CTE');
  };
  const bound = context.binder.failures.get(node) ?? (await orUnsupported(attempt));
  if (!(bound instanceof Unsupported)) return bound;
  context.binder.failures.set(node, bound);
  const opaque = await orUnsupported(() => bindOpaque(body, context, bound.message));
  // It depends on the query around it, which must then run in one task, for the first reason.
  if (opaque instanceof Unsupported) throw bound;
  return opaque;
}

function withCte(context: Context, cte: Cte): Context {
  const { binder } = context;
  const define = async (): Promise<Bound> => {
    const { query_node: node, aliases } = cte.value;
    const { rel, columns } = await (node.type === 'RECURSIVE_CTE_NODE'
      ? bindOpaque({ ...select([STAR], tableRef(cte.key)), cte_map: { map: [cte] } }, context, 'a recursive CTE')
      : bindQuery(node, context));
    return { rel, columns: asTable(columns, aliases) };
  };
  const mentions = nodesOf(binder.tree).filter(
    (node) => isType(node, 'BASE_TABLE') && sameName(node.table_name, cte.key),
  );
  let shared: Promise<() => Bound> | undefined;
  const use = async (): Promise<Bound> => {
    shared ??= define().then((bound) => share(bound, cte.key, binder));
    return (await shared)();
  };
  return { ...context, ctes: new Map(context.ctes).set(foldCase(cte.key), mentions.length > 1 ? use : define) };
}

/** Each call of the result is another use of the same rows, under new fields. */
export function share({ rel, columns }: Bound, name: string, binder: Binder): () => Bound {
  const common: Common = { name: binder.uniqueName(name), rel };
  const originals = columns.map(({ field }) => field);
  return () => {
    const copies = columns.map(({ name, field }) => ({ name, field: binder.field(field.name, field.type, field) }));
    const use = { kind: 'shared', common, originals, fields: copies.map(({ field }) => field) } as const;
    return { rel: use, columns: copies };
  };
}
