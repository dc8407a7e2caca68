import { Command, Option } from 'commander';
import { FanjoinError } from '../engine/errors.ts';
import { checkTable } from '../engine/job/check.ts';
import { explainJob } from '../engine/schedule/explain.ts';
import manifest from '../package.json' with { type: 'json' };
import { localEnvironment, runLocally } from '../statemachine/run-locally.ts';
import type { CompactFlags } from './compact.ts';
import { interruptSignal } from './interrupt.ts';
import { type JobFlags, jobFromFlags, repeatable, withJobFlags, withSettings } from './job-flags.ts';
import { formatPlan } from './plan-tree.ts';
import { progressBars } from './progress-bars.ts';
import { type ReportFlags, reportRun } from './report.ts';
import type { FinishFlags, StackFlags } from './stack.ts';
import type { WatchFlags } from './watch.ts';

export interface RunFlags extends JobFlags, ReportFlags {
  readonly work?: string;
  readonly cache: boolean;
  readonly audit?: boolean;
  readonly stack?: string;
  /** The name of a deployed job. */
  readonly job?: string;
  readonly each?: readonly string[];
}

const STACK_FLAG = ['--stack <name>', 'the CloudFormation stack that has the Fanjoin construct'] as const;

function withRunFlags(command: Command): Command {
  const running = withJobFlags(command)
    .option(
      '--work <path>',
      'folder or s3:// prefix for shuffle objects and finished tasks (default: ~/.cache/fanjoin)',
    )
    .option('--no-cache', 'reuse no finished tasks')
    .option('--audit', "count each join's unmatched rows and duplicate keys");
  return withReportFlags(running);
}

function withReportFlags(command: Command): Command {
  const format = new Option('--format <format>', 'of standard output (default: a table on a terminal, else csv)');
  return command
    .option('--report <file>', 'write the receipt, as .json or as an .html page')
    .addOption(format.choices(['csv', 'jsonl']));
}

export function program(): Command {
  const fanjoin = new Command('fanjoin')
    .description('Joins and aggregates big files, here or on AWS, with no cluster.')
    .version(manifest.version)
    .exitOverride();

  withRunFlags(fanjoin.command('run').argument('[job]', 'a job file'))
    .description('run a job, here or on a deployed stack')
    .addOption(new Option(...STACK_FLAG).conflicts(['work', 'memory']))
    .option('--job <name>', 'with --stack: run the job that was deployed under this name')
    .option(
      '--each <name=values>',
      'run once for each value of a param: 2026-06-01..2026-06-30, 1..12 or a,b,c',
      repeatable,
    )
    .action(async (file: string | undefined, flags: RunFlags) => {
      const { stack } = flags;
      if (stack !== undefined) return (await import('./stack.ts')).runOnStack(file, { ...flags, stack });
      if (flags.job !== undefined) throw new FanjoinError('job', '--job names a deployed job, so it needs --stack.');
      if (flags.each) return (await import('./each.ts')).runEachLocally(file, flags);
      const job = await jobFromFlags(file, flags);
      const options = { ...flags, signal: interruptSignal(), onProgress: progressBars() };
      await reportRun(() => runLocally(job, options), flags);
    });

  withRunFlags(fanjoin.command('explain').argument('[job]', 'a job file'))
    .description('show the plan, its reasons and its estimated cost; run nothing')
    .action(async (file: string | undefined, flags: RunFlags) => {
      const options = { audit: flags.audit ?? false, ...localEnvironment(flags) };
      console.log(formatPlan(await explainJob(await jobFromFlags(file, flags), options)));
    });

  fanjoin
    .command('inspect')
    .argument('<path>', 'a file, folder or glob')
    .description('show the files, dialect, types and first rows found at a path, and the job file entry for them')
    .option('--set <key=value>', "set a table key, as in 'header=false'", repeatable)
    .action(async (path: string, flags: Pick<JobFlags, 'set'>) => {
      // A message says to set `tables.<name>.<key>`, so that form is taken too.
      const settings = flags.set?.map((setting) => `tables.data.${setting.replace(/^tables\.[^.=]+\./, '')}`);
      const { tables } = (await withSettings({ tables: { data: { path } } }, settings)) as {
        tables: { data: unknown };
      };
      const { inspect } = await import('./inspect.ts');
      process.stdout.write(await inspect(path, checkTable(tables.data, 'data', process.cwd())));
    });

  withRunFlags(fanjoin.command('watch').argument('[job]', 'a job file'))
    .description('run a job now, and again whenever its input changes, in a folder or on MinIO')
    .option('--wait-for <marker>', 'run only when this file arrives, as in _SUCCESS or sales=_SUCCESS', repeatable)
    .action(async (file: string | undefined, flags: WatchFlags) => (await import('./watch.ts')).watch(file, flags));

  fanjoin
    .command('compact')
    .argument('[path]', "an Iceberg table's folder")
    .description("merge an Iceberg table's small files, and expire its old snapshots")
    .option('--catalog <catalog>', 'in place of a path: glue, or the URL of a REST catalog')
    .option('--table <name>', 'with --catalog: database.name')
    .option('--keep <time>', 'how long to keep a snapshot that is no longer current, as in 12h (default: 7d)')
    .action(async (path: string | undefined, flags: CompactFlags) =>
      (await import('./compact.ts')).compact(path, flags),
    );

  withReportFlags(fanjoin.command('status').argument('[run]', "a run's name"))
    .description('follow a run on a stack, or list the recent ones')
    .requiredOption(...STACK_FLAG)
    .action(async (run: string | undefined, flags: StackFlags) => (await import('./stack.ts')).status(run, flags));

  withReportFlags(fanjoin.command('finish').argument('<run>', "a run's name"))
    .description('finish here a run that failed or was cancelled on a stack, reusing its tasks')
    .requiredOption(...STACK_FLAG)
    .option('--memory <size>', 'memory for one task on this machine, such as 8GB')
    .action(async (run: string, flags: FinishFlags) => (await import('./stack.ts')).finish(run, flags));

  fanjoin
    .command('cancel')
    .argument('<run>', "a run's name")
    .description('stop a run on a stack')
    .requiredOption(...STACK_FLAG)
    .action(async (run: string, flags: StackFlags) => (await import('./stack.ts')).cancel(run, flags));

  return fanjoin;
}
