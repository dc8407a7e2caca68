import { ordinalSql } from '../../duckdb/sql-text.ts';
import { shareKept, USUAL_SHARE } from '../algebra/estimate.ts';
import type { Condition } from '../algebra/expression.ts';
import type { Expr } from '../syntax/nodes.ts';
import type { Binder } from './binder.ts';

/** What is kept by a test for one value or pattern, among an unknown number. */
const ONE_VALUE = 0.1;
const MOST_LISTED = 0.5;
const IS_ONE_VALUE =
  /^(COMPARE_EQUAL|OPERATOR_IS_NULL|~~\*?|contains|starts_with|ends_with|regexp_(matches|full_match))$/;
const IS_ALL_BUT_ONE = /^(COMPARE_NOTEQUAL|COMPARE_DISTINCT_FROM|COMPARE_NOT_IN|OPERATOR_IS_NOT_NULL|!~~\*?)$/;

/** The share of rows that a condition is likely to keep. `tree` is what it was made from. */
export async function selectivityOf(condition: Condition, tree: Expr, binder: Binder): Promise<number> {
  const { comparison, alternatives } = condition;
  if (alternatives) return anyOf(alternatives.map(shareKept));
  if (!comparison) return byForm(tree);
  const { field, operator, values } = comparison;
  if (operator === '=') return field.distinct ? Math.min(1, values.length / field.distinct) : byForm(tree);
  // A bound on a computed value, such as a group's total, mostly picks out the unusual.
  if (!field.range) return field.tableRows === undefined ? ONE_VALUE : USUAL_SHARE;
  const [least, greatest] = field.range;
  const query = `SELECT TRY(${ordinalSql(`${values[0]}::VARCHAR`)}) AS bound`;
  const [{ bound = null } = {}] = await binder.session.all<{ bound: number | null }>(query).catch(() => []);
  if (bound === null || Number.isNaN(bound) || greatest <= least) return 1;
  const below = Math.min(1, Math.max(0, (bound - least) / (greatest - least)));
  return operator.startsWith('<') ? below : 1 - below;
}

function byForm(tree: Expr): number {
  const form = tree.class === 'FUNCTION' ? tree.function_name : tree.type;
  const children = 'children' in tree ? tree.children : [];
  if (IS_ONE_VALUE.test(form)) return ONE_VALUE;
  if (IS_ALL_BUT_ONE.test(form)) return 1 - ONE_VALUE;
  if (form === 'COMPARE_IN') return Math.min(MOST_LISTED, (children.length - 1) * ONE_VALUE);
  if (form === 'CONJUNCTION_OR') return anyOf(children.map(byForm));
  return form === 'OPERATOR_NOT' && children[0] ? 1 - byForm(children[0]) : USUAL_SHARE;
}

function anyOf(shares: readonly number[]): number {
  return 1 - shares.reduce((none, share) => none * (1 - share), 1);
}
