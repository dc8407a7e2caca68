import { digest } from '../digest.ts';
import type { Choice } from '../model/stage.ts';
import { GB, MB, TB } from '../units.ts';
import type { PlanSettings } from './query.ts';

/**
 * The steps are large, so that tasks keep their ids while the tables grow. Each bucket costs every mapper a file, about
 * a millisecond, so buckets hold more once there are enough to share out.
 */
const BUCKET_STEPS = [
  { buckets: 4, upTo: 256 * MB },
  { buckets: 16, upTo: GB },
  { buckets: 64, upTo: 8 * GB },
  { buckets: 256, upTo: 32 * GB },
  { buckets: 1024, upTo: 128 * GB },
  { buckets: 4096, upTo: 512 * GB },
  { buckets: 16_384, upTo: 8 * TB },
];
const MAX_BUCKETS = 65_536;
const FINER = { factor: 16, most: 200_000 };

export interface Bucketing {
  readonly buckets: number;
  /** For the stages that read them by partition, until it is revoked. */
  readonly choices: readonly Choice[];
}

/** For a shuffle of this size before compression. `keys` tells it from the job's other shuffles. */
export function bucketsFor(bytes: number, keys: unknown, { partitions, revoked }: PlanSettings): Bucketing {
  const buckets = partitions ?? BUCKET_STEPS.find(({ upTo }) => bytes <= upTo)?.buckets ?? MAX_BUCKETS;
  const id = digest(['buckets', keys]);
  if (revoked?.includes(id)) return { buckets: Math.min(buckets * FINER.factor, FINER.most), choices: [] };
  return { buckets, choices: [{ id, kind: 'buckets' }] };
}
