import { AWS } from '../receipt/aws-model.ts';
import type { Dispatch, Platform } from './request.ts';

/** A history holds 25,000 events. A call is seven of them, and each retry three more when Lambda throttles. */
const MOST_INLINE_CALLS = 600;
const MOST_CALLS_PER_CHILD = 160;
/** Tasks share a call up to this much work, which leaves a wide margin to the function's timeout. */
const MOST_CALL_SECONDS = 30;

export interface Load {
  readonly tasks: number;
  /** Of the longest, as modelled. */
  readonly taskSeconds: number;
  readonly concurrency: number;
  /** Made by the run's earlier turns. */
  readonly inlineCalls: number;
  readonly platform: Platform['kind'];
}

/**
 * Lays a turn's tasks out for the state machine. An inline Map starts at once, but has 40 lanes and fills the run's own
 * history. A Distributed Map starts only 100 children a second, so each child is itself an inline Map of many calls.
 */
export function dispatch({ tasks, taskSeconds, concurrency, inlineCalls, platform }: Load): Dispatch {
  // On Lambda a call costs as much as a second of work. Here it is free, and single tasks share out the cores best.
  const mostPerCall = platform === 'lambda' ? Math.max(1, Math.floor(MOST_CALL_SECONDS / taskSeconds)) : 1;
  const waves = Math.ceil(tasks / mostPerCall / concurrency);
  const calls = Math.min(tasks, waves * concurrency);
  const items = Array.from({ length: calls }, (_, item) => item);
  const atOnce = Math.min(calls, concurrency);
  if (atOnce <= AWS.inlineLanes && inlineCalls + calls <= MOST_INLINE_CALLS) {
    return { next: 'inline', tasks, calls, groups: [items], groupsAtOnce: 1, lanes: atOnce };
  }
  const groupsAtOnce = Math.ceil(atOnce / AWS.inlineLanes);
  const lanes = Math.min(Math.ceil(atOnce / groupsAtOnce), Math.floor(concurrency / groupsAtOnce));
  const perRound = groupsAtOnce * lanes * Math.floor(MOST_CALLS_PER_CHILD / lanes);
  const groups: number[][] = [];
  for (const item of items) {
    const group = Math.floor(item / perRound) * groupsAtOnce + (item % groupsAtOnce);
    groups[group] ??= [];
    groups[group].push(item);
  }
  return { next: 'distributed', tasks, calls, groups, groupsAtOnce, lanes };
}
