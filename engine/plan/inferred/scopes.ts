import type { Expr, QualifiedColumn } from '../syntax/nodes.ts';
import { isClass, nodesOf, sameName } from '../syntax/tree.ts';

/** The columns that a FROM clause offers or a query gives, in order. */
export type Scope = readonly Entry[];

export interface Entry {
  readonly name: string;
  readonly table?: string;
  /** An expression for it, which is valid where the scope is. */
  readonly value: Expr;
  /** USING has replaced it, so it needs its table's name. */
  readonly merged?: boolean;
}

export function find(scope: Scope, name: string, table?: string): Entry | undefined {
  return scope.find((entry) => sameName(entry.name, name) && isOffered(entry, table));
}

/** What `*` or `COLUMNS(…)` stands for. Of a lambda's choice nothing is known, so it is taken to choose all. */
export function starColumns(star: Expr & { class: 'STAR' }, scope: Scope): Scope {
  const excluded = [...star.exclude_list.map((column) => ({ column })), ...star.qualified_exclude_list];
  const isChosen = chooser(star.expr);
  return scope
    .filter((entry) => isOffered(entry, star.relation_name) && isChosen(entry.name))
    .filter((entry) => !excluded.some((key) => isNamed(entry, key)))
    .map((entry) => ({
      name: star.rename_list.find(({ key }) => isNamed(entry, key))?.value ?? entry.name,
      value: star.replace_list.find(({ key }) => sameName(key, entry.name))?.value ?? entry.value,
    }));
}

function isOffered(entry: Entry, table: string | undefined): boolean {
  return table ? sameName(entry.table ?? '', table) : !entry.merged;
}

function isNamed(entry: Entry, { table, column }: QualifiedColumn): boolean {
  return sameName(entry.name, column) && (!table || sameName(entry.table ?? '', table));
}

function chooser(choice: Expr | null | undefined): (name: string) => boolean {
  if (choice?.class === 'FUNCTION') {
    const listed = nodesOf(choice).flatMap((node) => (isClass(node, 'CONSTANT') ? [node.literal.text] : []));
    return (name) => listed.some((other) => sameName(name, other));
  }
  try {
    const pattern = new RegExp(choice?.class === 'CONSTANT' ? choice.literal.text : '');
    return (name) => pattern.test(name);
  } catch {
    // DuckDB's patterns are not quite JavaScript's.
    return () => true;
  }
}
