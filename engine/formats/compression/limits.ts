import { FanjoinError } from '../../errors.ts';
import { formatBytes, MB } from '../../units.ts';

/** Real data seldom shrinks to a fiftieth. */
const MAX_RATIO = 200;
/** Up to this size anything may, since it costs little. */
const HARMLESS_BYTES = 64 * MB;

/** Refuses a small file that would fill a disk. */
export function checkExpansion(path: string, packed: number, unpacked: number): void {
  if (unpacked <= Math.max(HARMLESS_BYTES, packed * MAX_RATIO)) return;
  const limit = `the limit of ${MAX_RATIO} times its size, for more than ${formatBytes(HARMLESS_BYTES)}`;
  throw new FanjoinError('data', `${path} expands past ${limit}.\nIf you trust it, unpack it first.`);
}

export function damaged(path: string, reason: string): FanjoinError {
  return new FanjoinError('data', `${path} is damaged, cut short or cannot be unpacked: ${reason}.`);
}
