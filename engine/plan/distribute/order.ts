import type { Rel } from '../algebra/relation.ts';

/**
 * What a consumer needs of the order of its rows.
 *
 * - `any`: nothing.
 * - `parts`: they are the result. An ORDER BY must hold across the tasks in turn.
 * - `exact`: the order decides the answer, so one task must see them in the order that one DuckDB process would.
 */
export type OrderNeed = 'any' | 'parts' | 'exact';

type Order = 'sorted' | 'file' | undefined;

const known = new WeakMap<Rel, Order>();

/** Where the rows get an order from, if they have one. */
export function orderOf(rel: Rel): Order {
  if (!known.has(rel)) known.set(rel, findOrder(rel));
  return known.get(rel);
}

function findOrder(rel: Rel): Order {
  switch (rel.kind) {
    case 'table':
      return 'file';
    case 'opaque':
      return rel.inputs.length > 0 ? 'sorted' : 'file';
    case 'aggregate':
      return undefined;
    case 'sort':
      return rel.keys.length > 0 ? 'sorted' : orderOf(rel.input);
    case 'window':
      return rel.partition.length > 0 ? undefined : orderOf(rel.input);
    case 'shared':
      return orderOf(rel.common.rel);
    case 'union': {
      const orders = rel.branches.map((branch) => orderOf(branch.rel));
      return orders.includes('sorted') ? 'sorted' : orders.find(Boolean);
    }
    case 'join':
      // SQL promises no order after a join, but DuckDB mostly keeps one that was asked for.
      return orderOf(rel.left) === 'sorted' ? 'sorted' : undefined;
    default:
      return orderOf(rel.input);
  }
}

export function inOrder(rel: Rel): OrderNeed {
  return orderOf(rel) ? 'exact' : 'any';
}

/** An order that the query asked for must hold, where a mere order of files may give way to speed. */
export function ifSorted(rel: Rel): OrderNeed {
  return orderOf(rel) === 'sorted' ? 'exact' : 'any';
}
