import { Command, Option } from 'commander';
import { explainJob } from '../engine/cost/explain.ts';
import manifest from '../package.json' with { type: 'json' };
import { localEnvironment, runLocally } from '../statemachine/run-locally.ts';
import { interruptSignal } from './interrupt.ts';
import { type JobFlags, jobFromFlags, withJobFlags } from './job-flags.ts';
import { formatPlan } from './plan-tree.ts';
import { progressBars } from './progress-bars.ts';
import { type ReportFlags, reportRun } from './report.ts';

export interface RunFlags extends JobFlags, ReportFlags {
  readonly work?: string;
  readonly cache: boolean;
  readonly audit?: boolean;
}

function withRunFlags(command: Command): Command {
  return withJobFlags(command)
    .option(
      '--work <path>',
      'folder or s3:// prefix for shuffle objects and finished tasks (default: ~/.cache/fanjoin)',
    )
    .option('--no-cache', 'reuse no finished tasks')
    .option('--audit', "count each join's unmatched rows and duplicate keys")
    .option('--report <file>', 'write the receipt, as .json or as an .html page')
    .addOption(
      new Option('--format <format>', 'of standard output (default: a table on a terminal, else csv)').choices([
        'csv',
        'jsonl',
      ]),
    );
}

export function program(): Command {
  const fanjoin = new Command('fanjoin')
    .description('Joins and aggregates big files, here or on AWS, with no cluster.')
    .version(manifest.version)
    .exitOverride();

  withRunFlags(fanjoin.command('run').argument('[job]', 'a job file'))
    .description('run a job')
    .action(async (file: string | undefined, flags: RunFlags) => {
      const job = await jobFromFlags(file, flags);
      await reportRun(
        () => runLocally(job, { ...flags, signal: interruptSignal(), onProgress: progressBars() }),
        flags,
      );
    });

  withRunFlags(fanjoin.command('explain').argument('[job]', 'a job file'))
    .description('show the plan, its reasons and its estimated cost; run nothing')
    .action(async (file: string | undefined, flags: RunFlags) => {
      const options = { audit: flags.audit ?? false, ...localEnvironment(flags) };
      console.log(formatPlan(await explainJob(await jobFromFlags(file, flags), options)));
    });

  return fanjoin;
}
