import type { Expectation } from '../model/job.ts';
import type { JoinTally } from '../model/tally.ts';
import type { RowCheck } from './checks.ts';

/**
 * Something to be judged once a run's stages have finished. Most things hold, so each is first counted as cheaply as
 * can be, on the job's own stages if possible. Only what that does not clear is a suspect, and gets the queries that
 * find examples.
 */
export type Audit = RowsAudit | CheckAudit | JoinAudit;

export interface RowsAudit {
  readonly kind: 'rows';
  readonly key: string;
  readonly stage: string;
  readonly least: number;
}

export interface CheckAudit {
  readonly kind: 'check';
  /** What it is called among the suspects. */
  readonly id: string;
  readonly check: RowCheck;
  /** The stage whose rows it is about. */
  readonly stage: string;
  readonly by:
    | { readonly tally: string }
    /** A stage that has no rows if the check holds. */
    | { readonly repeats: string }
    /** The stage of a `breachQuery`. */
    | { readonly breaches: string };
}

export interface JoinAudit {
  readonly kind: 'join';
  readonly id: string;
  /** Unique in the job. */
  readonly alias: string;
  /** By where the job says each: `expect.users`. */
  readonly expectations: Readonly<Record<string, Expectation>>;
  readonly by: ByTally | ByCounts | ByFindings;
}

interface ByTally {
  /** The job's own, which keeps the tally. */
  readonly stage: string;
  readonly tally: JoinTally;
  /** A stage that has no rows if the joined table repeats no key. */
  readonly repeats: string;
}

interface ByCounts {
  /** The stage of a `countsQuery`. */
  readonly counts: string;
}

interface ByFindings {
  /** The stage of an `auditQuery`. */
  readonly findings: string;
}
