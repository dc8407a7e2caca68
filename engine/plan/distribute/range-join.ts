import { asField, type Field } from '../algebra/expression.ts';
import { nodesBelow } from '../algebra/relation.ts';
import { talliesIn } from '../counted-joins.ts';
import type { Fragment } from './fragment.ts';
import type { JoinSite } from './join-site.ts';
import { joinFragments } from './join-sql.ts';
import { areComparable, inRanges, keptTogether, sortedFields, withoutNulls, withoutOrder } from './ranges.ts';
import type { Operand, Side } from './side.ts';

type Key = Record<Side['which'], Field> & { readonly nullsMatch: boolean };

/**
 * A key by which the lighter side is sorted, and the other's table too. A side with few rows is better broadcast, since
 * its keys then skip most of the other.
 */
export function sortedKey({ keys, stages }: JoinSite, lighter: Side, other: Operand): Key | undefined {
  if (lighter.rows.likely <= stages.limits.fewKeyRows) return undefined;
  const sorted = [...nodesBelow(other.rel)].flatMap((node) =>
    node.kind === 'table' ? sortedFields(node, stages) : [],
  );
  return keys
    .flatMap((key) => {
      const [left, right] = [asField(key.left), asField(key.right)];
      return left && right && areComparable(left, right) ? { left, right, nullsMatch: key.nullsMatch } : [];
    })
    .find((key) => sorted.includes(key[other.which]) && inRanges(lighter.fragment, key[lighter.which]));
}

/** The join within each range of the key. Undefined if a side's rows have had to move since they were read. */
export function joinInRanges(
  { rel }: JoinSite,
  key: Key,
  sides: Record<Side['which'], Fragment>,
): Fragment | undefined {
  const ranged = (which: Side['which']): Fragment | undefined => {
    const rows = inRanges(sides[which], key[which]);
    const keepsUnmatched = which === 'left' ? rel.type !== 'inner' && rel.type !== 'semi' : rel.type === 'full';
    return rows && !keepsUnmatched && !key.nullsMatch && talliesIn(rel[which]).length === 0 ? withoutNulls(rows) : rows;
  };
  const [left, right] = [ranged('left'), ranged('right')];
  if (!left || !right) return undefined;
  // To divide one side is to compute the other twice.
  const own = rel.type !== 'full' && right.repeatable ? left : keptTogether(left);
  const other = rel.type === 'inner' && !rel.asof && left.repeatable ? right : keptTogether(right);
  return joinFragments(
    rel,
    rel.type === 'full' ? withoutOrder(own) : own,
    rel.type === 'inner' ? other : withoutOrder(other),
  );
}
