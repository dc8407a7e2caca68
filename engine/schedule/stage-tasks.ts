import { BUILD } from '../build.ts';
import { known } from '../errors.ts';
import { isOneTask, type StageInput } from '../model/stage.ts';
import type { Task, TaskInput, TaskOutput, TaskSpec } from '../model/task.ts';
import { checkRowCount } from '../sinks/index.ts';
import { taskId } from '../task/shared-parts.ts';
import type { Division } from './divide.ts';
import { BATCH_SHARES, type Head, type StageLog } from './head.ts';
import { layoutOf } from './job-plan.ts';
import type { RunContext } from './ledger.ts';
import { columnsRead } from './regrouping.ts';
import type { Share } from './share.ts';
import { wholeScan } from './splits.ts';

/** A task is halved at most this many times over. */
const MAX_DIVISIONS = 5;

export interface StageTask extends Task {
  /** It is part of a task that crashed. */
  readonly divided: boolean;
}

/** What every task of a stage gets of the inputs that it reads whole. */
export async function wholeShare({ stage, outputs }: Division, context: RunContext): Promise<Omit<Share, 'divide'>> {
  const share = { scans: Object.create(null), pieces: Object.create(null) };
  for (const { name, from } of stage.inputs.filter(({ spread }) => spread === 'whole')) {
    const scan = 'table' in from && (await wholeScan(stage, from, context));
    if (scan) share.scans[name] = scan;
    if ('stage' in from) share.pieces[name] = known(outputs.get(name)).pieces.byObject();
  }
  return share;
}

/** The tasks of one batch of a stage, with each one that ran out of something, or keeps crashing, replaced by its halves. */
export async function tasksOf(
  division: Division,
  batch: number,
  { crashes }: StageLog,
  context: RunContext,
): Promise<StageTask[]> {
  const { stage, shares } = division;
  const { head } = context.ledger;
  const whole = await wholeShare(division, context);
  const copies = stage.inputs.map((input) => input.spread === 'whole' && inputOf(input, whole, division, head));
  const output = taskOutput(division, head);
  if (stage.isCopy && output.kind === 'parts') {
    // Before a task fetches all the rows only to find them too many.
    for (const { pieces } of division.outputs.values()) checkRowCount(output.layout, pieces.total.rows);
  }
  // `place` tells apart tasks that must not stand in for each other.
  const expand = (share: Share, place: readonly number[]): StageTask[] => {
    const spec: TaskSpec = {
      build: BUILD,
      salt: stage.work.volatile ? `${head.run.id} ${stage.id} ${place.join('.')}` : undefined,
      inputs: stage.inputs.map((input, position) => copies[position] || inputOf(input, share, division, head)),
      work: stage.work,
      columns: stage.columns,
      output,
    };
    const id = taskId(spec);
    const crash = crashes[id];
    const halves = crash && (crash.lacking || crash.count > 1) && place.length <= MAX_DIVISIONS && share.divide();
    if (!halves) return [{ id, spec, divided: place.length > 1 }];
    return halves.flatMap((half, index) => expand(half, [...place, index]));
  };
  const first = batch * BATCH_SHARES;
  return shares.slice(first, first + BATCH_SHARES).flatMap((share, index) => expand(share, [first + index]));
}

function taskOutput({ stage, bucketsPerFile }: Division, { plan }: Head): TaskOutput {
  const layout = plan && layoutOf(plan, stage.id);
  return layout ? { kind: 'parts', layout } : { kind: 'shuffle', bucketsPerFile, keepsOrder: stage.keepsOrder };
}

function inputOf(input: StageInput, share: Omit<Share, 'divide'>, { stage, outputs }: Division, head: Head): TaskInput {
  const { name, from } = input;
  const own = input.spread !== 'whole' || isOneTask(stage);
  if ('stage' in from) {
    return { name, own, columns: columnsRead(stage, known(outputs.get(name))), pieces: share.pieces?.[name] ?? [] };
  }
  const scan = share.scans?.[name];
  if (scan) return { name, own, table: from.table, scan };
  const { columns } = known(head.tables[from.table]);
  // The one column that a table does not list is `filename`.
  const typeOf = (column: string): string => columns.find(({ name }) => name === column)?.type ?? 'VARCHAR';
  return { name, own, columns: from.columns.map((column) => ({ name: column, type: typeOf(column) })), pieces: [] };
}
