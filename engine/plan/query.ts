import type { Column } from '../model/column.ts';
import type { ParamValue, Strategy } from '../model/job.ts';
import type { Stage, StageSize } from '../model/stage.ts';
import type { TableSummary } from '../model/table.ts';
import type { JoinTally } from '../model/tally.ts';

/** All that planning one SELECT depends on. */
export interface Query {
  readonly sql: string;
  readonly params: Readonly<Record<string, ParamValue>>;
  /** What the SQL may name: the job's tables, and the results of earlier steps. */
  readonly relations: Readonly<Record<string, Relation>>;
  readonly settings: PlanSettings;
  /** Real sizes of the stages that have finished, by id. */
  readonly sizes: Readonly<Record<string, StageSize>>;
  /** By a join's alias in lower case, the tally that it is to keep if it can. */
  readonly tallies?: ReadonlyMap<string, string>;
}

export type Relation =
  { readonly kind: 'table'; readonly table: TableSummary } | { readonly kind: 'stage'; readonly stage: Stage };

export interface PlanSettings {
  readonly strategy: Strategy;
  readonly partitions?: number;
  /** The user set `strategy`, `splitSize` or `partitions`, so even a tiny job fans out. */
  readonly fanOut: boolean;
  /** The most memory that one task can have with a machine to itself. Absent on Lambda, where it has no more. */
  readonly machineBytes?: number;
  /** Memory of a task among many. */
  readonly taskBytes: number;
  /** Ids of the choices that have made a task run out of memory. */
  readonly revoked?: readonly string[];
  /** Divides the sizes at which plans change, so that a test's few rows get the plans of many. */
  readonly shrink?: number;
  /** Passes keys wherever that is right, whatever it gains. For tests. */
  readonly passesAllKeys?: boolean;
  /** When the run started, in ISO 8601: the time that every task sees. */
  readonly clock: string;
}

export interface QueryPlan {
  /** Each after those it reads. The last is the result, which has no buckets. A relation's stage is not repeated. */
  readonly stages: readonly Stage[];
  /** The result's names and types, or undefined where they depend on the data, as with PIVOT. */
  readonly columns: readonly Column[] | undefined;
  /** Plan again when any of these has finished: its size may change the stages that have not started. */
  readonly awaits: readonly string[];
  /** The tallies that its joins keep. */
  readonly counted?: readonly JoinTally[];
}
