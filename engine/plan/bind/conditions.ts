import { type Condition, equal, isNested, type Operator, sql, type Typed, textOf } from '../algebra/expression.ts';
import { usesChance } from '../syntax/functions.ts';
import type { Expr } from '../syntax/nodes.ts';
import { comparison, conjunction, fingerprint, isClass, nodesOf } from '../syntax/tree.ts';
import { orUnsupported, Unsupported } from '../unsupported.ts';
import type { Binder } from './binder.ts';
import { markFallible } from './fallible.ts';
import { selectivityOf } from './selectivity.ts';

/** Each with the operator that says the same when the sides are swapped. */
export const OPERATORS: Record<string, readonly [Operator, Operator]> = {
  COMPARE_EQUAL: ['=', '='],
  COMPARE_LESSTHAN: ['<', '>'],
  COMPARE_LESSTHANOREQUALTO: ['<=', '>='],
  COMPARE_GREATERTHAN: ['>', '<'],
  COMPARE_GREATERTHANOREQUALTO: ['>=', '<='],
};

/** A longer IN list is not worth comparing with each row group. */
const MAX_LISTED = 100;

/** The parts that must all hold. `(a AND b) OR (a AND c)` gives `a` and `b OR c`, since `a` may be a join's key. */
export function conjuncts(tree: Expr): Expr[] {
  if (tree.class === 'BETWEEN' && tree.input.class === 'FIELD') {
    const { input, lower, upper } = tree;
    return [
      comparison('COMPARE_GREATERTHANOREQUALTO', input, lower),
      comparison('COMPARE_LESSTHANOREQUALTO', input, upper),
    ];
  }
  if (tree.class !== 'CONJUNCTION') return [tree];
  if (tree.type === 'CONJUNCTION_AND') return tree.children.flatMap(conjuncts);
  const branches = tree.children.map((child) => new Map(conjuncts(child).map((part) => [fingerprint(part), part])));
  const common = new Map([...(branches[0] ?? [])].filter(([key]) => branches.every((branch) => branch.has(key))));
  if (common.size === 0 || usesChance(tree)) return [tree];
  const rests = branches.map((branch) => [...branch].flatMap(([key, part]) => (common.has(key) ? [] : [part])));
  if (rests.some((rest) => rest.length === 0)) return [...common.values()];
  const alternatives = rests.map((rest) => conjunction('CONJUNCTION_AND', rest));
  return [...common.values(), conjunction('CONJUNCTION_OR', alternatives)];
}

export async function toCondition(tree: Expr, binder: Binder): Promise<Condition> {
  const condition = { ...(await withForm(tree, binder)), alternatives: await alternativesOf(tree, binder) };
  return markFallible({ ...condition, share: await selectivityOf(condition, tree, binder) }, tree, binder);
}

/** The branches of an OR, if it is on several fields: each table may then have a condition of its own in all of them. */
async function alternativesOf(tree: Expr, binder: Binder): Promise<Condition['alternatives']> {
  if (tree.class !== 'CONJUNCTION' || tree.type !== 'CONJUNCTION_OR') return undefined;
  const branches = tree.children.map(conjuncts);
  const fields = new Set(nodesOf(tree).flatMap((node) => (isClass(node, 'FIELD') ? node.id : [])));
  if (fields.size < 2 || branches.some((parts) => parts.length < 2) || branches.flat().length > MAX_LISTED)
    return undefined;
  const alternatives: Condition[][] = [];
  for (const parts of branches) alternatives.push(await toConditions(parts, binder));
  return alternatives;
}

async function withForm(tree: Expr, binder: Binder): Promise<Condition> {
  const nullsMatch = tree.type === 'COMPARE_NOT_DISTINCT_FROM';
  const isEquality = tree.class === 'COMPARISON' && (nullsMatch || tree.type === 'COMPARE_EQUAL');
  if (isEquality && !isConstant(tree.left) && !isConstant(tree.right)) {
    return equate(await binder.typed(tree.left), await binder.typed(tree.right), nullsMatch, binder);
  }
  return { ...(await binder.expression(tree)), comparison: await withConstants(tree, binder) };
}

export async function toConditions(trees: readonly Expr[], binder: Binder): Promise<Condition[]> {
  const conditions: Condition[] = [];
  for (const tree of trees) conditions.push(await toCondition(tree, binder));
  return conditions;
}

export async function equate(left: Typed, right: Typed, nullsMatch: boolean, binder: Binder): Promise<Condition> {
  const type = left.volatile || right.volatile ? undefined : await comparisonType(left, right, binder);
  const condition = equal({ left, right, nullsMatch, type: type ?? '' });
  return type ? condition : { ...condition, equality: undefined };
}

/** A type in which values that compare equal are the same, and so hash alike. */
async function comparisonType(left: Typed, right: Typed, binder: Binder): Promise<string | undefined> {
  if (left.type === right.type) return left.type === 'VARIANT' ? undefined : left.type;
  if (isNested(left.type) || isNested(right.type)) return undefined;
  const common = await orUnsupported(() => binder.withType(sql`coalesce(${left}, ${right})`));
  if (!(common instanceof Unsupported)) return common.type;
  return left.type === 'VARCHAR' ? right.type : right.type === 'VARCHAR' ? left.type : undefined;
}

async function withConstants(tree: Expr, binder: Binder): Promise<Condition['comparison']> {
  const operators = OPERATORS[tree.type === 'COMPARE_IN' ? 'COMPARE_EQUAL' : tree.type];
  const operands = tree.class === 'COMPARISON' ? [tree.left, tree.right] : 'children' in tree ? tree.children : [];
  const isSwapped = tree.class === 'COMPARISON' && tree.right.class === 'FIELD';
  const [subject, ...constants] = isSwapped ? operands.toReversed() : operands;
  const field = subject && binder.fieldAt(subject);
  if (!operators || !field || !constants.every(isConstant) || constants.length > MAX_LISTED) return undefined;
  const values: string[] = [];
  for (const value of constants) {
    // Against anything but text, text is converted, and its own order says nothing.
    const isText = value.class === 'CONSTANT' && value.literal.kind === 'STRING';
    if (field.type === 'VARCHAR' && !isText && (await binder.typed(value)).type !== 'VARCHAR') return undefined;
    values.push(textOf(await binder.expression(value)));
  }
  return { field, operator: operators[isSwapped ? 1 : 0], values };
}

export function isConstant(tree: Expr): boolean {
  return !usesChance(tree) && !nodesOf(tree).some((node) => isClass(node, 'FIELD') || isClass(node, 'SUBQUERY'));
}
