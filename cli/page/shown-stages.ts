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
  const groups = runsOfOneTitle(stages).flatMap((run) => {
    const isChain = run.some(({ reads }) => run.some(({ number }) => reads.includes(number)));
    return run.length >= FEWEST_JOINED && isChain ? [run] : run.map((stage): Run => [stage]);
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

type Run = [StageReceipt, ...StageReceipt[]];

function runsOfOneTitle(stages: readonly StageReceipt[]): Run[] {
  const runs: Run[] = [];
  for (const stage of stages) {
    const run = runs.at(-1);
    if (run?.[0].title === stage.title) run.push(stage);
    else runs.push([stage]);
  }
  return runs;
}
