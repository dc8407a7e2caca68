import { MB } from '../units.ts';
import type { PlanSettings } from './query.ts';

const BUCKET_BYTES = 64 * MB;
const BUCKET_STEPS = [4, 16, 64, 256, 1024, 4096];
const MAX_BUCKETS = 16_384;

/** For a shuffle of this size before compression. In large steps, so that tasks keep their ids while the tables grow. */
export function bucketsFor(bytes: number, { partitions }: PlanSettings): number {
  return partitions ?? BUCKET_STEPS.find((count) => bytes <= count * BUCKET_BYTES) ?? MAX_BUCKETS;
}
