import { digest } from '../../digest.ts';
import { formatBytes, MB } from '../../units.ts';
import { bytesOf, type Estimate, estimate } from '../algebra/estimate.ts';
import { allOf, textOf } from '../algebra/expression.ts';
import { type Join, keysBetween, onlyTests, type Rel } from '../algebra/relation.ts';
import { bucketsFor } from '../buckets.ts';
import { oneTaskBecause } from '../unsupported.ts';
import { distribute } from './distribute.ts';
import { distinctRows, type Fragment, fenced, isSpread, noting } from './fragment.ts';
import { joinFragments, labelOf } from './join-sql.ts';
import { ifSorted, type OrderNeed } from './order.ts';
import { bucketSide, joinBuckets } from './shuffle-join.ts';
import type { Stages } from './stages.ts';

const MAX_BROADCAST_BYTES = 128 * MB;
/** A hash table takes several times the bytes of its rows, and shares the task's memory with the rest of the stage. */
const MEMORY_PER_BROADCAST_BYTE = 8;

export interface Side {
  readonly which: 'left' | 'right';
  readonly rel: Rel;
  readonly fragment: Fragment;
  readonly rows: Estimate;
  /** At most. */
  readonly bytes: number;
  /** No row of it appears without a match, so tasks may each have a copy. */
  readonly copyable: boolean;
}

export function distributeJoin(rel: Join, need: OrderNeed, stages: Stages): Fragment {
  const { type } = rel;
  const mayFail = rel.conditions.some(({ fallible }) => fallible);
  const side = (which: Side['which'], given: Fragment, copyable: boolean): Side => {
    const fragment = mayFail ? fenced(given) : given;
    const rows = estimate(rel[which]);
    return { which, rel: rel[which], fragment, rows, bytes: bytesOf(rows.most, fragment.fields), copyable };
  };
  const leftNeed = need === 'exact' ? ifSorted(rel) : 'any';
  const left = side('left', distribute(rel.left, leftNeed, stages), type === 'inner' && !rel.asof);
  const matches = distribute(rel.right, 'any', stages);
  const right = side('right', onlyTests(type) && isSpread(matches) ? distinctRows(matches) : matches, type !== 'full');

  const inOneTask = (...reasons: string[]): Fragment =>
    joinFragments(rel, stages.gather(left.fragment, left.rows), stages.gather(right.fragment, right.rows), ...reasons);
  if (leftNeed === 'exact' || !(isSpread(left.fragment) || isSpread(right.fragment))) return inOneTask();
  const keys = keysBetween(rel.left.fields, rel.right.fields, rel.conditions);
  if (keys.length === 0 && type === 'full') return inOneTask(oneTaskBecause('a full join with no equality'));

  // Only a clear difference turns the sides round, so that a table which grows a little keeps its role.
  const [small, big] = left.copyable && left.bytes * 2 < right.bytes ? [left, right] : [right, left];
  const copying = (copy: Fragment, why: string): Fragment => {
    const [a, b] = small === right ? [big.fragment, copy] : [copy, big.fragment];
    return joinFragments(rel, a, b, `${labelOf(small.rel)} is broadcast to every task, because ${why}.`);
  };
  const { strategy, taskBytes, revoked } = stages.settings;
  const limit = Math.min(MAX_BROADCAST_BYTES, taskBytes / MEMORY_PER_BROADCAST_BYTE);
  const broadcast = (why: string): Fragment => copying(stages.broadcast(small.fragment, small.rows), why);
  if (keys.length === 0) return broadcast('the join has no equality to shuffle by');
  if (small.copyable && strategy === 'broadcast') return broadcast('the strategy is broadcast');
  const choice = { id: digest(textOf(allOf(rel.conditions))), kind: 'broadcast' } as const;
  const isRevoked = revoked?.includes(choice.id);
  const isFree = small.copyable && strategy === 'auto' && !isRevoked;
  const chosen = (copy: Fragment): Fragment => noting(copy, { choices: [choice] });
  if (isFree && small.bytes <= limit) {
    const copy = stages.broadcast(small.fragment, small.rows);
    return copying(chosen(copy), `it is small (about ${formatBytes(small.bytes)})`);
  }

  const buckets = bucketsFor(left.bytes + right.bytes, choice.id, stages.settings);
  const first = bucketSide(rel, small, keys, buckets, stages);
  const mayBeSmall = isFree && small.rows.likely < small.rows.most;
  const size = mayBeSmall ? stages.sizeOf(first) : undefined;
  const bytes = size ? Math.max(size.bytes, bytesOf(size.rows, first.fields)) : small.bytes;
  if (size && bytes <= limit)
    return copying(chosen(stages.read(first, 'whole')), `it turned out small (${formatBytes(bytes)})`);
  const second = bucketSide(rel, big, keys, buckets, stages, mayBeSmall ? [first.stage.id] : undefined);

  const shunned = isRevoked ? 'a broadcast ran out of memory' : 'the strategy is shuffle';
  const forced = small.copyable ? shunned : 'a full join keeps the unmatched rows of both';
  const why = isFree ? `${labelOf(small.rel)} is too large to broadcast (about ${formatBytes(bytes)})` : forced;
  const outputs = small === left ? { left: first, right: second } : { left: second, right: first };
  return joinBuckets(rel, outputs, `Both sides are shuffled by the key, because ${why}.`, stages);
}
