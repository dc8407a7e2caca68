import pMap from 'p-map';
import type { Store } from '../store/index.ts';

export const COPIES_AT_ONCE = 32;

/** A file that must be in the output before a commit can name it. Any process may copy it, any number of times. */
export interface Copy {
  readonly from: string;
  readonly to: string;
  readonly bytes: number;
}

/** Fails only once no copy is under way any more, so that the caller can clear up. */
export async function makeCopies(copies: readonly Copy[], store: Store): Promise<void> {
  const errors: unknown[] = [];
  const copy = async ({ from, to }: Copy): Promise<void> => {
    if (errors.length > 0) return;
    await store.write(to, { concat: [from] }, { durable: true }).catch((error) => errors.push(error));
  };
  await pMap(copies, copy, { concurrency: COPIES_AT_ONCE });
  if (errors.length > 0) throw errors[0];
}
