import { FanjoinError } from '../../errors.ts';
import type { Lookalike } from '../../model/table.ts';
import { names } from '../syntax/functions.ts';
import type { Expr, Order } from '../syntax/nodes.ts';
import { type Node, nodesOf, sameName } from '../syntax/tree.ts';
import {
  argumentsOf,
  comparesOrder,
  comparisonsIn,
  containerOf,
  functionOf,
  membersTakenBy,
  passedOnBy,
} from './flow.ts';
import type { Lineage } from './lineage.ts';

/** They order their first argument's values, or its items. */
const ORDERING_FIRST = names(`
  min max median quantile quantile_disc quantile_cont approx_quantile list_sort array_sort list_reverse_sort
  array_reverse_sort list_grade_up list_min list_max list_median`);
const ORDERING_SECOND = /^(arg_?m(in|ax)|m(in|ax)_by)/;
const ORDERING_ALL = names('greatest least');
/** Text that looks like numbers still does after these. */
const TRIMMING = names('trim ltrim rtrim upper lower row');

/** Stops a query that would put text in alphabetical order, where its values are really numbers, times or dates. */
export function refuseTextOrder(lineage: Lineage): void {
  const lookalikesOf = lookalikeFinder(lineage);
  for (const node of [...nodesOf(lineage.tree), ...lineage.implied]) {
    const [lookalike] = orderedBy(node, lineage).flatMap(lookalikesOf);
    if (lookalike) throw new FanjoinError('data', lookalike.refusal);
  }
}

/** Gives what is, or is inside, an expression's value that must not be ordered. A cast says what the user means. */
export function lookalikeFinder(lineage: Lineage): (node: Expr) => readonly Lookalike[] {
  const known = new Map<Expr, readonly Lookalike[]>();
  const find = (node: Expr): readonly Lookalike[] => {
    const origin = lineage.meanings.get(node)?.origin;
    if (origin) return origin.column.lookalikes ?? [];
    const parts = TRIMMING.has(functionOf(node))
      ? argumentsOf(node)
      : [...passedOnBy(node, lineage), ...containerOf(node)];
    return inside([...new Set(parts.flatMap(lookalikesOf))], membersTakenBy(node, lineage));
  };
  const lookalikesOf = (node: Expr): readonly Lookalike[] => {
    const found = known.get(node) ?? find(node);
    known.set(node, found);
    return found;
  };
  return lookalikesOf;
}

function inside(lookalikes: readonly Lookalike[], path: readonly string[]): readonly Lookalike[] {
  if (path.length === 0) return lookalikes;
  return lookalikes
    .filter(({ members }) => path.every((name, depth) => sameName(name, members[depth] ?? '')))
    .map((lookalike) => ({ ...lookalike, members: lookalike.members.slice(path.length) }));
}

function orderedBy(node: Node, lineage: Lineage): readonly Expr[] {
  if ('null_order' in node) return lineage.sortKeys.get(node as Order) ?? [(node as Order).expression];
  const name = functionOf(node);
  const values = name ? argumentsOf(node as Expr) : [];
  if (ORDERING_FIRST.has(name)) return values.slice(0, 1);
  if (ORDERING_SECOND.test(name)) return values.slice(1, 2);
  if (ORDERING_ALL.has(name)) return values;
  return comparisonsIn(node, lineage)
    .filter(comparesOrder)
    .flatMap(({ left, right }) => [left, right]);
}
