import { known } from '../../errors.ts';
import { sum } from '../../units.ts';
import { shareKept } from './estimate.ts';
import { allOf, asField, type Condition, type Field, fieldsOf, renamed, sql, textOf, usesOnly } from './expression.ts';
import { childrenOf, type Filter, filter, type Join, join, keysBetween, nodesBelow, type Rel } from './relation.ts';

/** `rel` filtered by `conditions`, with every filter as near the tables as it can be. Inner joins are left for `orderJoins`. */
export function pushDown(rel: Rel, conditions: readonly Condition[] = []): Rel {
  const through = (node: Extract<Rel, { input: Rel }>, fields: readonly Field[] | undefined): Rel => {
    const [below, above] = partition(conditions, (condition) => !!fields && usesOnly(condition, fields));
    return filter({ ...node, input: pushDown(node.input, below) }, above);
  };
  switch (rel.kind) {
    case 'filter': {
      const { input } = rel;
      const [fixed, movable] = partition(rel.conditions, (condition) => isFixed(condition, input));
      if (input.kind === 'table') return filter(input, [...movable, ...conditions, ...fixed]);
      const rows = pushDown(input, [...movable, ...conditions, ...fixed.flatMap(lenient)]);
      return filter(rows, fixed.map(countedOnce));
    }
    case 'extend':
      return through(rel, rel.input.fields);
    case 'aggregate':
      return through(rel, rel.sets || rel.keys.length === 0 ? undefined : rel.keys);
    case 'window':
      return through(
        rel,
        rel.partition.flatMap((key) => asField(key) ?? []),
      );
    case 'sort':
      return through(rel, rel.limit === undefined && rel.offset === 0 ? rel.fields : undefined);
    case 'join':
      if (rel.tally) return filter(pushIntoJoin(rel, []), conditions);
      return pushIntoJoin(withoutNeedlessPadding(rel, conditions), conditions);
    case 'union': {
      const branches = rel.branches.map((branch) => {
        const rename = (field: Field): Field => branch.fields[rel.fields.indexOf(field)] ?? field;
        const own = conditions.map((condition) => renamed(condition, rename));
        return { ...branch, rel: pushDown(branch.rel, own) };
      });
      return { ...rel, branches };
    }
    case 'opaque':
      return filter(
        { ...rel, inputs: rel.inputs.map((input) => ({ ...input, rel: pushDown(input.rel) })) },
        conditions,
      );
    default:
      return filter(rel, conditions);
  }
}

/** A condition stays where it was written if it uses chance, or may fail and is not the key of a join below it. */
function isFixed(condition: Condition, input: Rel): boolean {
  if (!condition.fallible) return condition.volatile;
  const joins = [...nodesBelow(input)].filter(isReorderable);
  return !joins.some(({ left, right }) => keysBetween(left.fields, right.fields, [condition]).length > 0);
}

/** What can go down in a fallible condition's place. It drops the same rows, and keeps those on which that fails. */
export function lenient(condition: Condition): Condition[] {
  const { fallible, share } = condition;
  return fallible === 'catchable' ? [{ ...sql`(TRY(${condition} IS TRUE) IS NOT FALSE)`, share }] : [];
}

/** An outer join whose NULL-padded rows a filter would drop is not outer on that side. */
function withoutNeedlessPadding(rel: Join, conditions: readonly Condition[]): Join {
  if (rel.asof || rel.conditions.some((condition) => condition.volatile)) return rel;
  const notNull = conditions.flatMap(({ comparison, equality }) => {
    const sides = equality && !equality.nullsMatch ? [equality.left, equality.right] : [];
    return [comparison?.field, ...sides.map(asField)];
  });
  const [left, right] = [rel.left, rel.right].map((side) => side.fields.some((field) => notNull.includes(field)));
  if (rel.type === 'left' && right) return { ...rel, type: 'inner' };
  if (rel.type !== 'full') return rel;
  if (left) return { ...rel, type: right ? 'inner' : 'left' };
  return right ? join('left', rel.right, rel.left, rel.conditions) : rel;
}

