import { FanjoinError } from '../errors.ts';
import type { Usage } from '../model/object.ts';
import { type Outcome, objectsOf } from '../model/outcome.ts';
import { storageOf } from '../receipt/aws-model.ts';
import { type Consumption, formatDollars, priceOf, type TaskLoad, taskSeconds } from '../receipt/cost-model.ts';
import { sum } from '../units.ts';
import type { Head } from './head.ts';
import type { Dispatch } from './request.ts';

/** A call is a Map item and a Task state. A turn is Advance, a Choice and a Map. A child starts, and has a Map. */
const TRANSITIONS = { call: 2, turn: 3, child: 3 };

/** Counts Plan, Advance or Publish. Only on Lambda does its time say what it costs there. */
export function spendOnStep({ spent, platform }: Head, usage: Usage, milliseconds: number): void {
  addUsage(spent, usage);
  spent.calls++;
  if (platform.kind === 'lambda') spent.seconds += milliseconds / 1000;
}

/** On Lambda a task's time is known. Elsewhere it is what the same reads would take there. */
export function spendOnTask({ spent, platform, run }: Head, kind: TaskLoad['kind'], outcome: Outcome): void {
  const { usage, milliseconds } = outcome;
  const modelled = taskSeconds({ kind, bytes: usage.bytesRead, ranges: usage.get }, storageOf(run.work));
  addUsage(spent, usage);
  spent.seconds += platform.kind === 'lambda' ? milliseconds / 1000 : modelled;
  spent.shuffle.bytes += sum(objectsOf(outcome), ({ bytes }) => bytes);
}

export function spendOnTurn(spent: Consumption, { next, calls, groups }: Dispatch): void {
  const children = next === 'distributed' ? groups.length : 0;
  spent.calls += calls;
  spent.transitions += TRANSITIONS.turn + calls * TRANSITIONS.call + children * TRANSITIONS.child;
}

function addUsage(spent: Consumption, { get, put, list, remoteBytes = 0 }: Usage): void {
  spent.get += get;
  spent.put += put;
  spent.list += list;
  spent.remoteBytes += remoteBytes;
}

/** Dollars that the run's work so far would cost on AWS. */
export function costSoFar({ spent, platform, run }: Head): number {
  return priceOf(spent, storageOf(run.work), platform.kind === 'lambda' ? platform.memoryBytes : undefined);
}

/** `verb` says whether the dollars are forecast or spent. */
export function refuseOverBudget({ request }: Head, verb: 'would cost' | 'has cost', dollars: number): void {
  const { maxCost = Infinity } = request.job;
  if (dollars <= maxCost) return;
  const advice =
    verb === 'has cost' ? 'Raise maxCost and run it again to go on from here.' : 'Raise maxCost, or read less.';
  throw new FanjoinError(
    'contract',
    `This run ${verb} about ${formatDollars(dollars)} on AWS, and maxCost is $${maxCost}. ${advice}`,
  );
}
