import { BUILD } from '../build.ts';
import type { Block } from '../formats/format.ts';
import type { Column } from '../model/column.ts';
import type { Crash, Outcome } from '../model/outcome.ts';
import type { PieceIndex } from '../model/piece.ts';
import type { Receipt, StageReceipt, TableReceipt } from '../model/receipt.ts';
import type { Scan } from '../model/scan.ts';
import type { StageSize } from '../model/stage.ts';
import type { PlanSettings } from '../plan/index.ts';
import { type Consumption, nothingConsumed } from '../receipt/cost-model.ts';
import type { Destination } from '../sinks/index.ts';
import type { RunRef } from '../store/work-area.ts';
import type { Snapshot, Table } from '../tables/index.ts';
import { type JobPlan, planSettings } from './job-plan.ts';
import type { Shard } from './ledger.ts';
import type { Platform, RunRequest } from './request.ts';

/** What a run knows between two turns. Whatever grows with its files or its tasks is in a shard. */
export interface Head {
  /** No other build may go on from here. */
  readonly build: string;
  readonly run: RunRef;
  /** Its job's outputs have their params filled in once the run is prepared. */
  request: RunRequest;
  readonly platform: Platform;
  readonly startedAt: number;
  settings: PlanSettings;
  /** In the order of `outputsOf(job)`. */
  destinations: readonly Destination[];
  readonly tables: Record<string, Table>;
  readonly snapshots: Record<string, Shard<Snapshot>>;
  readonly sizes: Record<string, StageSize>;
  /** What footers have said of a scan, by its digest. */
  readonly blocks: Record<string, Shard<readonly Block[]>>;
  /** Dropped whenever something that it was planned from changes. */
  plan?: JobPlan;
  /** The current plan's stages, merging and gathering ones included. */
  stages: StageRecord[];
  /** By id, each stage that has had tasks, in this plan or an earlier one. */
  readonly entries: Record<string, StageEntry>;
  /** Objects that have gone from the work area. */
  readonly lost: string[];
  /** The turn whose outcomes are still to be collected. */
  turn?: { readonly id: string; readonly items: Shard<readonly TurnItem[]> };
  turns: number;
  /** Turns that a task's failure cut short. */
  halts: number;
  /** Calls that inline Maps have written to the execution's history. */
  inlineCalls: number;
  /** Requests and time of every attempt, and of the scheduling itself. */
  readonly spent: Consumption;
  /** What the receipt is to say of each table's data. */
  readonly remarks: Record<string, Omit<TableReceipt, 'objects' | 'bytes' | 'versions'>>;
  /** The audits whose quick count did not clear them, and that are therefore made in full. */
  suspects?: readonly string[];
  joins?: Receipt['joins'];
  /** Every task is done, and every check has passed. */
  isPublishing?: boolean;
  superseded?: boolean;
  /** What changed, if that is why the run is superseded. */
  reason?: string;
}

export interface TurnItem {
  readonly stage: string;
  readonly batch: number;
  readonly task: string;
  readonly kind: StageRecord['kind'];
}

export interface StageRecord extends Pick<StageReceipt, 'kind' | 'title'> {
  readonly id: string;
  readonly tables: readonly string[];
  readonly stages: readonly string[];
  readonly buckets?: number;
}

/** A stage's shares are derived, run and logged in batches of this many, so that no turn handles them all. */
export const BATCH_SHARES = 10_000;

export interface StageEntry {
  shares: number;
  batches: readonly BatchEntry[];
  /** Its large local files are cut into splits, since a task declined to read one whole. */
  cutsFiles?: boolean;
  /** One of its tasks ran out of memory, disk or time. */
  hasRunOut?: boolean;
  seal?: Seal;
}

export interface BatchEntry {
  log?: Shard<StageLog>;
  counts?: { readonly tasks: number; readonly done: number; readonly reused: number };
  /** `columns` is set where they depend on the data. */
  seal?: Pick<Seal, 'basis' | 'digest'> & Partial<Pick<Seal, 'columns'>>;
}

/** A finished stage. Its tasks are not derived again while its basis holds. */
export interface Seal {
  /** A digest of all that its tasks were derived from. */
  readonly basis: string;
  /** A digest of what they wrote. */
  readonly digest: string;
  readonly columns: readonly Column[];
  readonly buckets?: number;
  readonly bucketsPerFile?: number;
  /** Where its pieces are, if that would take several logs to find out. */
  readonly index?: Shard<PieceIndex>;
  /** The stages that its inputs came through, and then itself. */
  readonly records: readonly StageRecord[];
}

/** What is known of one batch's tasks. */
export interface StageLog {
  /** As last derived, in order, each with the scans that its reports are about. */
  tasks: readonly { readonly id: string; readonly scans: readonly Scan[] }[];
  /** By task id. A task that crashed, or whose input was lost, has none, and so counts as missing. */
  readonly outcomes: Record<string, Outcome & { readonly reused?: true }>;
  readonly crashes: Record<string, Crash & { readonly count: number }>;
}

export function newHead(run: RunRef, request: RunRequest, platform: Platform): Head {
  const startedAt = Date.now();
  return {
    build: BUILD,
    run,
    request,
    platform,
    startedAt,
    settings: planSettings(request.job, platform, run.work, startedAt),
    destinations: [],
    tables: {},
    snapshots: {},
    sizes: {},
    blocks: {},
    stages: [],
    entries: {},
    lost: [],
    turns: 0,
    halts: 0,
    inlineCalls: 0,
    spent: nothingConsumed(),
    remarks: {},
  };
}

/** Has the job planned again without these choices. */
export function revoke(head: Head, choices: readonly string[]): void {
  const { revoked = [] } = head.settings;
  if (choices.every((id) => revoked.includes(id))) throw new Error('INTERNAL Error: a repair would change nothing.');
  head.settings = { ...head.settings, revoked: [...revoked, ...choices] };
  head.plan = undefined;
}
