import { setTimeout as sleep } from 'node:timers/promises';
import {
  DescribeExecutionCommand,
  type DescribeExecutionOutput,
  type ExecutionListItem,
  ListExecutionsCommand,
  SFNClient,
  StartExecutionCommand,
  StopExecutionCommand,
} from '@aws-sdk/client-sfn';
import { BUILD } from '../engine/build.ts';
import { FanjoinError, known } from '../engine/errors.ts';
import type { Job } from '../engine/model/job.ts';
import type { Progress } from '../engine/model/receipt.ts';
import type { SqlStep } from '../engine/model/step.ts';
import { RunResult, readReceipt } from '../engine/receipt/run-result.ts';
import type { RunRequest } from '../engine/schedule/index.ts';
import { Ledger } from '../engine/schedule/ledger.ts';
import { createStore, joinPath, putJson } from '../engine/store/index.ts';
import { type RunRef, WORK_LIFETIME_DAYS, workFolders } from '../engine/store/work-area.ts';
import { AWS_CLIENT_SETTINGS } from '../functions/aws-client.ts';
import { type ExecutionEnd, unrecordedFailure } from '../functions/ending.ts';
import { refuseLocalPaths } from '../functions/s3-only.ts';
import type { StackInput } from '../functions/stack-input.ts';
import manifest from '../package.json' with { type: 'json' };
import { followProgress } from './follow-progress.ts';
import { newRunId } from './run-locally.ts';
import { SENT_JOBS, type StackOutput } from './stack-output.ts';

const POLL_MS = 1000;
const RECENT_RUNS = 20;
/** How long the stack gets to write the receipt of a run that was ended from outside. */
const RECEIPT_PATIENCE_MS = 15_000;
/** DescribeExecution is eventually consistent, so it may deny a run that has just started. */
const NEW_RUN_PATIENCE_MS = 60_000;

/** Starts, follows and stops the runs of a deployed machine. */
export class StackClient {
  readonly #stack: StackOutput;
  readonly #stepFunctions = new SFNClient(AWS_CLIENT_SETTINGS);
  /** When each run was last known to exist, by its start or a description. */
  readonly #seenAt = new Map<string, number>();

  constructor(stack: StackOutput) {
    this.#stack = stack;
  }

