// A process of its own, because synthesis is synchronous and checking SQL is not. It reads a `CompileRequest` from
// standard input and writes a `CompileReply` to descriptor 3, which leaves standard output to a job's own code.
import { createWriteStream } from 'node:fs';
import { json } from 'node:stream/consumers';
import { openSession, type Session } from '../engine/duckdb/session.ts';
import { FanjoinError, messageOf } from '../engine/errors.ts';
import { checkJob } from '../engine/job/check.ts';
import { readBundle } from '../engine/job/code/bundle-folder.ts';
import { loadJobFile } from '../engine/job/load.ts';
import { fillPath, withOutputPaths } from '../engine/job/output-paths.ts';
import { isMapping, withSqlFiles } from '../engine/job/sql-files.ts';
import { type Job, outputsOf } from '../engine/model/job.ts';
import { checkQueries } from '../engine/plan/index.ts';
import { isSameTable } from '../engine/sinks/iceberg-sink.ts';
import { createStore, resolvePath } from '../engine/store/index.ts';
import { tableFolders, tableReads } from '../engine/tables/index.ts';
import { refuseLoops } from '../engine/trigger/loops.ts';
import {
  checkRerunnable,
  outputSamples,
  type StandingJob,
  standingJob,
  watchedGlueTables,
  watchedPaths,
} from '../engine/trigger/standing-job.ts';
import { CODE_FOLDER, type DeployedJob } from '../functions/deployment.ts';
import { refuseLocalPaths } from '../functions/s3-only.ts';
import { type Schedule, scheduledParams } from '../functions/schedule.ts';
import { refuseReservedPaths } from '../functions/stack-input.ts';
import { ANY_TEXT, type Compiled, type CompileReply, type CompileRequest, type JobSource } from './compiled.ts';

async function compile(request: CompileRequest): Promise<Compiled> {
  using session = await openSession();
  const jobs: Record<string, DeployedJob> = {};
  for (const [name, source] of Object.entries(request.jobs)) {
    try {
      const job = await compileJob(source, request, session);
      const standing = standingJob(job, source.waitFor);
      if (source.windowSeconds !== undefined) checkTriggered(standing);
      jobs[name] = {
        ...standing,
        windowSeconds: source.windowSeconds,
        schedule: source.schedule,
      };
    } catch (error) {
      throw new FanjoinError('job', `Job "${name}": ${messageOf(error)}`);
    }
  }
  const triggered = Object.entries(jobs).filter(([, { windowSeconds }]) => windowSeconds !== undefined);
  refuseLoops(Object.fromEntries(triggered));
  const all = Object.values(jobs).map(({ job }) => job);
  const codes = all.flatMap(({ code }) => code ?? []);
  return {
    jobs,
    files: Object.fromEntries(codes.map((code) => [`${CODE_FOLDER}/${code}.json`, JSON.stringify(readBundle(code))])),
    read: all.flatMap(({ tables }) => Object.values(tables).flatMap((table) => tableFolders(table))),
    written: all.flatMap(outputsOf).flatMap(({ path }) => (path === '' ? [] : fillPath(path, () => ANY_TEXT))),
    watched: triggered.flatMap(([, deployed]) => watchedPaths(deployed)),
    watchedInGlue: triggered.flatMap(([, deployed]) => watchedGlueTables(deployed)),
  };
}

async function compileJob(source: JobSource, request: CompileRequest, session: Session): Promise<Job> {
  const draft = source.file === undefined ? undefined : await loadJobFile(resolvePath(process.cwd(), source.file));
  const keys = await withSqlFiles({ input: source.keys, folder: process.cwd() }, createStore());
  const job = checkJob(overlay(draft?.input, keys), request.home);
  refuseLocalPaths(job);
  refuseReservedPaths(job, request);
  const scheduled = source.schedule && onItsDay(job, source.schedule);
  // A change starts a job with no params but its own, so it must need no others.
  const unattended = source.windowSeconds === undefined ? scheduled : job;
  await checkQueries(unattended ?? job, session);
  if (unattended) withOutputPaths(unattended);
  const written = outputSamples(job);
  if (source.windowSeconds !== undefined && written.length === 0) {
    throw new FanjoinError('job', 'It needs an output to keep current. Set `output`, or `trigger: false`.');
  }
  for (const [name, table] of Object.entries(job.tables)) {
    const isOwnTable = outputsOf(job).some((output) => isSameTable(table, output));
    if (!isOwnTable && written.some((path) => tableReads(table, path))) {
      throw new FanjoinError('job', `The table ${name} would read its output. Write outside the paths that it reads.`);
    }
  }
  return job;
}

function checkTriggered(standing: StandingJob): void {
  checkRerunnable(standing);
  const tables = Object.values(standing.job.tables);
  if (tables.length === 0 || tables.some(({ catalog }) => catalog === undefined || catalog === 'glue')) return;
  const advice = 'Give it a `schedule`, or set `trigger: false`.';
  throw new FanjoinError('job', `A REST catalog sends no events, so no change would start it. ${advice}`);
}

/** The job as its schedule would start it. With a misspelt param, it would redo its default day every night. */
function onItsDay(job: Job, schedule: Schedule): Job {
  const params = scheduledParams(schedule, new Date());
  const used: string[] = JSON.stringify(job).match(/(?<=\$)\w+/g) ?? [];
  // Code may read any param.
  const unused = job.code ? undefined : Object.keys(params).find((name) => !used.includes(name));
  if (unused) throw new FanjoinError('job', `schedule.params sets ${unused}, but the job has no $${unused}.`);
  return { ...job, params: { ...job.params, ...params } };
}

/** Lays keys over a file's, mapping by mapping. As on the command line, a table's path alone replaces only its path. */
function overlay(under: unknown, over: unknown): unknown {
  if (!isMapping(under)) return over;
  if (!isMapping(over)) return 'path' in under ? { ...under, path: over } : over;
  return {
    ...under,
    ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, overlay(under[key], value)])),
  };
}

const reply: CompileReply = await compile((await json(process.stdin)) as CompileRequest).catch((error: unknown) => ({
  error: messageOf(error),
}));
createWriteStream('', { fd: 3 }).end(JSON.stringify(reply), () => process.exit());
