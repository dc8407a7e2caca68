import type { Bound, Rel, TableMention } from '../algebra/relation.ts';
import type { TableRef } from '../syntax/nodes.ts';
import { aliasOf, type BaseTable } from '../syntax/tables.ts';
import { call, foldCase, isClass, nodesOf, STAR, sameName, select } from '../syntax/tree.ts';
import { Unsupported } from '../unsupported.ts';
import type { Context } from './binder.ts';
import { Block } from './block.ts';
import { bindJoin } from './join.ts';
import { bindOpaque } from './opaque.ts';
import { bindQuery } from './query.ts';
import { asTable, resolve, type Scope, type ScopeColumn } from './scope.ts';

export const FILENAME = 'filename';

const OPAQUE_KINDS: Record<string, string> = { PIVOT: 'PIVOT or UNPIVOT', SHOW_REF: 'DESCRIBE or SUMMARIZE' };

export interface From {
  readonly rel: Rel;
  readonly scope: Scope;
}

export async function bindFrom(ref: TableRef, context: Context): Promise<From> {
  if (ref.type === 'JOIN' && !ref.sample) return bindJoin(ref, context);
  if (ref.type === 'JOIN') throw new Unsupported('a sample of a join');
  const table = aliasOf(ref) || (ref.type === 'TABLE_FUNCTION' ? ref.function.function_name : 'unnamed_subquery');
  const named = ({ rel, columns }: Bound, aliases: readonly string[] = []): From => ({
    rel,
    scope: asTable(columns, aliases).map((column) => ({ ...column, table })),
  });
  if (ref.type === 'BASE_TABLE' && !ref.sample && !ref.at_clause) {
    const { virtual, ...bound } = await bindTable(ref, context);
    const { rel, scope } = named(bound, ref.column_name_alias);
    return { rel, scope: virtual ? [...scope, { ...virtual, table }] : scope };
  }
  if (ref.type === 'SUBQUERY' && !ref.sample) {
    return named(await bindQuery(ref.subquery.node, context), ref.column_name_alias);
  }
  if (ref.type === 'EMPTY') {
    const { rel } = await bindOpaque(select([call('pi')]), context, 'having no table');
    return { rel, scope: [] };
  }
  const reason = ref.sample ? 'a sample' : (OPAQUE_KINDS[ref.type] ?? 'what its FROM clause reads');
  return named(await bindOpaque(select([STAR], ref), context, reason));
}

/** A CTE, or else one of the job's tables. */
export async function bindTable(ref: BaseTable, context: Context): Promise<Bound & { virtual?: ScopeColumn }> {
  const { binder, ctes } = context;
  const cte = ref.qualified_name.path.length === 1 && ctes.get(foldCase(ref.table_name));
  if (cte) return cte();
  const source = binder.sources.find(({ name }) => sameName(name, ref.table_name));
  if (!source) throw new Unsupported(`the way it uses "${ref.table_name}"`);
  const columns = source.columns.map((column) => ({
    name: column.name,
    field: binder.field(column.name, column.type, { ...column, tableRows: source.rows }),
  }));
  const hasVirtual = !source.stage && !columns.some(({ name }) => sameName(name, FILENAME));
  const file = hasVirtual ? [binder.field(FILENAME, 'VARCHAR', { width: 64 })] : [];
  const fields = [...columns.map(({ field }) => field), ...file];
  const rel: TableMention = { kind: 'table', source, view: binder.uniqueName(source.name), fields };
  return { rel, columns, virtual: file[0] && { name: FILENAME, field: file[0], hidden: 'virtual' } };
}

/** `FROM t, unnest(t.list)`, which each row can do alone. Undefined for any other table function. */
export async function bindUnnest(left: From, ref: TableRef, context: Context): Promise<From | undefined> {
  if (ref.type !== 'TABLE_FUNCTION' || foldCase(ref.function.function_name) !== 'unnest' || ref.sample)
    return undefined;
  const isLateral = nodesOf(ref.function).some((node) => isClass(node, 'COLUMN_REF'));
  if (!isLateral || ref.function.arguments.length !== 1 || ref.with_ordinality !== 'WITHOUT_ORDINALITY')
    return undefined;
  const table = ref.alias || 'unnest';
  const name = ref.column_name_alias[0] ?? table;
  const block = new Block(left.rel, left.scope, context);
  const tree = resolve(ref.function, { scope: left.scope, enclosing: context.enclosing });
  const added = (await block.compute([{ name, tree }])).map((field) => ({ table, name, field }));
  return { rel: block.rel, scope: [...left.scope, ...added] };
}
