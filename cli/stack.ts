import { FanjoinError } from '../engine/errors.ts';
import { jobSchema } from '../engine/job/schema.ts';
import type { Job } from '../engine/model/job.ts';
import { findStack } from '../statemachine/find-stack.ts';
import { runLocally } from '../statemachine/run-locally.ts';
import { StackClient } from '../statemachine/stack-client.ts';
import type { RunFlags } from './commands.ts';
import { checkEach, eachOf, type Runner, runEach } from './each.ts';
import { interruptSignal } from './interrupt.ts';
import { jobFromFlags, paramsFromFlags } from './job-flags.ts';
import { progressBars } from './progress-bars.ts';
import { type ReportFlags, reportRun } from './report.ts';
import { formatTable, textColumns } from './table.ts';
import { formatSeconds, say } from './terminal.ts';

export interface StackFlags extends ReportFlags {
  readonly stack: string;
}

export interface FinishFlags extends StackFlags {
  readonly memory?: string;
}

/** Each may have as many tasks at once as the stack allows one run. */
const RUNS_AT_ONCE = 4;

/** What can be said about a run of a deployed job. Every other flag would change the job. */
const DEPLOYED_JOB_FLAGS = ['stack', 'job', 'param', 'each', 'cache', 'audit', 'report', 'format'];

export async function runOnStack(file: string | undefined, flags: RunFlags & StackFlags): Promise<void> {
  const { stack, cache, audit } = flags;
  const changesJob = file !== undefined || Object.keys(flags).some((flag) => !DEPLOYED_JOB_FLAGS.includes(flag));
  if (flags.job !== undefined && changesJob) {
    throw new FanjoinError('job', '--job runs a job as it was deployed. Only --param and --each can change it.');
  }
  const job = flags.job ?? (await jobFromFlags(file, flags, { allowsStandardInput: false }));
  const params = flags.job === undefined ? undefined : paramsFromFlags(flags);
  if (flags.each) return runEachOnStack(job, params, flags);
  await reportRun(async () => {
    const client = await connect(stack);
    const run = await client.start(job, { cache, audit, params });
    say(`Started ${run}. It goes on without this terminal: fanjoin status|cancel ${run} --stack ${stack}`, 'dim');
    return client.follow(run, progressBars());
  }, flags);
}

async function runEachOnStack(
  job: Job | string,
  fixed: Job['params'] | undefined,
  flags: RunFlags & StackFlags,
): Promise<void> {
  const { stack, cache, audit } = flags;
  const each = eachOf(flags);
  if (typeof job !== 'string') checkEach(job, each);
  const client = await connect(stack);
  const run: Runner['run'] = async (params, backfill) =>
    client.follow(await client.start(job, { cache, audit, backfill, params: { ...fixed, ...params } }));
  say('Keep this terminal open: it starts each value when its turn comes.', 'dim');
  await runEach(each, { atOnce: RUNS_AT_ONCE, run }, flags);
}

export async function status(run: string | undefined, flags: StackFlags): Promise<void> {
  const client = await connect(flags.stack);
  if (run !== undefined) return reportRun(() => client.follow(run, progressBars()), flags);
  const rows = (await client.recent()).map(({ name = '', status = '', startDate = new Date(), stopDate }) => [
    name,
    status.toLowerCase().replace('_', ' '),
    startDate.toISOString().replace(/\.\d+/, ''),
    formatSeconds(((stopDate ?? new Date()).getTime() - startDate.getTime()) / 1000),
  ]);
  const columns = textColumns('run', 'status', 'started', 'time');
  // Never clipped, since a run's name is there to be copied.
  console.log(formatTable(columns, rows, Number.POSITIVE_INFINITY));
}

/** Runs a stack's unfinished job on this machine, in the stack's work area, whose tasks it therefore reuses. */
export async function finish(run: string, flags: FinishFlags): Promise<void> {
  const { data: memory, error } = jobSchema.shape.memory.safeParse(flags.memory);
  if (error) throw new FanjoinError('job', `--memory takes a size of 128MB or more, not "${flags.memory}".`);
  const { job, ...options } = await (await connect(flags.stack)).unfinished(run);
  const here = { ...options, cache: true, signal: interruptSignal(), onProgress: progressBars() };
  await reportRun(() => runLocally({ ...job, concurrency: undefined, memory }, here), flags);
}

export async function cancel(run: string, { stack }: StackFlags): Promise<void> {
  const stopped = await (await connect(stack)).cancel(run);
  say(stopped ? `Stopped ${run}. Its finished tasks will be reused.` : `${run} had already ended.`);
}

async function connect(stack: string): Promise<StackClient> {
  return new StackClient(await findStack(stack));
}
