import { FanjoinError, known } from '../errors.ts';
import type { Expectation, Job } from '../model/job.ts';
import type { JoinReceipt } from '../model/receipt.ts';
import type { Step } from '../model/step.ts';
import { suggest } from '../suggest.ts';
import { formatCount, plural } from '../units.ts';
import { formatExamples, formatShare, nearMissNotes } from './wording.ts';

/** What a step and its job expect of the join with this alias, by where they say it. */
export function expectationsOf(alias: string, step: Step, job: Job): Record<string, Expectation> {
  const own = (expect: Job['expect'], key: string): [string, Expectation][] =>
    Object.entries(expect ?? {}).flatMap(([name, expectation]) =>
      sameAlias(name, alias) ? [[`${key}.${name}`, expectation]] : [],
    );
  return Object.fromEntries([...own(step.expect, `steps.${step.name}.expect`), ...own(job.expect, 'expect')]);
}

/** Each key must name one join. An expectation that is silently not checked would be worse than none. */
export function refuseVagueAliases(expect: Job['expect'], key: string, aliases: readonly string[]): void {
  for (const name of Object.keys(expect ?? {})) {
    const uses = aliases.filter((alias) => sameAlias(alias, name)).length;
    if (uses > 1)
      throw new FanjoinError('job', `${key}.${name} could mean ${uses} joins. Give each its own alias in the SQL.`);
    if (uses === 1) continue;
    const rule = 'It takes the alias of a table after JOIN, with an equality in ON or USING.';
    throw new FanjoinError('job', `${key}.${name} names no join. ${rule} ${suggest(name, aliases)}`.trim());
  }
}

export function sameAlias(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

/** How a join is not as expected, with example keys. */
export function breachesOf(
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
  if (relationship?.startsWith('one-to-')) repeats(known(join.leftDuplicateKeys), 'on the left', 'leftDuplicated');

  const { unmatched, leftRows, nullKeys, examples } = join;
  if (maxUnmatched !== undefined && exceeds(join, maxUnmatched)) {
    const limit = typeof maxUnmatched === 'number' ? formatCount(maxUnmatched) : maxUnmatched;
    const share = `${formatCount(unmatched)} of ${plural(leftRows, 'left row')} (${formatShare(unmatched, leftRows)})`;
    const causes = examples.unmatched.length > 0 ? [formatExamples(examples.unmatched)] : [];
    if (nullKeys > 0) causes.push(`NULL (${plural(nullKeys, 'row')})`);
    lines.push(`${key}.maxUnmatched is ${limit}, but ${share} found no match in ${alias}: ${causes.join(', ')}.`);
    lines.push(...nearMissNotes(join));
  }
  return lines;
}

function exceeds({ unmatched, leftRows }: JoinReceipt, limit: NonNullable<Expectation['maxUnmatched']>): boolean {
  if (typeof limit === 'number') return unmatched > limit;
  // In whole millionths of a percent, so that exactly 0.7% is not over a limit of 0.7%.
  const millionths = BigInt(Math.round(Number.parseFloat(limit) * 1e6));
  return BigInt(unmatched) * 100_000_000n > millionths * BigInt(leftRows);
}
