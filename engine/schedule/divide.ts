import { known } from '../errors.ts';
import type { Piece } from '../model/piece.ts';
import type { Stage, StageInput } from '../model/stage.ts';
import { storageOf } from '../receipt/aws-model.ts';
import { sum } from '../units.ts';
import type { RunContext } from './ledger.ts';
import { type PartitionedInput, partitionShares } from './partitions.ts';
import { rangeShares } from './range-shares.ts';
import { bucketsPerFileFor, gatheringStage, isMerging, mergingStage, regroupingShares } from './regrouping.ts';
import { INDIVISIBLE, pieceShares, type Share, scanShare } from './share.ts';
import { HEAVY_REDUCER, reducerWeight, weightForRequests, weightOf } from './sizing.ts';
import { splitScans } from './splits.ts';
import type { StageOutput } from './stage-output.ts';

export interface StageContext extends RunContext {
  /** What a finished stage wrote. */
  outputOf(stage: string): Promise<StageOutput>;
  /** Sees to a stage that the plan does not have, and says whether it has finished. */
  finish(stage: Stage): Promise<boolean>;
}

/** A stage whose inputs may come through merging and gathering stages. */
interface Reader {
  readonly stage: Stage;
  /** What it reads of each earlier stage, by the input's name. */
  readonly outputs: ReadonlyMap<string, StageOutput>;
}

/** A stage as its tasks will run it. */
export interface Division extends Reader {
  /** One for each task. There is always at least one. */
  readonly shares: readonly Share[];
  /** How many buckets each task writes to, and how many of those share a file. */
  readonly span?: number;
  readonly bucketsPerFile?: number;
}

/** The stage cannot be divided as it was planned, so these choices have to go. */
export interface Refusal {
  readonly revoked: readonly string[];
}

/**
 * Divides a stage whose inputs are ready among its tasks, for a run and for a forecast alike. Undefined while a merging
 * or gathering stage that it needs has not finished.
 */
export async function divide(planned: Stage, context: StageContext): Promise<Division | Refusal | undefined> {
  const outputs = new Map<string, StageOutput>();
  for (const { name, from } of planned.inputs)
    if ('stage' in from) outputs.set(name, await context.outputOf(from.stage));

  const merged = await readThrough({ stage: planned, outputs }, context, (input, output, reader) =>
    isPartitioned(input) && needsMerging(reader, context) ? mergingStage(output, planned) : undefined,
  );
  if (!merged) return undefined;
  const sorted = await rangeShares(planned, context);
  if (!sorted) return { revoked: (planned.choices ?? []).flatMap(({ id, kind }) => (kind === 'order' ? id : [])) };
  const found = regroupingShares(planned, outputs) ?? [
    ...sorted,
    ...(await splitShares(merged, context)),
    ...bucketShares(merged, context),
  ];
  const shares = found.length > 0 ? found : [INDIVISIBLE];
  const gathered = await readThrough(merged, context, ({ spread }, output) =>
    spread === 'whole' ? gatheringStage(output, shares.length) : undefined,
  );

  const { platform, run } = context.ledger.head;
  const span = isMerging(planned) ? [...outputs.values()][0]?.bucketsPerFile : planned.buckets;
  const maxPieces = platform.maxPieces ?? storageOf(run.work).maxPieces;
  return (
    gathered && { ...gathered, shares, span, bucketsPerFile: span && bucketsPerFileFor(shares.length, span, maxPieces) }
  );
}

/** Puts the stages that `between` asks for ahead of each input, until it asks for none. Undefined while one is to run. */
async function readThrough(
  reader: Reader,
  context: StageContext,
  between: (input: StageInput, output: StageOutput, reader: Reader) => Stage | undefined,
): Promise<Reader | undefined> {
  const outputs = new Map(reader.outputs);
  const inputs = [...reader.stage.inputs];
  let isReady = true;
  for (const [position, input] of inputs.entries()) {
    const output = outputs.get(input.name);
    const stage = output && between(input, output, reader);
    if (!stage) continue;
    inputs[position] = { ...input, from: { stage: stage.id } };
    if (await context.finish(stage)) outputs.set(input.name, await context.outputOf(stage.id));
    else isReady = false;
  }
  if (inputs.every((input) => reader.stage.inputs.includes(input))) return reader;
  return isReady ? readThrough({ stage: { ...reader.stage, inputs }, outputs }, context, between) : undefined;
}

function isPartitioned({ spread }: StageInput): boolean {
  return spread === 'partition' || spread === 'divisible';
}

function needsMerging(reader: Reader, { ledger }: RunContext): boolean {
  const { request, entries } = ledger.head;
  if (isMerging(reader.stage)) return false;
  if (request.job.partitions !== undefined || entries[reader.stage.id]?.hasRunOut) return true;
  const { inputs, count } = asWritten(reader);
  const weightAt = (bucket: number): number => sum(inputs, ({ buckets }) => weightOf(buckets.get(bucket)));
  const weights = Array.from({ length: count }, (_, bucket) => weightAt(bucket));
  const most = Math.max(HEAVY_REDUCER, reducerWeight(sum(weights, Number)));
  return weights.some((weight) => weight > most);
}

/** A stage's partitioned inputs. Buckets that share a file in any of them count as one in all. */
function asWritten({ stage, outputs }: Reader): { inputs: PartitionedInput[]; count: number } {
  const read = stage.inputs.filter(isPartitioned).map((input) => ({ ...input, ...known(outputs.get(input.name)) }));
  const step = Math.max(1, ...read.map(({ bucketsPerFile = 1 }) => bucketsPerFile));
  const inputs = read.map(({ name, spread, pieces }) => {
    const get = (bucket: number): Piece[] =>
      Array.from({ length: step }, (_, at) => pieces.get(bucket * step + at)).flat();
    return { name, divisible: spread === 'divisible', buckets: { get } };
  });
  return { inputs, count: read[0] ? Math.ceil((read[0].buckets ?? 1) / step) : 0 };
}

async function splitShares({ stage, outputs }: Reader, context: RunContext): Promise<Share[]> {
  const shares: Share[][] = [];
  for (const { name, from } of stage.inputs.filter(({ spread }) => spread === 'split')) {
    if ('table' in from) {
      shares.push((await splitScans(stage, from, context)).map((scan) => scanShare(name, scan)));
    } else {
      const pieces = known(outputs.get(name)).pieces.byObject();
      shares.push(pieceShares(name, pieces, Math.ceil(weightOf(pieces) / reducerWeight(weightOf(pieces)))));
    }
  }
  return shares.flat();
}

function bucketShares(reader: Reader, { ledger }: RunContext): Share[] {
  const { inputs, count } = asWritten(reader);
  const { shareBytes } = reader.stage;
  if (shareBytes !== undefined) return partitionShares(inputs, count, false, shareBytes);
  const { request, run } = ledger.head;
  const read = inputs.map(({ name }) => known(reader.outputs.get(name)).pieces);
  const writers = sum(read, (pieces) => pieces.count / Math.max(1, pieces.buckets.length));
  const leastWeight = weightForRequests(weightOf(read.map(({ total }) => total)), writers, storageOf(run.work));
  return partitionShares(inputs, count, request.job.partitions !== undefined, leastWeight);
}
