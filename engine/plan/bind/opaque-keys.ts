import { FanjoinError } from '../../errors.ts';
import { type Field, ref } from '../algebra/expression.ts';
import type { Named } from '../algebra/relation.ts';
import type { Expr, QueryNode } from '../syntax/nodes.ts';
import { aliasOf } from '../syntax/tables.ts';
import { cast, isClass, isType, nodesOf, rewrite, sameName } from '../syntax/tree.ts';
import type { Binder } from './binder.ts';
import { asTextIfMixed } from './conditions.ts';

interface Table {
  readonly alias: string;
  readonly columns: readonly Named[];
}

/** Compares an inferred number with text as text, as `equate` does, in a query whose names have not been resolved. */
export function withTextKeys(tree: QueryNode, tables: readonly Table[], binder: Binder): QueryNode {
  const lookUp = (name: string, among: readonly Table[]): Field[] =>
    among.flatMap(({ columns }) => columns.filter((column) => sameName(column.name, name)).map(({ field }) => field));
  const meanings = (side: Expr): Field[] => {
    const [name = '', table] = side.class === 'COLUMN_REF' ? side.column_names.toReversed() : [];
    return lookUp(
      name,
      tables.filter(({ alias }) => table === undefined || sameName(alias, table)),
    );
  };
  const becomesText = (own: readonly Field[], other: readonly Field[]): boolean =>
    own.length > 0 &&
    other.length > 0 &&
    own.every((a) => other.every((b) => asTextIfMixed(ref(a), ref(b), binder).type !== a.type));

  return rewrite(tree, (node) => {
    if (isType(node, 'JOIN')) {
      const [left = [], right = []] = [node.left, node.right].map((side) => {
        const aliases = nodesOf(side).flatMap((part) => (isType(part, 'BASE_TABLE') ? [aliasOf(part)] : []));
        return tables.filter(({ alias }) => aliases.includes(alias));
      });
      const natural = node.ref_type === 'NATURAL' ? left.flatMap(({ columns }) => columns.map(({ name }) => name)) : [];
      for (const name of [...node.using_columns, ...natural]) {
        const [a, b] = [lookUp(name, left), lookUp(name, right)];
        if (!becomesText(a, b) && !becomesText(b, a)) continue;
        const advice = `Join with ON, or set types: { ${name}: VARCHAR } for both tables.`;
        throw new FanjoinError('job', `The key ${name} is a number in one table and text in the other. ${advice}`);
      }
    }
    if (!isClass(node, 'COMPARISON') || !/^COMPARE_(EQUAL|NOT_DISTINCT_FROM)$/.test(node.type)) return undefined;
    const [left, right] = [meanings(node.left), meanings(node.right)];
    if (becomesText(left, right)) return { ...node, left: cast(node.left, 'VARCHAR') };
    return becomesText(right, left) ? { ...node, right: cast(node.right, 'VARCHAR') } : undefined;
  });
}
