import { MB } from '../../units.ts';
import { estimate, weightOf } from './estimate.ts';
import { asField, type Condition, equal, type Field, fieldsOf, ref, unique, usesOnly } from './expression.ts';
import { guards, isReorderable } from './pushdown.ts';
import { filter, type Join, join, keysBetween, type Rel, withChildren } from './relation.ts';

/** If both sides are larger than this, both have to move. */
const COPIED_BYTES = 256 * MB;

/** Inner joins, and the semi and anti joins among them, which may run in any order. */
interface Graph {
  readonly leaves: readonly Rel[];
  readonly conditions: readonly Condition[];
  readonly tests: readonly Join[];
}

/**
 * Orders each group of joins as a tree. It always makes the cheapest join that is left, so small tables reduce each
 * other before they meet a large one. Columns must have been pruned, since the cost is in bytes.
 */
export function orderJoins(rel: Rel): Rel {
  if (rel.kind !== 'join' || !isMovable(rel)) return withChildren(rel, orderJoins);
  const graph = graphOf(rel, []);
  let trees = graph.leaves.map(orderJoins);
  let tests = graph.tests.map((test) => ({ ...test, right: orderJoins(test.right) }));
  let unused = graph.conditions.filter((condition) => !equatedBy(condition));
  const classes = equivalenceClasses(graph.conditions);
  trees = trees.map((leaf) => withOwnEqualities(leaf, classes));

  while (trees.length > 1 || tests.length > 0) {
    const pending = [...unused, ...tests.flatMap((test) => test.conditions)];
    const wanted = new Set([
      ...rel.fields,
      ...fieldsOf(...pending),
      ...classes.flatMap((fields) => fields.slice(0, 1)),
    ]);
    const joins = trees.flatMap((a, index) => trees.slice(index + 1).map((b) => innerJoin(a, b, unused, classes)));
    const tested = tests.flatMap(({ type, right, conditions }) =>
      trees
        .filter((tree) => conditions.every((condition) => usesOnly(condition, [...tree.fields, ...right.fields])))
        .map((tree) => join(type, tree, right, conditions)),
    );
    const next = least([...joins, ...tested], (candidate) => cost(candidate, wanted));
    trees = trees.flatMap((tree) => (tree === next.left ? next : tree === next.right ? [] : tree));
    tests = tests.filter((test) => test.right !== next.right);
    unused = unused.filter((condition) => !next.conditions.includes(condition));
  }
  return trees[0] ?? rel;
}

function isMovable(rel: Join): boolean {
  const { type, left, right, conditions } = rel;
  const hasKeys = keysBetween(left.fields, right.fields, conditions).length > 0;
  const isPlain = !conditions.some(({ volatile, fallible }) => volatile || fallible);
  return isReorderable(rel) || ((type === 'semi' || type === 'anti') && hasKeys && isPlain);
}

function graphOf(rel: Rel, above: readonly Condition[]): Graph {
  if (rel.kind !== 'join' || !isMovable(rel) || guards(rel, above)) return { leaves: [rel], conditions: [], tests: [] };
  const left = graphOf(rel.left, [...above, ...rel.conditions]);
  if (rel.type !== 'inner') return { ...left, tests: [...left.tests, rel] };
  const right = graphOf(rel.right, [...above, ...rel.conditions]);
  return {
    leaves: [...left.leaves, ...right.leaves],
    conditions: [...left.conditions, ...right.conditions, ...rel.conditions],
    tests: [...left.tests, ...right.tests],
  };
}

/** The two fields of one type that a condition equates. */
function equatedBy({ equality }: Condition): [Field, Field] | undefined {
  const [a, b] = equality && !equality.nullsMatch ? [asField(equality.left), asField(equality.right)] : [];
  return a && b && a !== b && a.type === b.type ? [a, b] : undefined;
}

/** The field, and those that the conditions equate it with. */
export function equalTo(field: Field, conditions: readonly Condition[]): Field[] {
  return unique([field, ...(equivalenceClasses(conditions).find((fields) => fields.includes(field)) ?? [])]);
}

/** Fields that are all equal, however indirectly, so that any two can be a join's key. Those with fewest rows are first. */
function equivalenceClasses(conditions: readonly Condition[]): Field[][] {
  let classes: Field[][] = [];
  for (const pair of conditions.flatMap((condition) => [equatedBy(condition) ?? []])) {
    const touched = classes.filter((fields) => pair.some((field) => fields.includes(field)));
    const merged = unique([...touched.flat(), ...pair]);
    classes = [...classes.filter((fields) => !touched.includes(fields)), merged];
  }
  return classes.map((fields) => fields.toSorted((a, b) => roughly(a.tableRows ?? 1) - roughly(b.tableRows ?? 1)));
}

function equating(a: Field, b: Field): Condition {
  return equal({ left: ref(a), right: ref(b), type: a.type, nullsMatch: false });
}

/** A join compares one field of a class on each side, so a leaf that has several must compare those itself. */
function withOwnEqualities(leaf: Rel, classes: readonly Field[][]): Rel {
  const conditions = classes.flatMap((fields) => {
    const [first, ...others] = fields.filter((field) => leaf.fields.includes(field));
    return first ? others.map((other) => equating(first, other)) : [];
  });
  return filter(leaf, conditions);
}

/** The larger is on the left, where it stays while the other is copied to it. */
function innerJoin(a: Rel, b: Rel, unused: readonly Condition[], classes: readonly Field[][]): Join {
  const [left, right] = roughly(estimate(b).most) > roughly(estimate(a).most) ? [b, a] : [a, b];
  const keys = classes.flatMap((fields) => {
    const [own, other] = [left, right].map((side) => fields.find((field) => side.fields.includes(field)));
    return own && other ? equating(own, other) : [];
  });
  const fields = [...left.fields, ...right.fields];
  return join('inner', left, right, [...keys, ...unused.filter((condition) => usesOnly(condition, fields))]);
}

/** What it moves and what it leaves. A join with no key comes last, and a cross product only if it must. */
function cost(candidate: Join, wanted: ReadonlySet<Field>): number {
  const { left, right, conditions } = candidate;
  const hasKeys = keysBetween(left.fields, right.fields, conditions).length > 0;
  const rank = hasKeys ? 0 : conditions.length > 0 ? 1 : 2;
  const weigh = (rel: Rel): number => {
    const fields = rel.fields.filter((field) => wanted.has(field));
    return weightOf(estimate(rel).likely, fields);
  };
  const [a, b] = [weigh(left), weigh(right)];
  const moved = Math.min(a, b) > COPIED_BYTES ? a + b : Math.min(a, b);
  return rank * 10_000 + roughly((moved + weigh(candidate)) ** 2);
}

/** In powers of two, so that a table which grows a little keeps its place, and its tasks their ids. */
function roughly(amount: number): number {
  return Math.round(Math.log2(Math.min(Math.max(amount, 1), 1e100)));
}

function least<T>(items: readonly T[], measure: (item: T) => number): T {
  const measures = items.map(measure);
  return items[measures.indexOf(Math.min(...measures))] as T;
}
