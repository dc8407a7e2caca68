import { FanjoinError } from '../errors.ts';
import type { Expectation, Job } from '../model/job.ts';
import type { JoinReceipt } from '../model/receipt.ts';
import { formatCount, plural } from '../units.ts';
import { formatExamples, formatShare, nearMissNotes } from './wording.ts';

/** Throws, with example keys, if a join is not as the job expects. */
export function enforceExpectations(expect: Job['expect'], joins: Readonly<Record<string, JoinReceipt>>): void {
  const breaches = Object.entries(joins).flatMap(([alias, join]) => {
    const [key, expectation] = Object.entries(expect ?? {}).find(([name]) => sameAlias(name, alias)) ?? [];
    return expectation ? breachesOf(`expect.${key}`, alias, expectation, join) : [];
  });
  if (breaches.length > 0) throw new FanjoinError('contract', [...breaches, 'Nothing was published.'].join('\n'));
}

export function sameAlias(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

function breachesOf(
  key: string,
  alias: string,
  { relationship, maxUnmatched }: Expectation,
  join: JoinReceipt,
): string[] {
  const lines: string[] = [];
  const repeats = (keys: number, side: string, kind: 'duplicated' | 'leftDuplicated'): void => {
    if (keys === 0) return;
    const finding = `${plural(keys, 'key')} ${keys === 1 ? 'occurs' : 'occur'} more than once ${side}`;
    lines.push(`${key}.relationship is ${relationship}, but ${finding}: ${formatExamples(join.examples[kind])}.`);
  };
  if (relationship?.endsWith('-to-one')) repeats(join.duplicateKeys, `in ${alias}`, 'duplicated');
  if (relationship?.startsWith('one-to-')) repeats(join.leftDuplicateKeys, 'on the left', 'leftDuplicated');

  const { unmatched, leftRows, nullKeys, examples } = join;
  if (maxUnmatched && exceeds(join, maxUnmatched)) {
    const limit = 'rows' in maxUnmatched ? formatCount(maxUnmatched.rows) : `${maxUnmatched.percent}%`;
    const share = `${formatCount(unmatched)} of ${plural(leftRows, 'left row')} (${formatShare(unmatched, leftRows)})`;
    const causes = examples.unmatched.length > 0 ? [formatExamples(examples.unmatched)] : [];
    if (nullKeys > 0) causes.push(`NULL (${plural(nullKeys, 'row')})`);
    lines.push(`${key}.maxUnmatched is ${limit}, but ${share} found no match in ${alias}: ${causes.join(', ')}.`);
    lines.push(...nearMissNotes(join));
  }
  return lines;
}

function exceeds({ unmatched, leftRows }: JoinReceipt, limit: NonNullable<Expectation['maxUnmatched']>): boolean {
  // In whole millionths of a percent, so that exactly 0.7% is not over a limit of 0.7%.
  if ('percent' in limit)
    return BigInt(unmatched) * 100_000_000n > BigInt(Math.round(limit.percent * 1e6)) * BigInt(leftRows);
  return unmatched > limit.rows;
}
