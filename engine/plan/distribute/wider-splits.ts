import { sum } from '../../units.ts';
import { weightOf } from '../algebra/estimate.ts';
import type { Limits } from '../limits.ts';
import { type Fragment, type Input, noting, withInputs } from './fragment.ts';

/** A range's task has hash tables of its own rows too, which get slower as they grow. */
const MOST_WIDENING = { split: 4, range: 2 };

/**
 * Every mapper builds its own hash table of what is broadcast, and DuckDB cannot keep one for the next. So where that
 * is much, and only some columns are read, a split is made larger until what is read of it has the usual size.
 */
export function withWiderSplits(rows: Fragment, { tinyBytes }: Limits): Fragment {
  const measured = rows.inputs.filter(
    (input) => input.spread === 'whole' && 'stage' in input.from && input.rows < Infinity,
  );
  if (sum(measured, (input) => input.bytes + weightOf(input.rows, [])) <= tinyBytes) return rows;
  const reasons: string[] = [];
  const widened = (input: Input): Input => {
    const { from, spread, readShare = 1 } = input;
    if (!('table' in from) || from.prefix || (spread !== 'split' && spread !== 'range')) return input;
    // In powers of two, so that a new file seldom changes it.
    const widening = 2 ** Math.floor(Math.log2(1 / Math.max(readShare, 1 / MOST_WIDENING[spread])));
    if (widening < 2) return input;
    reasons.push(
      `Splits of ${from.table} are ${widening} times as large, since few of its columns are read and much is broadcast.`,
    );
    return { ...input, from: { ...from, widening } };
  };
  const inputs = rows.inputs.map(widened);
  return withInputs(noting(rows, { reasons }), inputs);
}
