import type { Failure } from '../errors.ts';
import { sum } from '../units.ts';
import type { Column } from './column.ts';
import type { Usage } from './object.ts';
import type { ShuffleObject } from './piece.ts';
import type { ScanReport } from './scan-report.ts';

/** How one attempt at a task ended. A failure is an outcome too, for Advance to repair or report. */
export type Outcome = Ending & {
  /** What it found in each table input, in the spec's order. Empty if it did not get that far. */
  readonly reports: readonly ScanReport[];
  readonly startedAt: number;
  readonly milliseconds: number;
  readonly usage: Usage;
};

export type Ending =
  | ({ readonly status: 'done' } & TaskResult)
  /** A guess about a table was wrong, or its data is bad. The reports say which. */
  | { readonly status: 'void' }
  /** It would fail again. That counts only once the guesses that it stood on are proven. */
  | { readonly status: 'failed'; readonly failure: Failure }
  /** An earlier task's data has gone. */
  | { readonly status: 'lost'; readonly object: string }
  | Crash;

/** It ran out of something, or crashed more often than it was retried. */
export interface Crash {
  readonly status: 'crashed';
  readonly lacking?: Resource;
  readonly message: string;
}

export type Resource = 'memory' | 'disk' | 'time';

export interface TaskResult {
  readonly rowsIn: number;
  readonly rowsOut: number;
  /** Absent when there are no rows. */
  readonly shuffle?: ShuffleObject;
  readonly parts?: readonly WorkPart[];
  /** What the job's own code counted. */
  readonly counters?: Readonly<Record<string, number>>;
  /** What the query counted on the side. */
  readonly tallies?: Readonly<Record<string, number>>;
  /** Only where the spec could not say. */
  readonly columns?: readonly Column[];
}

/** A part of the output, waiting in the work area. */
export interface WorkPart {
  readonly name: string;
  /** Where it belongs in the output: '' or `column=value/`. */
  readonly folder: string;
  readonly rows: number;
  readonly bytes: number;
  /** Of a part of a partition, for telling whether that has changed. The sum is for rows in no order. */
  readonly rowHashSum?: string;
  readonly fileHash?: string;
  /** What a table's metadata is to say of it, in its sink's own terms. */
  readonly facts?: unknown;
}

export type DoneOutcome = Outcome & { readonly status: 'done' };

/** The objects that an outcome stands on. */
export function objectsOf(outcome: Outcome): readonly { readonly name: string; readonly bytes: number }[] {
  if (outcome.status !== 'done') return [];
  const { shuffle, parts = [] } = outcome;
  return shuffle ? [{ name: shuffle.name, bytes: sum(shuffle.index, ([, bytes]) => bytes) }] : parts;
}
