import type { Job } from '../model/job.ts';
import type { RunRef } from '../store/work-area.ts';

export interface RunRequest {
  readonly job: Job;
  /** Reuse tasks that earlier runs finished. */
  readonly cache: boolean;
  readonly audit: boolean;
  /** Started by a change: an emptied table is empty, and an input that changes ends the run as superseded. */
  readonly triggered?: boolean;
  /** Where to write a copy of the receipt, whatever the end. */
  readonly receiptPath?: string;
}

/** What the run's tasks have to work with. */
export interface Platform {
  readonly kind: 'local' | 'lambda';
  /** Of the machine, or of one function. */
  readonly cores: number;
  readonly memoryBytes: number;
  /** Most tasks at once, unless the job says otherwise. */
  readonly concurrency: number;
  /** Most pieces in one shuffle before it gets a merging stage. By default 250,000. */
  readonly maxPieces?: number;
}

/** One turn of the state machine's loop, as Plan and Advance return it. */
export interface Turn {
  readonly run: RunRef;
  /** `done` leads to Publish. */
  readonly next: 'map' | 'reduce' | 'done';
  readonly id: string;
  /** Counts from 1. */
  readonly number: number;
  /** 0, 1, 2 and so on: one per task. */
  readonly items: readonly number[];
  readonly count: number;
  readonly concurrency: number;
}
