import { openSession } from '../duckdb/session.ts';
import { type Failure, toFailure } from '../errors.ts';
import type { Receipt } from '../model/receipt.ts';
import { createStore } from '../store/index.ts';
import type { RunRef } from '../store/work-area.ts';
import { advance } from './advance.ts';
import { forecast } from './forecast.ts';
import { defineFunctionsOf } from './functions.ts';
import { newHead } from './head.ts';
import { Ledger, type RunContext } from './ledger.ts';
import { lastTurn } from './next-turn.ts';
import { prepare, rememberColumns } from './prepare.ts';
import type { Platform, RunRequest, Turn } from './request.ts';
import { deliverResult } from './result.ts';
import { refuseOverBudget, spendOnStep } from './spending.ts';
import { collectTurn, forgetFailures } from './stage-log.ts';
import { writeReceipt } from './write-receipt.ts';

/** Plan: lists the inputs, plans the stages and lays out the first turn. A tiny job is done by the time it returns. */
export async function startRun(run: RunRef, request: RunRequest, platform: Platform): Promise<Turn> {
  const turn = await step(new Ledger(newHead(run, request, platform), createStore()), async (context) => {
    const { ledger, store } = context;
    await prepare(context);
    if (request.triggered) await rememberColumns(ledger.head, store);
    if (request.job.maxCost !== undefined) {
      refuseOverBudget(ledger.head, 'would cost', (await forecast(context)).dollars);
    }
    return advance(context);
  });
  return turn ?? lastTurn(run);
}

/** Advance: takes in what the last turn's tasks reported, and lays out the next turn. */
export async function advanceRun(run: RunRef): Promise<Turn> {
  return (await step(await Ledger.load(run, createStore()), advance)) ?? lastTurn(run);
}

/** Publish: places the result, and writes the receipt. */
export async function finishRun(run: RunRef): Promise<Receipt> {
  const ledger = await Ledger.load(run, createStore());
  if (!ledger.head.superseded) await step(ledger, deliverResult);
  return writeReceipt(ledger, undefined);
}

/** Writes the receipt of a run that was stopped from outside, with whatever its tasks had done. */
export async function abandonRun(
  run: RunRef,
  request: RunRequest,
  platform: Platform,
  failure: Failure,
): Promise<Receipt> {
  const store = createStore();
  const ledger = await Ledger.load(run, store).catch(() => new Ledger(newHead(run, request, platform), store));
  await collectTurn(ledger);
  return writeReceipt(ledger, failure);
}

/** Runs one state's work and saves the ledger. If the work fails, a receipt says why. Undefined if superseded. */
async function step<T>(ledger: Ledger, work: (context: RunContext) => Promise<T>): Promise<T | undefined> {
  const { head, store } = ledger;
  const startedAt = Date.now();
  try {
    using session = await openSession();
    await defineFunctionsOf(head.request.job, session);
    const result = await work({ store, session, ledger });
    spendOnStep(head, store.usage, Date.now() - startedAt);
    await ledger.save();
    return result;
  } catch (error) {
    const failure = toFailure(error);
    head.superseded = failure.kind === 'changed' && head.request.triggered;
    if (head.superseded) head.reason = failure.message;
    else await writeReceipt(ledger, failure);
    await forgetFailures(ledger);
    await ledger.save();
    if (!head.superseded) throw error;
  }
}
