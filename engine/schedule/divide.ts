import { known } from '../errors.ts';
import { allPieces, piecesByBucket } from '../model/piece.ts';
import type { Stage, StageInput } from '../model/stage.ts';
import { bucketsPerFileFor, isMerging, mergingShares, mergingStage } from './merging.ts';
import { partitionShares } from './partitions.ts';
import { INDIVISIBLE, pieceShares, type Share, scanShare } from './share.ts';
import { reducerWeight, weightOf } from './sizing.ts';
import { type SplitContext, splitScans } from './splits.ts';
import type { StageOutput } from './stage-output.ts';

export interface StageContext extends SplitContext {
  /** What a finished stage wrote. */
  outputOf(stage: string): Promise<StageOutput>;
  /** Sees to a stage that the plan does not have, and says whether it has finished. */
  finish(stage: Stage): Promise<boolean>;
}

/** A stage as its tasks will run it. */
export interface Division {
  /** Its inputs may now come through merging stages. */
  readonly stage: Stage;
  /** What it reads of each earlier stage, by the input's name. */
  readonly outputs: ReadonlyMap<string, StageOutput>;
  /** One for each task. There is always at least one. */
  readonly shares: readonly Share[];
  /** How many buckets each task writes to, and how many of those share a file. */
  readonly span?: number;
  readonly bucketsPerFile?: number;
}

/**
 * Divides a stage whose inputs are ready among its tasks, for a run and for a forecast alike. Undefined while a merging
 * stage that it needs has not finished.
 */
export async function divide(stage: Stage, context: StageContext): Promise<Division | undefined> {
  const outputs = new Map<string, StageOutput>();
  const inputs: StageInput[] = [];
  let isReady = true;
  for (const input of stage.inputs) {
    const output = 'stage' in input.from && (await context.outputOf(input.from.stage));
    const merging = output && !isMerging(stage) && isPartitioned(input) && mergingStage(output);
    if (output) outputs.set(input.name, output);
    if (merging && !(await context.finish(merging))) isReady = false;
    inputs.push(merging ? { ...input, from: { stage: merging.id } } : input);
  }
  if (!isReady) return undefined;
  if (inputs.some((input) => !stage.inputs.includes(input))) return divide({ ...stage, inputs }, context);

  const [coarse] = isMerging(stage) ? outputs.values() : [];
  const found = coarse
    ? mergingShares(coarse)
    : [...(await splitShares(stage, outputs, context)), ...bucketShares(stage, outputs, context)];
  const shares = found.length > 0 ? found : [INDIVISIBLE];
  const span = coarse ? coarse.bucketsPerFile : stage.buckets;
  const bucketsPerFile = span && bucketsPerFileFor(shares.length, span, context.ledger.head.platform.maxPieces);
  return { stage, outputs, shares, span, bucketsPerFile };
}

function isPartitioned({ spread }: StageInput): boolean {
  return spread === 'partition' || spread === 'divisible';
}

async function splitShares(stage: Stage, outputs: Division['outputs'], context: SplitContext): Promise<Share[]> {
  const shares: Share[][] = [];
  for (const { name, from } of stage.inputs.filter(({ spread }) => spread === 'split')) {
    if ('table' in from) {
      shares.push((await splitScans(stage, from, context)).map((scan) => scanShare(name, scan)));
    } else {
      const pieces = allPieces(known(outputs.get(name)).objects);
      shares.push(pieceShares(name, pieces, Math.ceil(weightOf(pieces) / reducerWeight(weightOf(pieces)))));
    }
  }
  return shares.flat();
}

function bucketShares(stage: Stage, outputs: Division['outputs'], { ledger }: SplitContext): Share[] {
  const inputs = stage.inputs.filter(isPartitioned).map(({ name, spread }) => {
    const { objects, buckets: count = 1 } = known(outputs.get(name));
    return { name, divisible: spread === 'divisible', count, buckets: piecesByBucket(objects) };
  });
  return inputs[0] ? partitionShares(inputs, inputs[0].count, ledger.head.request.job.partitions !== undefined) : [];
}
