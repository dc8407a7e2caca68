import * as z from 'zod/mini';
import { FanjoinError } from '../engine/errors.ts';
import { checkJob } from '../engine/job/check.ts';
import { readJobFile } from '../engine/job/job-file.ts';
import { jobSchema } from '../engine/job/schema.ts';
import { withSqlFiles } from '../engine/job/sql-files.ts';
import { type Job, outputsOf } from '../engine/model/job.ts';
import type { RunRequest } from '../engine/schedule/index.ts';
import { createStore, isS3 } from '../engine/store/index.ts';
import { workFolders } from '../engine/store/work-area.ts';
import { suggest } from '../engine/suggest.ts';
import { isJobFile, receiptBeside } from '../engine/trigger/job-files.ts';
import { outputSamples } from '../engine/trigger/standing-job.ts';
import { refuseOtherCatalogs } from './catalogs.ts';
import type { DeployedJob, Deployment } from './deployment.ts';
import { refuseLocal, refuseLocalPaths } from './s3-only.ts';

const runName = z.optional(z.string().check(z.regex(/^[\w-]+$/)));

const inputSchema = z.strictObject({
  /** The name of a deployed job, or the keys of a job file. */
  job: z.optional(z.unknown()),
  jobFile: z.optional(z.string()),
  /** Laid over the job's own. */
  params: jobSchema.shape.params,
  cache: z._default(z.boolean(), true),
  audit: z._default(z.boolean(), false),
  notBefore: z.optional(z.string()),
  backfill: z.optional(z.strictObject({ param: z.string(), first: runName, after: runName })),
});

/** What an execution of the deployed machine is started with. */
export type StackInput = z.input<typeof inputSchema>;

const USAGE =
  'An execution takes {"job": "a deployed job\'s name"}, {"job": {"sql": ..., "tables": ...}} or ' +
  '{"jobFile": "s3://..."}, and may have "params", "cache" and "audit".';

/**
 * Turns an execution's input into a request. Whoever starts a run may use the stack's access to S3 and its catalogs and
 * nothing more: not the function's files, not the work area, no code, and no more tasks at once than the stack allows.
 */
export async function admit(raw: unknown, deployment: Deployment): Promise<RunRequest> {
  const { data: input } = inputSchema.safeParse(raw);
  if (!input || (input.job === undefined) === (input.jobFile === undefined)) throw new FanjoinError('job', USAGE);
  const receiptPath = receiptPathOf(input, deployment);
  const deployed = typeof input.job === 'string' ? deployedJob(input.job, deployment) : undefined;
  const named = deployed?.job ?? (await sentJob(input, deployment.work));
  const job = { ...named, params: { ...named.params, ...input.params } };
  // With the params, since they may be part of an output's path.
  refuseReservedPaths(job, deployment);
  refuseOtherCatalogs(job, deployment.catalogs);
  if (receiptPath && outputsOf(job).length === 0) {
    throw new FanjoinError('job', 'An uploaded job needs an output, such as "output: result.csv".');
  }
  const concurrency = Math.min(job.concurrency ?? deployment.concurrency, deployment.concurrency);
  return {
    job: { ...job, concurrency, memory: undefined },
    cache: input.cache,
    audit: input.audit,
    // Also when started by hand: a change will start another run, which needs this one's record of the columns.
    triggered: deployed?.windowSeconds !== undefined,
    markers: deployed?.markers,
    startedByChange: input.notBefore !== undefined,
    backfill: input.backfill,
    receiptPath,
  };
}

/** Enough of a request for the receipt of a run that never began. */
export function blankRequest(raw: unknown, deployment: Deployment): RunRequest {
  const receiptPath = receiptPathOf(inputSchema.safeParse(raw).data ?? {}, deployment);
  return { job: { steps: [], result: 0, tables: {}, params: {} }, cache: false, audit: false, receiptPath };
}

function receiptPathOf({ jobFile }: StackInput, { jobsFolder }: Deployment): string | undefined {
  return jobFile !== undefined && isJobFile(jobsFolder, jobFile) ? receiptBeside(jobFile) : undefined;
}

function deployedJob(name: string, { jobs }: Deployment): DeployedJob {
  const deployed = Object.hasOwn(jobs, name) ? jobs[name] : undefined;
  if (deployed) return deployed;
  throw new FanjoinError('job', `The stack has no job named "${name}". ${suggest(name, Object.keys(jobs))}`);
}

async function sentJob({ job: keys, jobFile }: StackInput, work: string): Promise<Job> {
  if (jobFile !== undefined && !(isS3(jobFile) && /\.(ya?ml|json)$/i.test(jobFile))) {
    const advice = 'Code reaches a stack only by deployment: name it in the `jobs` of the Fanjoin construct.';
    throw new FanjoinError('job', `${jobFile} is not a YAML or JSON file in S3. ${advice}`);
  }
  const store = createStore();
  const draft = jobFile ? await readJobFile(jobFile, store) : { input: keys, folder: '/' };
  const input = await withSqlFiles(draft, store, (path) => {
    refuseLocal('sql', path);
    refuseWorkArea([path], work);
  });
  const job = checkJob(input, draft.folder);
  refuseLocalPaths(job);
  return job;
}

/** The work area holds what the functions trust, and an output that is a job file would start a run of its own. */
export function refuseReservedPaths(job: Job, { work, jobsFolder }: Pick<Deployment, 'work' | 'jobsFolder'>): void {
  const written = outputSamples(job);
  const paths = [...Object.values(job.tables).flatMap(({ path }) => path), ...written];
  refuseWorkArea(paths, work);
  const jobFile = written.find((path) => isJobFile(jobsFolder, path));
  if (jobFile) {
    const advice = `Write it outside ${jobsFolder}, or as .jsonl.`;
    throw new FanjoinError('job', `The output ${jobFile} would be taken for a job file. ${advice}`);
  }
}

function refuseWorkArea(paths: readonly string[], work: string): void {
  for (const folder of Object.values(workFolders(work))) {
    if (paths.some((path) => path === folder || path.startsWith(`${folder}/`))) {
      throw new FanjoinError('job', `A job cannot read or write the stack's work area, ${folder}.`);
    }
  }
}
