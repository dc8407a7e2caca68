import { emptyRelation } from '../../duckdb/sql-text.ts';
import type { Bound, Named } from '../algebra/relation.ts';
import { printQuery } from '../syntax/codec.ts';
import { usesChance, VALUE_WORDS } from '../syntax/functions.ts';
import type { QueryNode, TableRef } from '../syntax/nodes.ts';
import { aliasOf, rewriteTables, tableRefs } from '../syntax/tables.ts';
import {
  foldCase,
  isClass,
  isType,
  type Node,
  nodesOf,
  ownNodes,
  rewrite,
  rewriteChildren,
  sameName,
  tableRef,
} from '../syntax/tree.ts';
import { orUnsupported, Unsupported } from '../unsupported.ts';
import { type Context, hole, splitAtHoles } from './binder.ts';
import { bindTable, FILENAME } from './from.ts';
import { bindQuery } from './query.ts';
import { asTable } from './scope.ts';

/**
 * A query as the user wrote it, for one task. Its tables are still pruned. If it is only a part that could not be
 * taken apart, for this `reason`, its derived tables are planned like any other query.
 */
export async function bindOpaque(node: QueryNode, context: Context, reason: string | undefined): Promise<Bound> {
  const { binder, enclosing } = context;
  const mentioned = namesMentioned(node);
  // Taken out of its surroundings, an outer column called "user" would turn into a function.
  if (enclosing.flat().some(({ name }) => VALUE_WORDS.has(foldCase(name)) && mentioned.has(foldCase(name)))) {
    throw new Unsupported('the name of a column');
  }

  const inputs = new Map<TableRef, Bound>();
  const withFilename = new Set<string>();
  for (const ref of candidates(node, inputs, reason === undefined)) {
    if (ref.type === 'SUBQUERY') {
      const bound = await orUnsupported(() => bindQuery(ref.subquery.node, { ...context, enclosing: [UNKNOWN_SCOPE] }));
      if (!(bound instanceof Unsupported)) inputs.set(ref, { rel: bound.rel, columns: asTable(bound.columns, []) });
    } else if (ref.type === 'BASE_TABLE') {
      const { rel, columns, virtual } = await bindTable(ref, context);
      const file = virtual && mentioned.has(FILENAME) ? [virtual] : [];
      if (file.length > 0) withFilename.add(hole(inputs.size));
      inputs.set(ref, { rel, columns: [...columnsUsed(node, ref, columns, mentioned), ...file] });
    }
  }

  const refs = [...inputs.keys()];
  const bounds = [...inputs.values()];
  const marked = rewriteTables(node, (ref) => {
    if (!inputs.has(ref) || !('column_name_alias' in ref)) return undefined;
    const { column_name_alias, sample } = ref;
    return { ...tableRef(hole(refs.indexOf(ref))), alias: aliasOf(ref), column_name_alias, sample };
  });
  const rewritten = hidingFilename(marked, withFilename);
  const parts = splitAtHoles(await printQuery(rewritten, binder.session));
  const empty = (index: number): string =>
    `(${emptyRelation((bounds[index]?.columns ?? []).map(({ name, field }) => ({ name, type: field.type })))})`;
  const result = await binder.describe(parts.map((part) => (typeof part === 'string' ? part : empty(part))).join(''));
  const columns = result.map(({ name, type }) => ({ name, field: binder.field(name, type) }));
  const fields = columns.map(({ field }) => field);
  const volatile = usesChance(marked);
  return { rel: { kind: 'opaque', parts, inputs: bounds, outputs: fields, fields, volatile, reason }, columns };
}

/** Stands for the scopes inside an opaque query, of which only the risky names matter. */
const UNKNOWN_SCOPE = [...VALUE_WORDS].map((name) => ({ name, field: { id: name, name, type: '', width: 0 } }));

/** Tables and derived tables, outermost first. Those inside one that has become an input are left out. */
function* candidates(node: QueryNode, inputs: ReadonlyMap<TableRef, Bound>, whole: boolean): Generator<TableRef> {
  const inside = new Set<Node>();
  for (const { ref, ctes } of tableRefs(node)) {
    const standsAlone = ref.type === 'BASE_TABLE' || (!whole && ctes.length === 0);
    if (!standsAlone || inside.has(ref)) continue;
    yield ref;
    if (inputs.has(ref)) for (const child of nodesOf(ref)) inside.add(child);
  }
}

function namesMentioned(node: QueryNode): Set<string> {
  const names = nodesOf(node).flatMap((part) => {
    if (isClass(part, 'COLUMN_REF')) return part.column_names;
    if (isClass(part, 'FUNCTION')) return part.qualified_name.path.slice(0, -1);
    return isType(part, 'JOIN') ? part.using_columns : [];
  });
  return new Set(names.map(foldCase));
}

/** The columns that the query names, or all if it could use one without naming it. */
function columnsUsed(
  node: QueryNode,
  ref: TableRef & { type: 'BASE_TABLE' },
  columns: readonly Named[],
  mentioned: ReadonlySet<string>,
): readonly Named[] {
  const usesUnnamed = (part: Node): boolean =>
    isClass(part, 'STAR') ||
    isClass(part, 'POSITIONAL_REFERENCE') ||
    isType(part, 'PIVOT') ||
    (isType(part, 'JOIN') && part.ref_type === 'NATURAL') ||
    (isClass(part, 'FUNCTION') && sameName(part.qualified_name.path.at(-2) ?? '', aliasOf(ref))) ||
    (isClass(part, 'COLUMN_REF') && sameName(part.column_names.at(-1) ?? '', aliasOf(ref)));
  if (ref.column_name_alias.length > 0 || nodesOf(node).some(usesUnnamed)) return columns;
  const named = columns.filter(({ name }) => mentioned.has(foldCase(name)));
  return named.length > 0 ? named : columns.slice(0, 1);
}

/** The tables in `holes` have `filename` as a real column, so every `*` over them must be told to leave it out. */
function hidingFilename(tree: QueryNode, holes: ReadonlySet<string>): QueryNode {
  const within =
    (tables: readonly string[]) =>
    (node: Node): object | undefined => {
      if (isType(node, 'SELECT_NODE')) {
        const own = ownNodes(node.from_table).filter((ref) => isType(ref, 'BASE_TABLE') && holes.has(ref.table_name));
        return rewriteChildren(node, within(own.map((ref) => aliasOf(ref as TableRef))));
      }
      if (!isClass(node, 'STAR') || node.expr) return undefined;
      const covered = tables.filter((table) => !node.relation_name || sameName(table, node.relation_name));
      const excluded = covered.map((table) => ({ table, column: FILENAME }));
      return { ...node, qualified_exclude_list: [...node.qualified_exclude_list, ...excluded] };
    };
  return holes.size === 0 ? tree : rewrite(tree, within([]));
}
