import { type Condition, sql } from '../algebra/expression.ts';
import { calls, NEVER_FAILS } from '../syntax/functions.ts';
import type { Expr } from '../syntax/nodes.ts';
import { isClass, type Node, nodesOf, sameName } from '../syntax/tree.ts';
import { orUnsupported, Unsupported } from '../unsupported.ts';
import type { Binder } from './binder.ts';

/** The condition, marked if some value could make it fail. `tree` is what it was made from. */
export async function markFallible(condition: Condition, tree: Expr, binder: Binder): Promise<Condition> {
  if (condition.volatile || condition.comparison || !(await canFail(tree, binder))) return condition;
  const attempt = await orUnsupported(() => binder.withType(sql`TRY(${condition})`));
  return { ...condition, fallible: attempt instanceof Unsupported ? 'uncatchable' : 'catchable' };
}

async function canFail(tree: Expr, binder: Binder): Promise<boolean> {
  const isCaught = (node: Node): boolean => node.type === 'OPERATOR_TRY';
  const dependsOnRow = (node: Node): boolean => nodesOf(node).some((part) => isClass(part, 'FIELD') || isRaising(part));
  const onValues = nodesOf(tree, isCaught).filter(dependsOnRow);
  if (onValues.some(failsByItself)) return true;
  for (const node of onValues) if (await convertsText(operandsOf(node), binder)) return true;
  return false;
}

function isRaising(node: Node): boolean {
  return isClass(node, 'FUNCTION') && sameName(node.function_name, 'error');
}

function failsByItself(node: Node): boolean {
  if (isClass(node, 'CAST')) return !node.try_cast;
  return isClass(node, 'FUNCTION') && !calls(node, NEVER_FAILS);
}

function operandsOf(node: Node): readonly Expr[] {
  if (isClass(node, 'COMPARISON')) return [node.left, node.right];
  if (isClass(node, 'BETWEEN')) return [node.input, node.lower, node.upper];
  return isClass(node, 'OPERATOR') && node.children.length > 1 ? node.children : [];
}

/** Text that is compared with anything else is converted. A quoted constant is converted once, whatever the rows. */
async function convertsText(operands: readonly Expr[], binder: Binder): Promise<boolean> {
  const areText = new Set<boolean>();
  for (const operand of operands) {
    if (operand.class !== 'CONSTANT') areText.add((await binder.typed(operand)).type === 'VARCHAR');
    else if (operand.literal.kind !== 'STRING' && operand.literal.kind !== 'NULL_LITERAL') areText.add(false);
  }
  return areText.size > 1;
}
