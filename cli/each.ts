import { pMapIterable } from 'p-map';
import { FanjoinError, messageOf } from '../engine/errors.ts';
import { groupBy } from '../engine/lists.ts';
import type { Job } from '../engine/model/job.ts';
import type { Receipt } from '../engine/model/receipt.ts';
import { RunFailure, type RunResult } from '../engine/receipt/run-result.ts';
import { refuseOverwriting } from '../engine/schedule/backfill.ts';
import type { Backfill } from '../engine/schedule/request.ts';
import { OVERWRITING } from '../engine/sinks/siblings.ts';
import { createStore, resolvePath } from '../engine/store/index.ts';
import { formatCount, plural } from '../engine/units.ts';
import { runLocally } from '../statemachine/run-locally.ts';
import type { RunFlags } from './commands.ts';
import { type Each, parseEach } from './each-values.ts';
import { interruptSignal } from './interrupt.ts';
import { jobFromFlags, paramsFromFlags } from './job-flags.ts';
import { OneBar } from './progress-bars.ts';
import { printRows, summaryOf } from './report.ts';
import { say } from './terminal.ts';

/** What runs a backfill's values: this machine, or a stack. */
export interface Runner {
  readonly atOnce: number;
  readonly signal?: AbortSignal;
  run(params: Job['params'], backfill: Backfill): Promise<RunResult>;
}

export function eachOf(flags: RunFlags): Each {
  const [text = '', another] = flags.each ?? [];
  if (another !== undefined) throw new FanjoinError('job', '--each takes one param. Give the others with --param.');
  const each = parseEach(text);
  if (Object.hasOwn(paramsFromFlags(flags), each.param))
    throw new FanjoinError('job', `${each.param} is in both --each and --param. Leave out one of them.`);
  if (flags.report !== undefined && !/\.json$/i.test(flags.report))
    throw new FanjoinError('job', 'With --each, --report takes a .json file, which gets the receipt of each value.');
  return each;
}

/** Refuses, before any run, a backfill that cannot be what was meant. */
export function checkEach(job: Job, { param }: Each): void {
  const isUsed = job.code !== undefined || new RegExp(`\\$\\{?${param}\\b`, 'i').test(JSON.stringify(job));
  if (!isUsed) throw new FanjoinError('job', `--each gives values for $${param}, which the job does not use.`);
  refuseOverwriting(job, param);
}

export async function runEachLocally(file: string | undefined, flags: RunFlags): Promise<void> {
  const each = eachOf(flags);
  const job = await jobFromFlags(file, flags);
  checkEach(job, each);
  const signal = interruptSignal();
  const run: Runner['run'] = (params, backfill) =>
    runLocally({ ...job, params: { ...job.params, ...params } }, { ...flags, signal, backfill });
  // One run has the whole machine, and leaves its workers warm for the next.
  await runEach(each, { atOnce: 1, signal, run }, flags);
}

/** Runs a job once for each value, going on past those that fail. It throws at the end if any did. */
export async function runEach({ param, values }: Each, runner: Runner, flags: RunFlags): Promise<void> {
  const bar = new OneBar(values.length);
  const receipts = new Map<string, Receipt>();
  const failures = new Map<string, unknown>();
  let backfill: Backfill = { param };
  let isHopeless = false;
  /** An upsert builds on the one before it, so none may overtake another or go on after a failure. */
  let isInOrder = false;
  let lastColumns: string | undefined;

  const runOne = async (value: string): Promise<RunResult | undefined> => {
    if (isHopeless || (isInOrder && failures.size > 0) || runner.signal?.aborted) return undefined;
    const result = await runner.run({ [param]: value }, backfill).catch((error: unknown) => {
      failures.set(value, error);
      isHopeless ||= messageOf(error).startsWith(OVERWRITING);
    });
    const failure = failures.get(value);
    const receipt = result?.receipt ?? (failure instanceof RunFailure ? failure.receipt : undefined);
    if (receipt) receipts.set(value, receipt);
    isInOrder ||= receipt?.outputs?.some(({ mode }) => mode === 'upsert') ?? false;
    const after = receipt?.status === 'succeeded' ? receipt.run : backfill.after;
    backfill = { param, first: backfill.first ?? receipt?.run, after };
    bar.advance(`${param}=${value}: ${result ? summaryOf(result.receipt) : 'failed'}`, failures.size);
    return result ?? undefined;
  };
  const print = async (result: RunResult | undefined): Promise<void> => {
    if (!result || result.receipt.output !== undefined) return;
    const columns = JSON.stringify(result.columns.map(({ name }) => name));
    await bar.paused(() => printRows(result, flags.format, columns !== lastColumns));
    lastColumns = columns;
  };

  // The others go on from what the first has learnt and done.
  await print(await runOne(values[0] ?? ''));
  const concurrency = isInOrder ? 1 : runner.atOnce;
  for await (const result of pMapIterable(values.slice(1), runOne, { concurrency })) await print(result);
  bar.end();
  if (flags.report !== undefined) {
    const ordered = values.flatMap((value) =>
      receipts.has(value) ? { params: { [param]: value }, ...receipts.get(value) } : [],
    );
    await createStore().write(resolvePath(process.cwd(), flags.report), `${JSON.stringify(ordered, undefined, 2)}\n`);
  }
  const skipped = values.filter((value) => !receipts.has(value) && !failures.has(value));
  if (failures.size + skipped.length > 0) throw failureOf({ param, values }, failures, skipped, !isHopeless);
  say(`${plural(values.length, 'value')} of ${param} done.`, 'dim');
}

/** Lists the failures, those with the same message together, and says how to run what is left. */
function failureOf(
  { param, values }: Each,
  failures: ReadonlyMap<string, unknown>,
  skipped: readonly string[],
  mayGoOn: boolean,
): FanjoinError {
  const failed = values.filter((value) => failures.has(value));
  const byMessage = groupBy(failed, (value) => messageOf(failures.get(value)));
  const lines = [...byMessage].map(([message, own]) => `${param}=${own}: ${message.replaceAll('\n', '\n  ')}`);
  const notRun = skipped.length > 0 ? `, and ${formatCount(skipped.length)} did not run` : '';
  lines.push(`${formatCount(failed.length)} of ${plural(values.length, 'value')} failed${notRun}.`);
  if (mayGoOn) lines.push(`To run those: --each ${param}=${[...failed, ...skipped]}`);
  const errors = [...failures.values()].map((error) => (error instanceof FanjoinError ? error : undefined));
  const agree = errors.every((error) => error?.exitStatus === errors[0]?.exitStatus);
  return new FanjoinError((agree && errors[0]?.kind) || 'run', lines.join('\n'));
}
