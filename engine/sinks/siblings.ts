import { FanjoinError } from '../errors.ts';
import { describeAddress } from '../model/job.ts';
import type { Destination } from './sink.ts';

/** How a message starts if there is no use in going on to a backfill's other values. */
export const OVERWRITING = 'The values of --each would overwrite one another';

/** Whether a run of this stamp and params was for another value of the same backfill. */
export function isSibling({ backfillStart, paramsHash }: Destination, stamp?: string, params?: string): boolean {
  return backfillStart !== undefined && Number.parseInt(stamp ?? '', 10) >= backfillStart && params !== paramsHash;
}

/** A `where` may reach a partition that its run has no rows for, and that another value has. */
export function overlapError({ output }: Destination, partition: string): FanjoinError {
  const overlap = `one has rows for ${partition} of ${describeAddress(output)}, which the where of another takes in`;
  return new FanjoinError('job', `${OVERWRITING}: ${overlap}. Narrow output.where to what one value writes.`);
}
