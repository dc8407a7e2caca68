import { GB } from '../units.ts';
import { AWS, S3, type Storage } from './aws-model.ts';

/** How many ranges a task fetches at once. */
const READS_AT_ONCE = 16;

export interface Consumption {
  /** Of all functions together. */
  seconds: number;
  calls: number;
  transitions: number;
  get: number;
  put: number;
  list: number;
  /** Read from buckets in other regions. */
  remoteBytes: number;
  /** Requests that are not counted above, and bytes written. */
  readonly shuffle: { get: number; put: number; bytes: number };
}

/** What one task reads. */
export interface TaskLoad {
  readonly kind: 'map' | 'reduce';
  readonly bytes: number;
  readonly ranges: number;
}

export function nothingConsumed(): Consumption {
  const shuffle = { get: 0, put: 0, bytes: 0 };
  return { seconds: 0, calls: 0, transitions: 0, get: 0, put: 0, list: 0, remoteBytes: 0, shuffle };
}

/** How long one task would take on Lambda. */
export function taskSeconds({ kind, bytes, ranges }: TaskLoad, shuffle: Storage): number {
  const [rate, { requestSeconds }] =
    kind === 'map' ? [AWS.networkBytesPerSecond, S3] : [AWS.reducerBytesPerSecond, shuffle];
  return AWS.taskOverheadSeconds + bytes / rate + (ranges / READS_AT_ONCE) * requestSeconds;
}

export function priceOf(used: Consumption, { dollars }: Storage, functionBytes: number = AWS.functionBytes): number {
  return (
    used.seconds * (functionBytes / GB) * AWS.dollars.gigabyteSecond +
    used.calls * AWS.dollars.call +
    used.transitions * AWS.dollars.transition +
    (used.put + used.list) * S3.dollars.put +
    used.get * S3.dollars.get +
    (used.remoteBytes / GB) * AWS.dollars.gigabyteFromOtherRegion +
    used.shuffle.get * dollars.get +
    used.shuffle.put * dollars.put +
    (used.shuffle.bytes / GB) * dollars.gigabyteWrittenAndRead
  );
}

export function formatDollars(dollars: number): string {
  if (dollars >= 0.1 || dollars === 0) return `$${dollars.toFixed(2)}`;
  const decimalsForTwoDigits = 1 - Math.floor(Math.log10(dollars));
  return `$${dollars.toFixed(Math.min(8, decimalsForTwoDigits))}`;
}
