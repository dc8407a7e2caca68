import { openSession } from '../duckdb/session.ts';
import { type Failure, toFailure } from '../errors.ts';
import type { ReadContext } from '../formats/format.ts';
import type { Receipt } from '../model/receipt.ts';
import { createStore } from '../store/index.ts';
import type { RunRef } from '../store/work-area.ts';
import { advance } from './advance.ts';
import { foldTurn } from './fold.ts';
import { forecast, refuseOverBudget } from './forecast.ts';
import { newState, prepare, rememberColumns } from './prepare.ts';
import type { Platform, RunRequest, Turn } from './request.ts';
import { deliverResult } from './result.ts';
import { loadState, type RunState, saveState, spend } from './state.ts';
import { writeReceipt } from './write-receipt.ts';

/** Plan: lists the inputs, plans the stages and lays out the first turn. A tiny job is done by the time it returns. */
export async function startRun(run: RunRef, request: RunRequest, platform: Platform): Promise<Turn> {
  const turn = await step(newState(run, request, platform), async (state, source) => {
    await prepare(state, source);
    if (request.triggered) await rememberColumns(state, source.store);
    if (request.job.maxCost !== undefined) refuseOverBudget(await forecast(state, source), request.job.maxCost);
    return advance(state, source);
  });
  return turn ?? lastTurn(run);
}

/** Advance: takes in what the last turn's tasks reported, and lays out the next turn. */
export async function advanceRun(run: RunRef): Promise<Turn> {
  return (await step(await loadState(run, createStore()), advance)) ?? lastTurn(run);
}

/** Publish: places the result, and writes the receipt. */
export async function finishRun(run: RunRef): Promise<Receipt> {
  const store = createStore();
  const state = await loadState(run, store);
  if (!state.superseded) await step(state, deliverResult);
  return writeReceipt(state, undefined, store);
}

/** Writes the receipt of a run that was stopped from outside, with whatever its tasks had done. */
export async function abandonRun(
  run: RunRef,
  request: RunRequest,
  platform: Platform,
  failure: Failure,
): Promise<Receipt> {
  const store = createStore();
  const state = await loadState(run, store).catch(() => newState(run, request, platform));
  await foldTurn(state, store);
  return writeReceipt(state, failure, store);
}

/** Runs one state's work and saves the checkpoint. If the work fails, a receipt says why. Undefined if superseded. */
async function step<T>(
  state: RunState,
  work: (state: RunState, source: ReadContext) => Promise<T>,
): Promise<T | undefined> {
  const startedAt = Date.now();
  const store = createStore();
  try {
    using session = await openSession();
    const result = await work(state, { store, session });
    spend(state, store.usage, Date.now() - startedAt);
    await saveState(state, store);
    return result;
  } catch (error) {
    const failure = toFailure(error);
    state.superseded = failure.kind === 'changed' && state.request.triggered;
    if (!state.superseded) await writeReceipt(state, failure, store);
    // A redrive starts from this checkpoint, and should try the failed tasks again.
    for (const [id, { status }] of Object.entries(state.outcomes)) if (status === 'failed') delete state.outcomes[id];
    await saveState(state, store);
    if (!state.superseded) throw error;
  }
}

function lastTurn(run: RunRef): Turn {
  return { run, next: 'done', id: '', number: 0, items: [], count: 0, concurrency: 1 };
}
