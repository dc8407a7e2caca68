// A process of its own, because synthesis is synchronous and checking SQL is not. It reads a `CompileRequest` from
// standard input and writes a `CompileReply` to descriptor 3, which leaves standard output to a job's own code.
import { createWriteStream } from 'node:fs';
import { json } from 'node:stream/consumers';
import { openSession, type Session } from '../engine/duckdb/session.ts';
import { FanjoinError, messageOf } from '../engine/errors.ts';
import { checkJob } from '../engine/job/check.ts';
import type { Job } from '../engine/job/job.ts';
import { readJobFile } from '../engine/job/job-file.ts';
import { checkQuery } from '../engine/plan/index.ts';
import { tableFolders, tableReads } from '../engine/source/index.ts';
import { createStore, resolvePath } from '../engine/store/index.ts';
import { refuseLoops } from '../engine/trigger/loops.ts';
import { outputSamples, standingJob, watchedPaths } from '../engine/trigger/standing-job.ts';
import type { DeployedJob } from '../functions/deployment.ts';
import { refuseLocalPaths } from '../functions/s3-only.ts';
import { refuseReservedPaths } from '../functions/stack-input.ts';
import type { Compiled, CompileReply, CompileRequest, JobSource } from './compiled.ts';

async function compile(request: CompileRequest): Promise<Compiled> {
  using session = await openSession();
  const jobs: Record<string, DeployedJob> = {};
  for (const [name, source] of Object.entries(request.jobs)) {
    try {
      const job = await compileJob(source, request, session);
      jobs[name] = { ...standingJob(job, source.waitFor), windowSeconds: source.windowSeconds };
    } catch (error) {
      throw new FanjoinError('job', `Job "${name}": ${messageOf(error)}`);
    }
  }
  const triggered = Object.entries(jobs).filter(([, { windowSeconds }]) => windowSeconds !== undefined);
  refuseLoops(Object.fromEntries(triggered));
  const all = Object.values(jobs).map(({ job }) => job);
  return {
    jobs,
    files: {},
    read: all.flatMap(({ tables }) => Object.values(tables).flatMap((table) => tableFolders(table))),
    written: all.flatMap(({ output }) => output?.path ?? []),
    watched: triggered.flatMap(([, deployed]) => watchedPaths(deployed)),
  };
}

async function compileJob(source: JobSource, request: CompileRequest, session: Session): Promise<Job> {
  const draft = source.file && (await readJobFile(resolvePath(process.cwd(), source.file), createStore()));
  const job = checkJob({ ...(draft ? (draft.input as object) : {}), ...source.keys }, request.home);
  refuseLocalPaths(job);
  refuseReservedPaths(job, request);
  await checkQuery(job.sql, Object.keys(job.tables), job.params, session);
  if (source.windowSeconds !== undefined && !job.output) {
    throw new FanjoinError('job', 'It needs an output to keep current. Set `output`, or `trigger: false`.');
  }
  const written = job.output ? outputSamples(job.output) : [];
  for (const [name, table] of Object.entries(job.tables)) {
    if (written.some((path) => tableReads(table, path))) {
      throw new FanjoinError('job', `The table ${name} would read its output. Write outside the paths that it reads.`);
    }
  }
  return job;
}

const reply: CompileReply = await compile((await json(process.stdin)) as CompileRequest).catch((error: unknown) => ({
  error: messageOf(error),
}));
createWriteStream('', { fd: 3 }).end(JSON.stringify(reply), () => process.exit());
