import { setTimeout } from 'node:timers/promises';
import { digest } from '../digest.ts';
import { FanjoinError } from '../errors.ts';
import type { Store } from '../store/store.ts';
import { type Catalog, UnknownOutcome } from './catalogs/catalog.ts';
import type { Proposal } from './next-snapshot.ts';
import type { IcebergTable } from './table.ts';

export interface Transaction {
  /** Whether the table has this very commit already, as after a lost reply or a crash. */
  isIn(table: IcebergTable): boolean;
  /** The commit that would follow this version, if there is anything to commit. */
  propose(table: IcebergTable | undefined): Promise<Proposal | undefined>;
}

/** Another writer has changed what this one worked from, so that to try again would not help. */
export class Conflict extends FanjoinError {
  constructor(table: string, reason: string) {
    super('run', `${table} has a conflict: ${reason}. Nothing was written. Run it again.`);
  }
}

const MOST_ATTEMPTS = 100;
const MOST_LOST_REPLIES = 5;
const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 2000;

/** The same for every attempt of one run, which is how it knows its own commit. */
export function snapshotIdOf(nonce: string): bigint {
  return BigInt(`0x${digest(nonce).slice(0, 16)}`) >> 1n;
}

/** Proposes the commit on each newer version until one takes it. False if there was nothing to commit. */
export async function commit(catalog: Catalog, transaction: Transaction, store: Store): Promise<boolean> {
  let lostReplies = 0;
  let rejected: readonly string[] = [];
  for (let attempt = 1; attempt <= MOST_ATTEMPTS; attempt++) {
    try {
      const table = await catalog.load('write');
      if (table && transaction.isIn(table)) {
        await catalog.confirm?.(table);
        return true;
      }
      const proposal = await transaction.propose(table);
      // Not sooner, since a request that was sent twice can be rejected because of its own success.
      if (rejected.length > 0) await store.delete(rejected).catch(() => {});
      rejected = [];
      if (!proposal) return false;
      if (await catalog.commit(proposal.base, proposal.updates)) return true;
      rejected = proposal.written;
    } catch (error) {
      if (!(error instanceof UnknownOutcome)) throw error;
      if (++lostReplies === MOST_LOST_REPLIES) throw mayHaveCommitted(error.message);
    }
    await setTimeout(Math.random() * Math.min(FIRST_PAUSE_MS * 2 ** (attempt + lostReplies), LONGEST_PAUSE_MS));
  }
  throw new FanjoinError('run', `Other writers changed the table before each of ${MOST_ATTEMPTS} commits.`);
}

export function mayHaveCommitted(reason: string): FanjoinError {
  const advice = 'The commit may or may not have been made: look at the table before you repeat an append.';
  return new FanjoinError('run', `${reason}\n${advice}`);
}
