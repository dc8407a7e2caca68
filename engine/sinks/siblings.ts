import { FanjoinError } from '../errors.ts';
import { describeAddress } from '../model/job.ts';
import type { Destination } from './sink.ts';

/** How a message starts if there is no use in going on to a backfill's other values. */
export const OVERWRITING = 'The values of --each would overwrite one another';

/** Whether another run was for another value of the same backfill. */
export function isSibling(
  { backfill, paramsHash }: Destination,
  other: { backfill?: string; params?: string },
): boolean {
  return backfill !== undefined && other.backfill === backfill && other.params !== paramsHash;
}

/** A `where` may reach a partition that its run has no rows for, and that another value has. */
export function overlapError({ output }: Destination, partition: string): FanjoinError {
  const overlap = `one has rows for ${partition} of ${describeAddress(output)}, which the where of another takes in`;
  return new FanjoinError('job', `${OVERWRITING}: ${overlap}. Narrow output.where to what one value writes.`);
}