function pushIntoJoin(rel: Join, conditions: readonly Condition[]): Rel {
  if (isReorderable(rel)) {
    const { leaves, own } = flatten(rel, conditions);
    let rest = [...own, ...conditions];
    rest.push(...implied(rest, rest));
    const relations = leaves.map((leaf) => {
      const [below, above] = partition(rest, (condition) => usesOnly(condition, leaf.fields));
      rest = above;
      return pushDown(leaf, [...below, ...above.flatMap((condition) => necessaryFor(condition, leaf.fields))]);
    });
    const last = known(relations.pop());
    const product = relations.reduce((left, right) => join('inner', left, right, []));
    return join('inner', product, last, rest.map(countedOnce));
  }
  if (rel.type === 'full') return filter({ ...rel, left: pushDown(rel.left), right: pushDown(rel.right) }, conditions);
  const [toLeft, above] = partition(conditions, (condition) => usesOnly(condition, rel.left.fields));
  const isOfRight = (condition: Condition): boolean => !condition.volatile && usesOnly(condition, rel.right.fields);
  const [toRight, on] = partition(rel.conditions, (condition) => !rel.asof && isOfRight(condition));
  const right = pushDown(filter(rel.right, toRight), implied(toLeft, on).filter(isOfRight));
  return filter({ ...rel, left: pushDown(rel.left, toLeft), right, conditions: on }, above);
}

/** `(a AND b) OR (c AND d)` needs `a OR c`, which one table can test by itself. */
function necessaryFor({ alternatives, fallible, volatile }: Condition, fields: readonly Field[]): Condition[] {
  const own = alternatives?.map((parts) => parts.filter((part) => usesOnly(part, fields)));
  if (!own || fallible || volatile || own.some((parts) => parts.length === 0)) return [];
  const either = own.map((parts) => sql`(${allOf(parts)})`).reduce((all, branch) => sql`${all} OR ${branch}`);
  return [{ ...sql`(${either})`, share: Math.min(1, sum(own, shareKept)) }];
}

/** What has gone down in a condition's place has already dropped all or most of its rows. */
function countedOnce(condition: Condition): Condition {
  if (condition.fallible === 'catchable' && !condition.equality) return { ...condition, share: 1 };
  return condition.alternatives ? { ...condition, share: 1 / condition.alternatives.length } : condition;
}

export function isReorderable(rel: Rel): rel is Join & { type: 'inner' } {
  return rel.kind === 'join' && rel.type === 'inner' && !rel.asof;
}

/** The relations that a tree of inner joins joins, and all its conditions. */
function flatten(rel: Rel, above: readonly Condition[]): { leaves: Rel[]; own: Condition[] } {
  const isMovable = rel.kind === 'filter' && !rel.conditions.some((condition) => isFixed(condition, rel.input));
  if (!(isMovable || isReorderable(rel)) || guards(rel, above)) return { leaves: [rel], own: [] };
  const parts = childrenOf(rel).map((child) => flatten(child, [...above, ...rel.conditions]));
  return {
    leaves: parts.flatMap((part) => part.leaves),
    own: [...parts.flatMap((part) => part.own), ...rel.conditions],
  };
}

/** It drops rows before a later join computes a key that may fail on them. */
export function guards({ conditions, fields }: Filter | Join, above: readonly Condition[]): boolean {
  const isLaterKey = (condition: Condition): boolean =>
    !usesOnly(condition, fields) && fieldsOf(condition).some((field) => fields.includes(field));
  return conditions.length > 0 && above.some((condition) => condition.fallible && isLaterKey(condition));
}

/** `a = b AND a > 5` implies `b > 5`, by which the other table can skip data too. */
export function implied(conditions: readonly Condition[], equalities: readonly Condition[]): Condition[] {
  const stated = new Set(conditions.map((condition) => textOf(condition)));
  return equalities.flatMap(({ equality }) => {
    const [a, b] = equality ? [asField(equality.left), asField(equality.right)] : [];
    if (!a || !b || a.type !== b.type) return [];
    return conditions
      .filter(({ comparison }) => comparison?.field === a || comparison?.field === b)
      .map((condition) => renamed(condition, (field) => (field === a ? b : a)))
      .filter((condition) => !stated.has(textOf(condition)) && stated.add(textOf(condition)));
  });
}

function partition<T>(items: readonly T[], test: (item: T) => boolean): [T[], T[]] {
  return [items.filter(test), items.filter((item) => !test(item))];
}
