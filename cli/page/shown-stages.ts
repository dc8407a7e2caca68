import { type Run, runsOf } from '../../engine/lists.ts';
import type { StageReceipt } from '../../engine/model/receipt.ts';
import { sum } from '../../engine/units.ts';

/** A stage, or several that the page shows as one under the first one's number. */
export interface ShownStage extends StageReceipt {
  readonly count: number;
  /** Its number or numbers, and its title. */
  readonly label: string;
}

const FEWEST_JOINED = 3;

/** Neighbours that share a title and lead to one another, as the many stages of an audit do, are shown as one. */
export function shownStages(stages: readonly StageReceipt[]): ShownStage[] {
  const groups = runsOf(stages, (a, b) => a.title === b.title).flatMap((run) => {
    const isChain = run.some(({ reads }) => run.some(({ number }) => reads.includes(number)));
    return run.length >= FEWEST_JOINED && isChain ? [run] : run.map((stage): Run<StageReceipt> => [stage]);
  });
  const firstOf = new Map<unknown, number>(
    groups.flatMap((group) => group.map(({ number }) => [number, group[0].number])),
  );
  return groups.map((group) => {
    const [first] = group;
    const last = group.at(-1) ?? first;
    const reads = new Set(group.flatMap(({ reads }) => reads.map((read) => firstOf.get(read) ?? read)));
    reads.delete(first.number);
    return {
      ...last,
      number: first.number,
      count: group.length,
      label: `${first.number}${first === last ? '' : `–${last.number}`}. ${first.title}`,
      reads: [...reads],
      tasks: sum(group, ({ tasks }) => tasks),
      reused: sum(group, ({ reused }) => reused),
      bytesRead: sum(group, ({ bytesRead }) => bytesRead),
      seconds: sum(group, ({ seconds }) => seconds),
      timeline: group.flatMap(({ timeline }) => timeline),
    };
  });
}