  /** Starts a job, or the deployed job of that name, and gives the run's name. */
  async start(
    job: Job | string,
    options: Pick<StackInput, 'params' | 'cache' | 'audit' | 'backfill'>,
  ): Promise<string> {
    this.#refuseOtherBuild();
    const name = newRunId();
    const input: StackInput = { ...options, ...(typeof job === 'string' ? { job } : await this.#send(job, name)) };
    await this.#stepFunctions.send(
      new StartExecutionCommand({ stateMachineArn: this.#stack.stateMachine, name, input: JSON.stringify(input) }),
    );
    this.#seenAt.set(name, Date.now());
    return name;
  }

  /** Waits for a run to end. Throws a `RunFailure` if it failed, as a local run does. */
  async follow(id: string, onProgress?: (progress: Progress) => void): Promise<RunResult> {
    this.#refuseOtherBuild();
    const run = { id, work: this.#stack.work };
    let execution = await this.#describe(id);
    const stopFollowing = onProgress && followProgress(run, POLL_MS, onProgress);
    try {
      while (execution.status === 'RUNNING') {
        await sleep(POLL_MS);
        execution = await this.#describe(id);
      }
    } finally {
      await stopFollowing?.();
    }
    await awaitReceipt(run, execution, Number(execution.stopDate) + RECEIPT_PATIENCE_MS);
    const result = await RunResult.open(run);
    if (result) return result;
    const reason = `its receipt is gone. Receipts are kept for ${WORK_LIFETIME_DAYS} days.`;
    throw new FanjoinError('run', `Run ${id} ${execution.status?.toLowerCase()}, and ${reason}`);
  }

  /** Newest first. */
  async recent(): Promise<ExecutionListItem[]> {
    const request = { stateMachineArn: this.#stack.stateMachine, maxResults: RECENT_RUNS };
    return (await this.#stepFunctions.send(new ListExecutionsCommand(request))).executions ?? [];
  }

  /** False if it had ended already. */
  async cancel(id: string): Promise<boolean> {
    const { status, executionArn } = await this.#describe(id);
    if (status === 'RUNNING') await this.#stepFunctions.send(new StopExecutionCommand({ executionArn }));
    return status === 'RUNNING';
  }

  /** What a run that ended unfinished was asked to do, and the work area that has its finished tasks. */
  async unfinished(id: string): Promise<RunRequest & { readonly work: string }> {
    this.#refuseOtherBuild();
    const { work } = this.#stack;
    const { status } = await this.#describe(id);
    if (status === 'RUNNING') throw new FanjoinError('job', `Run ${id} is still going. Cancel it first.`);
    if (status === 'SUCCEEDED') throw new FanjoinError('job', `Run ${id} succeeded, so there is nothing to finish.`);
    const { request } = (await Ledger.load({ id, work }, createStore())).head;
    if (request.job.code) {
      const advice = `Run its file here, with the same tables and params, and with --work '${work}'.`;
      throw new FanjoinError('job', `The job of run ${id} is code, which is never fetched from a stack. ${advice}`);
    }
    refuseLocalPaths(request.job);
    return { ...request, work };
  }

  /** As a job file, which the stack checks for itself and which has no payload limit to fit. */
  async #send(job: Job, id: string): Promise<{ jobFile: string }> {
    if (job.code) {
      const advice = 'Name it in the `jobs` of the Fanjoin construct, deploy, and run it with --job NAME.';
      throw new FanjoinError('job', `This job is code, which reaches a stack only by deployment. ${advice}`);
    }
    refuseLocalPaths(job);
    const jobFile = joinPath(workFolders(this.#stack.work).root, SENT_JOBS, `${id}.json`);
    await putJson(createStore(), jobFile, asWritten(job));
    return { jobFile };
  }

  async #describe(id: string): Promise<DescribeExecutionOutput> {
    const executionArn = `${this.#stack.stateMachine.replace(':stateMachine:', ':execution:')}:${id}`;
    for (; ; await sleep(POLL_MS)) {
      try {
        const execution = await this.#stepFunctions.send(new DescribeExecutionCommand({ executionArn }));
        this.#seenAt.set(id, Date.now());
        return execution;
      } catch (error) {
        const { name } = error as Error;
        // All of an account's callers share a few of these calls a second.
        if (name === 'ThrottlingException') continue;
        if (!['ExecutionDoesNotExist', 'InvalidArn'].includes(name)) throw error;
        if (Date.now() - (this.#seenAt.get(id) ?? 0) < NEW_RUN_PATIENCE_MS) continue;
        throw new FanjoinError('job', `The stack has no run named "${id}". Leave the name out to list recent runs.`);
      }
    }
  }

  /** Progress and rows are read from the work area, whose layout belongs to one build. */
  #refuseOtherBuild(): void {
    const { fanjoin, build } = this.#stack;
    if (build === BUILD) return;
    throw new FanjoinError(
      'job',
      `The stack runs fanjoin ${fanjoin} (build ${build}), and this command is ${manifest.version} (build ${BUILD}).\n` +
        'Deploy the stack again with this one, or use the command of the project that deployed it.',
    );
  }
}

async function awaitReceipt(run: RunRef, ending: ExecutionEnd, deadline: number): Promise<void> {
  const store = createStore();
  for (;;) {
    const failure = unrecordedFailure(ending, await readReceipt(run, store));
    if (!failure) return;
    // An execution with no stop date gives a deadline of NaN.
    if (Number.isNaN(deadline) || Date.now() >= deadline) throw new FanjoinError(failure.kind, failure.message);
    await sleep(POLL_MS);
  }
}

/** A checked job differs from a job file only in its steps. */
export function asWritten({ steps, result, ...job }: Job): object {
  const written = (steps as readonly SqlStep[]).map(
    ({ name, sql, output, checks, expect }) =>
      [name, { sql, output: output && withoutEmptyPath(output), checks, expect }] as const,
  );
  const [name, { sql }] = known(written[result]);
  const tables = Object.fromEntries(Object.entries(job.tables).map(([table, spec]) => [table, withoutEmptyPath(spec)]));
  const keys = { ...job, tables, output: job.output && withoutEmptyPath(job.output) };
  return name ? { ...keys, steps: Object.fromEntries(written) } : { ...keys, sql };
}

/** That of a table in a catalog. */
function withoutEmptyPath({ path, ...keys }: { readonly path: string | readonly string[] }): object {
  return path.length > 0 ? { path, ...keys } : keys;
}
