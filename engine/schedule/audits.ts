import type { Audit, CheckAudit, JoinAudit } from '../audit/audit.ts';
import { type Breach, describeBreaches } from '../audit/checks.ts';
import { NO_EXAMPLES } from '../audit/counts.ts';
import { breachesOf } from '../audit/expect.ts';
import { type Finding, joinReceipt } from '../audit/query.ts';
import { FanjoinError, known } from '../errors.ts';
import type { DoneOutcome } from '../model/outcome.ts';
import type { JoinReceipt } from '../model/receipt.ts';
import { joinTallies } from '../model/tally.ts';
import { formatCount, plural, sum } from '../units.ts';
import type { RunContext } from './ledger.ts';
import { doneIn } from './stage-log.ts';
import { rowsQuery } from './stage-output.ts';

const NOT_PUBLISHED = 'Nothing was published.';

/** What is wrong, in lines for the user, or else the id of an audit that must be made in full to say. */
type Verdict = readonly string[] | { readonly suspect: string };

/** Stops the run if a check or an `expect` is broken. False if there are new suspects, which need another plan. */
export async function judgeAudits(context: RunContext): Promise<boolean> {
  const { head } = context.ledger;
  const judge = new Judge(context);
  const verdicts: Verdict[] = [];
  for (const audit of head.plan?.audits ?? []) verdicts.push(await judge.verdictOn(audit));
  const suspects = verdicts.flatMap((verdict) => ('suspect' in verdict ? verdict.suspect : []));
  if (suspects.length > 0) {
    head.suspects = [...(head.suspects ?? []), ...suspects];
    return false;
  }
  const lines = verdicts.flat();
  if (lines.length > 0) throw new FanjoinError('contract', [...lines, NOT_PUBLISHED].join('\n'));
  return true;
}

/** A check often guards a later step, so if that fails on the data, a check that is already broken is the better reason. */
export async function blameChecks(error: unknown, context: RunContext): Promise<never> {
  if (!(error instanceof FanjoinError) || error.kind !== 'data') throw error;
  const { plan, entries } = context.ledger.head;
  const judge = new Judge(context);
  const lines: string[] = [];
  for (const audit of plan?.audits ?? []) {
    if (audit.kind === 'check' && entries[audit.stage]?.seal) lines.push(...(await judge.alarmOf(audit)));
  }
  if (lines.length === 0) throw error;
  throw new FanjoinError(
    'contract',
    [...lines, `Then a later step failed. ${error.message}`, NOT_PUBLISHED].join('\n'),
  );
}

class Judge {
  readonly #context: RunContext;

  constructor(context: RunContext) {
    this.#context = context;
  }

  async verdictOn(audit: Audit): Promise<Verdict> {
    if (audit.kind === 'check') return this.#onCheck(audit);
    if (audit.kind === 'join') return this.#onJoin(audit);
    const rows = await this.#rowsOf(audit.stage);
    const found = `there ${rows === 1 ? 'is' : 'are'} ${plural(rows, 'row')}`;
    return rows < audit.least ? [`${audit.key} is ${formatCount(audit.least)}, but ${found}.`] : [];
  }

  /** What a check's tally alone says is wrong. */
  async alarmOf({ check, stage, by }: CheckAudit): Promise<string[]> {
    const amount = 'tally' in by ? await this.#tallyOf(stage, by.tally) : 0;
    return amount > 0
      ? describeBreaches(check, [{ amount: BigInt(amount), example: null }], await this.#rowsOf(stage))
      : [];
  }

  async #onCheck({ id, check, stage, by }: CheckAudit): Promise<Verdict> {
    if ('breaches' in by)
      return describeBreaches(check, await this.#read<Breach>(by.breaches), await this.#rowsOf(stage));
    const alarms = 'tally' in by ? await this.#tallyOf(stage, by.tally) : await this.#rowsOf(by.repeats);
    return alarms === 0 ? [] : { suspect: id };
  }

  async #onJoin({ id, alias, expectations, by }: JoinAudit): Promise<Verdict> {
    const { head } = this.#context.ledger;
    const join = await this.#receiptBy(by);
    if (!join) return { suspect: id };
    head.joins = { ...head.joins, [alias]: join };
    const lines = Object.entries(expectations).flatMap(([key, expected]) => breachesOf(key, alias, expected, join));
    return 'findings' in by || lines.length === 0 ? lines : { suspect: id };
  }

  /** Undefined if a tally cannot be relied on. */
  async #receiptBy(by: JoinAudit['by']): Promise<JoinReceipt | undefined> {
    if ('findings' in by) return joinReceipt(await this.#read<Finding>(by.findings));
    if ('counts' in by) return { ...known((await this.#read<JoinReceipt>(by.counts))[0]), examples: NO_EXAMPLES };
    const { stage, tally, repeats } = by;
    const names = joinTallies(tally.name);
    const leftRows = await this.#tallyOf(stage, names.rows);
    const nullKeys = await this.#tallyOf(stage, names.nullKeys);
    const unmatched = nullKeys + (await this.#tallyOf(stage, names.others));
    const idle = await this.#total(stage, ({ rowsIn, tallies }) => Number(rowsIn > 0 && !tallies?.[names.rows]));
    const isReliable = unmatched <= leftRows && !(tally.isFiltered && idle > 0);
    // With a duplicate, a left row may have been counted more than once.
    if (!isReliable || (await this.#rowsOf(repeats)) > 0) return undefined;
    const rowsOut = tally.dropsUnmatched ? leftRows - unmatched : leftRows;
    return { leftRows, nullKeys, unmatched, duplicateKeys: 0, rowsOut, examples: NO_EXAMPLES };
  }

  async #read<Row>(stage: string): Promise<Row[]> {
    return this.#context.session.all<Row>(await rowsQuery(stage, this.#context));
  }

  #rowsOf(stage: string): Promise<number> {
    return this.#total(stage, ({ rowsOut }) => rowsOut);
  }

  /** NaN if a task could not say. */
  #tallyOf(stage: string, tally: string): Promise<number> {
    return this.#total(stage, ({ tallies }) => tallies?.[tally] ?? Number.NaN);
  }

  async #total(stage: string, amount: (outcome: DoneOutcome) => number): Promise<number> {
    known(this.#context.ledger.entry(stage).seal);
    let total = 0;
    for await (const log of this.#context.ledger.logs(stage)) total += sum(doneIn(log), amount);
    return total;
  }
}
