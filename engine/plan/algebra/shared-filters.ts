import { sum } from '../../units.ts';
import { shareKept } from './estimate.ts';
import { allOf, type Condition, type Field, fieldsOf, renamed, sql, textOf, unique } from './expression.ts';
import { pushDown } from './pushdown.ts';
import { type Common, childrenOf, filter, nodesBelow, type Rel } from './relation.ts';

/**
 * Drops the rows of each shared relation that none of its uses wants. If one use has `year = 2001` and the other
 * `year = 2002`, it is computed for those two years only. Filters must have been pushed down to the uses.
 */
export function narrowShared(root: Rel): Rel {
  const commons = unique([...nodesBelow(root)].flatMap((node) => (node.kind === 'shared' ? [node.common] : [])));
  // Last first, since its conditions may reach a relation that it uses itself.
  for (const common of commons.toReversed()) {
    const uses = conditionsOfUses(root, common);
    const conditions = common.rel.fields.flatMap((field) => neededByAll(field, uses) ?? []);
    if (conditions.length > 0) common.rel = pushDown(filter(common.rel, conditions));
  }
  return root;
}

/** For each use, its conditions on the relation's own fields. */
function conditionsOfUses(root: Rel, common: Common): Condition[][] {
  const placed = [...nodesBelow(root)].flatMap((parent) => childrenOf(parent).map((child) => ({ parent, child })));
  return [{ parent: root, child: root }, ...placed].flatMap(({ parent, child }) => {
    if (child.kind !== 'shared' || child.common !== common) return [];
    const movable = parent.kind === 'filter' ? parent.conditions.filter((one) => !one.volatile && !one.fallible) : [];
    const original = (field: Field): Field => child.originals[child.fields.indexOf(field)] ?? field;
    return [movable.map((condition) => renamed(condition, original))];
  });
}

/** What a row's value must meet for any use to want it. Undefined if one takes every value. */
function neededByAll(field: Field, uses: readonly Condition[][]): Condition | undefined {
  const isOnIt = (condition: Condition): boolean =>
    fieldsOf(condition).length === 1 && fieldsOf(condition)[0] === field;
  const own = uses.map((conditions) => conditions.filter(isOnIt));
  if (own.some((conditions) => conditions.length === 0)) return undefined;
  const branches = [...new Map(own.map((conditions) => [textOf(allOf(conditions)), conditions])).values()];
  const either = branches.map((parts) => sql`(${allOf(parts)})`).reduce((all, branch) => sql`${all} OR ${branch}`);
  const lists = branches.map(
    (parts) => parts.find(({ comparison }) => comparison?.operator === '=')?.comparison?.values,
  );
  const values = lists.every((list) => list !== undefined) ? unique(lists.flat()) : undefined;
  const share = Math.min(1, sum(branches, shareKept));
  return { ...sql`(${either})`, share, comparison: values && { field, operator: '=', values } };
}
