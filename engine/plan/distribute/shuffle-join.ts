import { formatBytes } from '../../units.ts';
import { fieldsOf } from '../algebra/expression.ts';
import { broadcastIfSmall } from './broadcast-join.ts';
import type { Fragment } from './fragment.ts';
import { bucketSide, joinBuckets, placementAfter } from './join-buckets.ts';
import type { JoinSite } from './join-site.ts';
import { joinFragments, labelOf } from './join-sql.ts';
import { placedKeys, undivided } from './placement.ts';
import { isUncertain, measured, type Side } from './side.ts';

/** Both sides meet in the buckets of their keys, unless the smaller then turns out small enough to broadcast. */
export function shuffleJoin(site: JoinSite, given: Side, big: Side): Fragment {
  const { stages } = site;
  const inPlace = whereOneIs(site, big, given) ?? whereOneIs(site, given, big);
  if (inPlace) return inPlace;
  const first = site.waiting(() => site.bucketed(given, big));
  const maySurprise = site.isFree && given.copyable && isUncertain(given);
  const small = maySurprise ? measured(given, first, stages) : given;
  return site.waiting(() => {
    const copied = maySurprise && broadcastIfSmall(site, small, big);
    if (copied) return copied;
    const second = site.bucketed(big, { ...small, output: first });
    const outputs = small.which === 'left' ? { left: first, right: second } : { left: second, right: first };
    const reason = `Both sides are shuffled by the key, because ${whyShuffled(site, small)}.`;
    return joinBuckets(site.rel, outputs, site.keys, reason, stages);
  });
}

/** If an earlier shuffle has spread one side by the key, only the other moves. */
function whereOneIs(site: JoinSite, placed: Side, other: Side): Fragment | undefined {
  const { rel, stages } = site;
  const { placement } = placed.fragment;
  const keys = placedKeys(placed.fragment, placed.which, site.keys);
  if (!placement || !keys || rel.type === 'full' || other.output?.bucketing) return undefined;
  const { bucketing } = placement;
  if (bucketing.buckets < site.bucketsFor(placed, other).buckets) return undefined;
  const kept = undivided(placed.fragment, placement, fieldsOf(...keys.map((key) => key[placed.which])), stages);
  if (!kept) return undefined;

  const moved = site.waiting(() => bucketSide(rel, other, keys, bucketing, stages));
  const inOrder = <T>(own: T, others: T): [T, T] => (placed.which === 'left' ? [own, others] : [others, own]);
  if (stages.hotRows(moved)) {
    const [left, right] = inOrder(bucketSide(rel, placed, keys, bucketing, stages), moved);
    const reason = `Both sides are shuffled by the key, because ${labelOf(other.rel)} has a hot one.`;
    return joinBuckets(rel, { left, right }, keys, reason, stages);
  }
  const after = placementAfter(rel, keys, bucketing, []);
  return { ...joinFragments(rel, ...inOrder(kept, stages.read(moved, 'partition'))), placement: after };
}

function whyShuffled(site: JoinSite, { copyable, rel, bytes }: Side): string {
  if (!copyable) return 'a full join keeps the unmatched rows of both';
  if (site.isFree) return `${labelOf(rel)} is too large to broadcast (about ${formatBytes(bytes)})`;
  return site.stages.settings.strategy === 'auto' ? 'a broadcast ran out of memory' : 'the strategy is shuffle';
}
