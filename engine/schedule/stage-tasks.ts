import { BUILD } from '../build.ts';
import { digest } from '../digest.ts';
import { known } from '../errors.ts';
import type { Column } from '../model/column.ts';
import { allPieces, piecesByBucket, type ShuffleObject } from '../model/piece.ts';
import type { Stage, StageInput } from '../model/stage.ts';
import type { TableRead } from '../model/table.ts';
import type { Task, TaskInput, TaskOutput, TaskSpec } from '../model/task.ts';
import { isOneTask } from './job-plan.ts';
import { partitionShares } from './partitions.ts';
import { INDIVISIBLE, pieceShares, type Share, scanShare } from './share.ts';
import { reducerWeight, weightOf } from './sizing.ts';
import { type SplitContext, splitScans, wholeScan } from './splits.ts';

/** What a finished stage wrote. */
export interface StageOutput {
  readonly columns: readonly Column[];
  readonly buckets?: number;
  readonly objects: readonly ShuffleObject[];
}

export interface StageContext extends SplitContext {
  readonly runId: string;
  readonly outputs: Readonly<Record<string, StageOutput>>;
}

/** Divides a stage whose inputs are ready into the shares of its tasks. There is always at least one. */
export async function sharesOf(stage: Stage, context: StageContext): Promise<Share[]> {
  const shares = [...(await splitShares(stage, context)), ...bucketShares(stage, context)];
  return shares.length > 0 ? shares : [INDIVISIBLE];
}

async function splitShares(stage: Stage, context: StageContext): Promise<Share[]> {
  const shares: Share[][] = [];
  for (const { name, from } of stage.inputs.filter(({ spread }) => spread === 'split')) {
    if ('table' in from) {
      shares.push((await splitScans(stage, from, context)).map((scan) => scanShare(name, scan)));
    } else {
      const pieces = allPieces(known(context.outputs[from.stage]).objects);
      shares.push(pieceShares(name, pieces, Math.ceil(weightOf(pieces) / reducerWeight(weightOf(pieces)))));
    }
  }
  return shares.flat();
}

function bucketShares(stage: Stage, { outputs, job }: StageContext): Share[] {
  const inputs = stage.inputs.flatMap(({ name, from, spread }) =>
    'stage' in from && (spread === 'partition' || spread === 'divisible')
      ? { name, divisible: spread === 'divisible', output: known(outputs[from.stage]) }
      : [],
  );
  if (inputs[0] === undefined) return [];
  const partitioned = inputs.map(({ output, ...input }) => ({ ...input, buckets: piecesByBucket(output.objects) }));
  return partitionShares(partitioned, inputs[0].output.buckets ?? 1, job.partitions !== undefined);
}

/** Gives the function that makes a share into a task. `place` tells apart tasks that must not stand in for each other. */
export async function taskMaker(
  stage: Stage,
  output: TaskOutput,
  context: StageContext,
): Promise<(share: Share, place: string) => Task> {
  const own = isOneTask(stage);
  const copies = await Promise.all(
    stage.inputs.map((input) => (input.spread === 'whole' ? wholeInput(input, own, context) : undefined)),
  );
  return (share, place) => {
    const spec: TaskSpec = {
      build: BUILD,
      salt: stage.work.volatile ? `${context.runId} ${stage.id} ${place}` : undefined,
      inputs: stage.inputs.map((input, position) => copies[position] ?? ownInput(input, share, context)),
      work: stage.work,
      columns: stage.columns,
      output,
    };
    return { id: digest(spec), spec };
  };
}

async function wholeInput({ name, from }: StageInput, own: boolean, context: StageContext): Promise<TaskInput> {
  if ('stage' in from) {
    const { columns, objects } = known(context.outputs[from.stage]);
    return { name, own, columns, pieces: allPieces(objects) };
  }
  const scan = await wholeScan(from, context);
  return scan ? { name, own, table: from.table, scan } : emptyTable(name, from, context);
}

function ownInput({ name, from }: StageInput, share: Share, context: StageContext): TaskInput {
  if ('stage' in from) {
    return {
      name,
      own: true,
      columns: known(context.outputs[from.stage]).columns,
      pieces: share.pieces?.[name] ?? [],
    };
  }
  const scan = share.scans?.[name];
  return scan ? { name, own: true, table: from.table, scan } : emptyTable(name, from, context);
}

function emptyTable(name: string, read: TableRead, { tables }: StageContext): TaskInput {
  const { columns } = known(tables[read.table]);
  // The one column that a table does not list is `filename`.
  const typeOf = (column: string): string => columns.find(({ name }) => name === column)?.type ?? 'VARCHAR';
  return {
    name,
    own: true,
    columns: read.columns.map((column) => ({ name: column, type: typeOf(column) })),
    pieces: [],
  };
}
