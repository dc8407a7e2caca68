import { FanjoinError } from '../errors.ts';

const MOST_ROUNDS = 100;

/** For a loop that goes round again when another run got in first. A server that misreports would never let it end. */
export function* rounds(output: string): Iterable<number> {
  for (let round = 1; round <= MOST_ROUNDS; round++) yield round;
  throw new FanjoinError(
    'run',
    `Cannot publish ${output}: what is written there does not show, or keeps changing. Check that no object has the name of a folder in its path, and that nothing else writes there.`,
  );
}
