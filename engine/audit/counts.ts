import type { Expectation } from '../model/job.ts';
import type { JoinReceipt } from '../model/receipt.ts';
import type { AuditedJoin } from '../plan/index.ts';
import { repeatsQuery } from './checks.ts';
import { keySql } from './query.ts';

/** The rows that a key gives, from its `l` rows on the left and `r` on the right. */
const ROWS_OUT: Partial<Record<AuditedJoin['kind'], string>> = {
  inner: 'l * r',
  left: 'l * greatest(r, 1)',
  semi: 'l * least(r, 1)',
  anti: 'l * (r = 0)::INTEGER',
};

export const NO_EXAMPLES: JoinReceipt['examples'] = { unmatched: [], duplicated: [], leftDuplicated: [], hot: [] };

/** One row of a join's counts, from one shuffle of both sides' keys. Undefined if the keys alone do not decide them. */
export function countsQuery(join: AuditedJoin): string | undefined {
  const rowsOut = ROWS_OUT[join.kind];
  if (join.unmatchedKeys || !rowsOut) return undefined;
  const { names, isNull } = keySql(join);
  const sides = `SELECT *, 1 AS l, 0 AS r FROM (${join.leftKeys})
    UNION ALL SELECT *, 0, 1 FROM (${join.rightKeys}) WHERE NOT (${isNull})`;
  const counts = {
    leftRows: 'sum(l)',
    nullKeys: `sum(l) FILTER (${isNull})`,
    unmatched: 'sum(l) FILTER (r = 0)',
    duplicateKeys: 'count(*) FILTER (r > 1)',
    rowsOut: `sum(${rowsOut})`,
    leftDuplicateKeys: `count(*) FILTER (l > 1 AND NOT (${isNull}))`,
  };
  const list = Object.entries(counts).map(([name, count]) => `coalesce(${count}, 0)::DOUBLE AS "${name}"`);
  return `SELECT ${list.join(', ')} FROM (SELECT ${names}, sum(l) AS l, sum(r) AS r FROM (${sides}) GROUP BY ${names})`;
}

/** A SELECT that has rows if the joined table repeats a key. */
export function duplicatesQuery(join: AuditedJoin): string {
  const { keys, isNull } = keySql(join);
  return repeatsQuery(
    keys.map(({ name }) => name),
    `(${join.rightKeys})`,
    `NOT (${isNull})`,
  );
}

/** Whether a join's tally, with no duplicate on the right, can show that it is as expected. */
export function isForTally({ relationship }: Expectation): boolean {
  return relationship === undefined || relationship === 'many-to-one';
}
