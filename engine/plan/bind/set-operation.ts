import { emptyRelation } from '../../duckdb/sql-text.ts';
import { sum } from '../../units.ts';
import { castTo, equal, type Field, ref, sql } from '../algebra/expression.ts';
import { aggregate, type Bound, join, type Named, type Rel } from '../algebra/relation.ts';
import type { SetOperationNode } from '../syntax/nodes.ts';
import { sameName } from '../syntax/tree.ts';
import { Unsupported } from '../unsupported.ts';
import { type Context, fieldNode } from './binder.ts';
import { Block } from './block.ts';
import { Correlation } from './correlation.ts';
import { applyModifiers, modifierTargets, numberRows } from './modifiers.ts';
import { bindQuery } from './query.ts';

interface Branch {
  readonly rel: Rel;
  readonly fields: readonly Field[];
}

export async function bindSetOperation(node: SetOperationNode, context: Context): Promise<Bound> {
  const { binder } = context;
  const children: Bound[] = [];
  for (const child of node.children) children.push(await bindQuery(child, context));
  const byName = node.setop_type === 'UNION_BY_NAME';
  const empties = children.map(({ columns }) =>
    emptyRelation(columns.map(({ name, field }) => ({ name, type: field.type }))),
  );
  const result = await binder.describe(empties.join(byName ? ' UNION ALL BY NAME ' : ' UNION ALL '));

  const branches = children.map(({ rel, columns }): Branch => {
    const block = new Block(rel, [], context);
    const fields = result.map(({ name, type }, index) => {
      const column = byName ? columns.find((own) => sameName(own.name, name)) : columns[index];
      return block.add(name, column ? castTo(ref(column.field), type) : sql`CAST(NULL AS ${type})`, type);
    });
    return { rel: block.rel, fields };
  });
  const united = (parts: readonly Branch[]): Branch => {
    const fields = result.map(({ name, type }, index) => {
      const origins = parts.flatMap((part) => part.fields[index] ?? []);
      const distinct = sum(origins, (origin) => origin.distinct ?? Number.NaN) || undefined;
      return binder.field(name, type, { width: Math.max(...origins.map(({ width }) => width)), distinct });
    });
    return { rel: { kind: 'union', branches: parts, fields }, fields };
  };
  const isUnion = byName || node.setop_type === 'UNION';
  const { rel, fields } = isUnion ? united(branches) : branches.reduce((a, b) => compare(node, a, b, context));

  const block = new Block(node.setop_all ? rel : aggregate(rel, [...new Set(fields)]), [], context);
  const columns: Named[] = fields.map((field, index) => ({ name: result[index]?.name ?? '', field }));
  const items = columns.map(({ name, field }) => ({ name, tree: fieldNode(field) }));
  const targets = modifierTargets(node.modifiers, items, [], () => {
    throw new Unsupported('the ORDER BY of a set operation');
  });
  applyModifiers(block, targets, fields, new Correlation([], block));
  return { rel: block.rel, columns };
}

/** INTERSECT or EXCEPT. With ALL, the nth copy of a row matches only the other side's nth. */
function compare(node: SetOperationNode, left: Branch, right: Branch, context: Context): Branch {
  const numbered = ({ rel, fields }: Branch): Branch => {
    const block = new Block(rel, [], context);
    const copy = node.setop_all ? [numberRows(block, [...new Set(fields)], [], false)] : [];
    return { rel: block.rel, fields: [...fields, ...copy] };
  };
  const [a, b] = [numbered(left), numbered(right)];
  const conditions = a.fields.map((field, index) =>
    equal({ left: ref(field), right: ref(b.fields[index] ?? field), type: field.type, nullsMatch: true }),
  );
  return {
    rel: join(node.setop_type === 'INTERSECT' ? 'semi' : 'anti', a.rel, b.rel, conditions),
    fields: left.fields,
  };
}
