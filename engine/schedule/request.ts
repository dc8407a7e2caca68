import type { Job } from '../model/job.ts';
import type { RunRef } from '../store/work-area.ts';

export interface RunRequest {
  readonly job: Job;
  /** Reuse tasks that earlier runs finished. */
  readonly cache: boolean;
  readonly audit: boolean;
  /** Started by a change: an emptied table is empty, and an input that changes ends the run as superseded. */
  readonly triggered?: boolean;
  /** By table, the name of a file that says that it is complete. A table that has changed since is not read. */
  readonly markers?: Readonly<Record<string, string>>;
  /** Nobody asked for the run, so a table that has no marker yet is not read either. */
  readonly startedByChange?: boolean;
  readonly backfill?: Backfill;
  /** Where to write a copy of the receipt, whatever the end. */
  readonly receiptPath?: string;
}

/** Says that a run is one of several, for the values of one param. */
export interface Backfill {
  readonly param: string;
  /** The id of the first of them, unless this is it. */
  readonly first?: string;
  /** The id of one that has succeeded, whose inferred types this one starts from. */
  readonly after?: string;
}

/** What the run's tasks have to work with. */
export interface Platform {
  readonly kind: 'local' | 'lambda';
  /** Of the machine, or of one function. */
  readonly cores: number;
  readonly memoryBytes: number;
  /** Most tasks at once, unless the job says otherwise. */
  readonly concurrency: number;
  /** Most pieces in one shuffle before it gets a merging stage. By default its bucket's kind decides. */
  readonly maxPieces?: number;
}

/** One turn of the state machine's loop, as Plan and Advance return it. */
export interface Turn extends Dispatch {
  readonly run: RunRef;
  readonly id: string;
}

/** How a turn's tasks are dealt to calls of the function, and those to Maps. */
export interface Dispatch {
  /** The kind of Map. `done` leads to Publish. */
  readonly next: 'inline' | 'distributed' | 'done';
  readonly tasks: number;
  readonly calls: number;
  /** The calls, numbered from 0, that each inline Map makes. */
  readonly groups: readonly (readonly number[])[];
  readonly groupsAtOnce: number;
  /** Calls at once in each group. */
  readonly lanes: number;
}
