import { BUILD, UPGRADED } from '../build.ts';
import { FanjoinError } from '../errors.ts';
import type { Usage } from '../model/object.ts';
import type { Crash, Outcome } from '../model/outcome.ts';
import type { Receipt, StageReceipt, TableReceipt } from '../model/receipt.ts';
import type { StageSize } from '../model/stage.ts';
import type { PlanSettings } from '../plan/index.ts';
import type { Destination } from '../sinks/index.ts';
import { getJson, putJson } from '../store/json.ts';
import type { Store } from '../store/store.ts';
import { type RunRef, runPath } from '../store/work-area.ts';
import type { Snapshot, Table } from '../tables/index.ts';
import type { JobPlan } from './job-plan.ts';
import type { Platform, RunRequest } from './request.ts';

/** The checkpoint: everything that a run knows between two turns. */
export interface RunState {
  /** No other build may go on from here. */
  readonly build: string;
  readonly run: RunRef;
  readonly request: RunRequest;
  readonly platform: Platform;
  readonly startedAt: number;
  settings: PlanSettings;
  /** In the order of `outputsOf(job)`. */
  destinations: readonly Destination[];
  readonly tables: Record<string, Table>;
  readonly snapshots: Record<string, Snapshot>;
  readonly sizes: Record<string, StageSize>;
  /** Dropped whenever something that it was planned from changes. */
  plan?: JobPlan;
  /** The current plan's stages, merging ones included, with their tasks once those are known. */
  stages: StageRecord[];
  /** By task id. Crashes and lost data are not kept here, so those tasks count as missing. */
  readonly outcomes: Record<string, Outcome & { readonly reused?: true }>;
  readonly crashes: Record<string, Crash & { readonly count: number }>;
  /** The turn whose outcomes are still to be folded in, with each item's task id. */
  turn?: { readonly id: string; readonly tasks: readonly string[] };
  turns: number;
  /** Turns that a task's trouble cut short. */
  halts: number;
  /** Requests and time of every attempt, and of the scheduling itself. */
  readonly spent: Usage & { invocations: number; milliseconds: number };
  /** What the receipt is to say of each table's data. */
  readonly remarks: Record<string, Pick<TableReceipt, 'badRows' | 'rejects' | 'madeText'>>;
  joins?: Receipt['joins'];
  superseded?: boolean;
}

export interface StageRecord extends Pick<StageReceipt, 'kind' | 'title'> {
  readonly id: string;
  readonly tables: readonly string[];
  readonly stages: readonly string[];
  readonly buckets?: number;
  tasks: readonly string[];
}

export async function loadState(run: RunRef, store: Store): Promise<RunState> {
  const state = await getJson<RunState>(store, runPath(run, 'state.json'));
  if (!state)
    throw new FanjoinError('run', `The state of run ${run.id} is no longer in ${run.work}. Run the job again.`);
  if (state.build !== BUILD) throw new FanjoinError(UPGRADED.kind, UPGRADED.message);
  return state;
}

export async function saveState(state: RunState, store: Store): Promise<void> {
  await putJson(store, runPath(state.run, 'state.json'), state);
}

export function spend({ spent }: RunState, usage: Usage, milliseconds: number): void {
  spent.get += usage.get;
  spent.put += usage.put;
  spent.list += usage.list;
  spent.bytesRead += usage.bytesRead;
  spent.invocations += 1;
  spent.milliseconds += milliseconds;
}
