import { type Condition, type Field, fieldsOf, isNested, ref, renamed, sql, usesOnly } from '../algebra/expression.ts';
import { aggregate, type Bound, type Join, join, type Rel } from '../algebra/relation.ts';
import type { Expr } from '../syntax/nodes.ts';
import { comparison, isClass } from '../syntax/tree.ts';
import { Unsupported } from '../unsupported.ts';
import { fieldNode } from './binder.ts';
import { Block } from './block.ts';
import { toCondition } from './conditions.ts';
import { Correlation } from './correlation.ts';
import { bindQuery, share } from './query.ts';
import type { Selected } from './select.ts';

// Every subquery in an expression becomes a join with the block that it stands in.

type Subquery = Expr & { class: 'SUBQUERY' };

const TOO_MANY_ROWS =
  'More than one row returned by a subquery used as an expression - scalar subqueries can only return a single row.';

/** Applies a whole condition of the form EXISTS, NOT EXISTS or IN, as a semi or anti join. False for any other. */
export async function filterBySubquery(tree: Expr, block: Block): Promise<boolean> {
  const isNegated = tree.class === 'OPERATOR' && tree.type === 'OPERATOR_NOT';
  const node = isNegated ? tree.children[0] : tree;
  if (!node || !isClass(node, 'SUBQUERY')) return false;
  if (node.subquery_type !== 'EXISTS' && (isNegated || node.subquery_type !== 'ANY')) return false;
  const operands = await operandsOf(node, block);
  const inner = await bindRows(node, block);
  const matches = await matching(node, operands, inner, block);
  attach(block, isNegated ? 'anti' : 'semi', inner.rel, [...(inner.correlations ?? []), ...matches]);
  return true;
}

/** Joins the subquery to the block, and gives its value. */
export async function joinSubquery(node: Subquery, block: Block): Promise<Expr> {
  if (node.subquery_type === 'SCALAR') return joinScalar(await bindInner(node, block), block);
  if (node.subquery_type === 'ANY') return fieldNode(await joinAny(node, block));
  const inner = await bindRows(node, block);
  return fieldNode(mark(block, inner.rel, inner.correlations ?? []));
}

function bindInner(node: Subquery, { context, scope }: Block): Promise<Selected> {
  return bindQuery(node.subquery.node, { ...context, enclosing: [scope, ...context.enclosing] }, true);
}

async function bindRows(node: Subquery, block: Block): Promise<Selected> {
  const inner = await bindInner(node, block);
  if (inner.afterJoin) throw new Unsupported('EXISTS or IN over a correlated aggregate');
  return inner;
}

/** What IN compares: one value, or those of a row. */
async function operandsOf(node: Subquery, block: Block): Promise<Expr[]> {
  if (node.subquery_type !== 'ANY') return [];
  const child = await block.withoutSubqueries(node.child);
  const isRow = child.class === 'FUNCTION' && child.function_name === 'row' && node.comparison_type === 'COMPARE_EQUAL';
  if ((await block.binder.expression(child)).volatile) throw new Unsupported('IN with a value left to chance');
  return isRow ? child.arguments.map(({ expression }) => expression) : [child];
}

async function matching(node: Subquery, operands: readonly Expr[], inner: Bound, block: Block): Promise<Condition[]> {
  const conditions: Condition[] = [];
  for (const [index, operand] of operands.entries()) {
    const field = inner.columns[index]?.field;
    if (!field || inner.columns.length !== operands.length || isNested(field.type)) {
      throw new Unsupported('IN over lists or structs');
    }
    conditions.push(await toCondition(comparison(node.comparison_type, operand, fieldNode(field)), block.binder));
  }
  return conditions;
}

function attach(block: Block, type: Join['type'], right: Rel, conditions: readonly Condition[], flag?: Field): void {
  const joined = join(type, block.rel, right, conditions, flag);
  const isAvailable = (condition: Condition): boolean => usesOnly(condition, [...block.rel.fields, ...right.fields]);
  if (!conditions.every(isAvailable)) throw new Unsupported('a subquery that uses a column which is not grouped');
  block.rel = joined;
}

function mark(block: Block, right: Rel, conditions: readonly Condition[]): Field {
  const flag = block.binder.field('exists', 'BOOLEAN');
  attach(block, 'mark', right, conditions, flag);
  return flag;
}

/** `x IN (…)` is true if a row matches, else NULL if a NULL on either side leaves one unknown, else false. */
async function joinAny(node: Subquery, block: Block): Promise<Field> {
  const { binder } = block;
  const [operand, another] = await operandsOf(node, block);
  const inner = await bindRows(node, block);
  if (!operand || another || inner.columns.length > 1) throw new Unsupported('NOT IN over several columns');
  const correlations = inner.correlations ?? [];
  const needed = fieldsOf(...correlations).filter((field) => inner.rel.fields.includes(field));
  const columns = [...inner.columns, ...needed.map((field) => ({ name: field.name, field }))];
  const use = share({ rel: inner.rel, columns }, 'subquery', binder);
  const correlate = ({ columns: [, ...copies] }: Bound): Condition[] => {
    const copyOf = (field: Field): Field => copies[needed.indexOf(field)]?.field ?? field;
    return correlations.map((condition) => renamed(condition, copyOf));
  };

  const [forMatch, forNulls] = [use(), use()];
  const matches = await matching(node, [operand], { ...forMatch, columns: forMatch.columns.slice(0, 1) }, block);
  const found = mark(block, forMatch.rel, [...correlate(forMatch), ...matches]);
  const nulls = new Block(forNulls.rel, [], block.context);
  const isNull = nulls.add('is null', sql`(${forNulls.rel.fields.slice(0, 1)} IS NULL)`, 'BOOLEAN');
  const value = await binder.expression(operand);
  const unsure = mark(block, nulls.rel, [...correlate(forNulls), sql`(${isNull} OR ${value} IS NULL)`]);
  return block.add('in', sql`(CASE WHEN ${found} THEN true WHEN ${unsure} THEN NULL ELSE false END)`, 'BOOLEAN');
}

async function joinScalar(inner: Selected, block: Block): Promise<Expr> {
  const { binder } = block;
  const value = inner.columns[0]?.field;
  if (inner.afterJoin) {
    attach(block, 'left', inner.rel, inner.correlations ?? []);
    // A field of its own, or a constant would take its type from where it is used.
    const typed = await binder.typed(inner.afterJoin);
    return fieldNode(block.add('subquery', typed, typed.type));
  }
  if (!value || inner.columns.length > 1) throw new Unsupported('a subquery of several columns');
  const rows = new Block(inner.rel, [], block.context);
  const correlation = new Correlation(inner.correlations ?? [], rows);
  const keys = correlation.keys();
  const one = binder.field(value.name, value.type, value);
  const count = binder.field('rows', 'BIGINT');
  const calls = [
    { field: one, expression: sql`any_value(${value})`, name: 'any_value', args: [ref(value)] },
    { field: count, expression: sql`count(*)`, name: 'count_star', args: [] },
  ];
  attach(block, 'left', aggregate(rows.rel, keys, calls), correlation.conditions);
  const checked = sql`(CASE WHEN ${count} > 1 THEN error('${TOO_MANY_ROWS}') ELSE ${one} END)`;
  return fieldNode(block.add(value.name, checked, value.type));
}
