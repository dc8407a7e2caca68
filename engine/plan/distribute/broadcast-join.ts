import { formatBytes, sum } from '../../units.ts';
import { estimate } from '../algebra/estimate.ts';
import { type Fragment, isSpread, noting } from './fragment.ts';
import type { JoinSite } from './join-site.ts';
import { joinFragments, labelOf } from './join-sql.ts';
import { withKeyBounds } from './key-bounds.ts';
import { isWorthCopying, type Side } from './side.ts';

export function broadcastJoin(site: JoinSite, small: Side, copy: Fragment, big: Side, why: string): Fragment {
  const { rel, stages } = site;
  const isCrowded = !isSpread(big.fragment) && multiplies(site);
  const own = isCrowded ? stages.read(big.output ?? stages.add(big.fragment, big.rows), 'split') : big.fragment;
  const reasons = isSpread(own) ? [`${labelOf(small.rel)} is broadcast to every task, because ${why}.`] : [];
  if (small.which === 'right') return joinFragments(rel, own, copy, ...reasons);
  // DuckDB makes its hash table of the right side.
  return joinFragments({ ...rel, left: big.rel, right: small.rel }, own, copy, ...reasons);
}

export function broadcastByChoice(site: JoinSite, small: Side, copy: Fragment, big: Side): Fragment {
  const why = `it is small (about ${formatBytes(small.bytes)})`;
  const { output } = small;
  const fragment = output ? withKeyBounds(big.fragment, site.bounds(small), output, site.stages) : big.fragment;
  return broadcastJoin(
    site,
    small,
    noting(copy, { choices: [site.choice], repeatable: true }),
    { ...big, fragment },
    why,
  );
}

export function broadcastIfSmall(site: JoinSite, small: Side, big: Side): Fragment | undefined {
  if (!small.output || !isWorthCopying(small, big, site.stages)) return undefined;
  return broadcastByChoice(site, small, site.stages.read(small.output, 'whole'), big);
}

/** Little is left of a large table, and one task has it. That task reads a modest dimension too, which saves a turn. */
export function looksUp(site: JoinSite, small: Side, big: Side): boolean {
  const { adapts, limits } = site.stages;
  const isRemnant = !isSpread(small.fragment) && estimate(small.rel).most > estimate(big.rel).most;
  const hasRoom = sum(small.fragment.inputs, ({ bytes }) => bytes) <= limits.broadcastBytes;
  const isModest = site.stages.isCheapToRepeat(big.fragment, limits.dimensionBytes);
  return adapts && isRemnant && hasRoom && isModest && !multiplies(site);
}

/** It gives too many rows for one task, although its sides may fit one. */
export function multiplies(site: JoinSite): boolean {
  const { adapts, limits, rows } = site.stages;
  return adapts && rows.of(site.rel).likely > limits.oneTaskRows;
}
