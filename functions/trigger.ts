// The Lambda function that turns the events of S3, Glue and schedules into executions. They reach it through a queue.
import { ExecutionAlreadyExists, SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import type { EventBridgeEvent, SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { digest } from '../engine/digest.ts';
import { messageOf } from '../engine/errors.ts';
import { catalogPath } from '../engine/sinks/iceberg-sink.ts';
import { createStore } from '../engine/store/index.ts';
import { type Change, formDecode } from '../engine/trigger/change.ts';
import { isJobFile } from '../engine/trigger/job-files.ts';
import { callsForRun } from '../engine/trigger/standing-job.ts';
import { windowEnd } from '../engine/trigger/window.ts';
import { AWS_CLIENT_SETTINGS } from './aws-client.ts';
import { readDeployment } from './deployment.ts';
import { log } from './log.ts';
import { type ScheduledEvent, scheduledParams } from './schedule.ts';
import type { StackInput } from './stack-input.ts';

type ObjectEvent = EventBridgeEvent<
  'Object Created' | 'Object Deleted',
  { bucket: { name: string }; object: { key: string; etag?: string; sequencer?: string } }
>;

type GlueEvent = EventBridgeEvent<string, { databaseName: string; tableName?: string; changedTables?: string[] }> & {
  source: 'aws.glue';
};

/** Allows for this function's clock being behind that of Step Functions. */
const CLOCK_MARGIN_MS = 1000;

const { jobs, jobsFolder } = readDeployment();
const stepFunctions = new SFNClient(AWS_CLIENT_SETTINGS);
/** By job. It spares a burst most of its calls. */
const lastStarted = new Map<string, string>();

/** Names the messages that failed, which come again. */
export async function handler({ Records }: SQSEvent): Promise<SQSBatchResponse> {
  const batchItemFailures = [];
  for (const { messageId, body } of Records) {
    try {
      const event = JSON.parse(body) as ObjectEvent | GlueEvent | ScheduledEvent;
      if ('scheduledTime' in event) await startScheduled(event);
      else if (event.source === 'aws.glue') await onGlueChange(event as GlueEvent);
      else await onChange(event as ObjectEvent);
    } catch (error) {
      log({ level: 'ERROR', handler: 'trigger', error: messageOf(error) });
      batchItemFailures.push({ itemIdentifier: messageId });
    }
  }
  return { batchItemFailures };
}

async function onChange({ 'detail-type': type, detail: { bucket, object } }: ObjectEvent): Promise<void> {
  const kind = type === 'Object Created' ? 'created' : 'removed';
  // AWS does not say whether these keys are form-encoded, so either reading counts.
  const keys = new Set([object.key, formDecode(object.key)]);
  const paths = [...keys].map((key) => `s3://${bucket.name}/${key}`);

  await startReaders(paths, kind);
  if (kind === 'removed') return;
  for (const jobFile of paths.filter((path) => isJobFile(jobsFolder, path))) {
    const started = await startOnce(jobFile, object);
    if (started) return;
  }
}

async function onGlueChange({ detail: { databaseName, tableName, changedTables = [] } }: GlueEvent): Promise<void> {
  const names = tableName === undefined ? changedTables : [tableName];
  await startReaders(
    names.flatMap((name) => catalogPath({ table: `${databaseName}.${name}` }) ?? []),
    'created',
  );
}

async function startReaders(paths: readonly string[], kind: Change['kind']): Promise<void> {
  for (const [name, deployed] of Object.entries(jobs)) {
    if (deployed.windowSeconds && paths.some((path) => callsForRun(deployed, { path, kind }))) {
      await startAfterWindow(name, deployed.windowSeconds);
    }
  }
}

async function startScheduled({ job, scheduledTime }: ScheduledEvent): Promise<void> {
  const schedule = jobs[job]?.schedule;
  // A deployment has removed it since.
  if (!schedule) return;
  const time = new Date(scheduledTime);
  await start(`${job}-due-${compact(time.toISOString())}`, { job, params: scheduledParams(schedule, time) });
}

async function startAfterWindow(job: string, windowSeconds: number): Promise<void> {
  const notBefore = new Date(windowEnd(Date.now(), windowSeconds * 1000) + CLOCK_MARGIN_MS).toISOString();
  if (lastStarted.get(job) === notBefore) return;
  await start(`${job}-${compact(notBefore)}`, { job, notBefore });
  lastStarted.set(job, notBefore);
}

/** False if this is not the file that the event tells of. One that has been replaced since has an event of its own. */
async function startOnce(jobFile: string, { etag, sequencer }: ObjectEvent['detail']['object']): Promise<boolean> {
  const file = await createStore().head(jobFile);
  if (!file || (etag !== undefined && file.version.replaceAll('"', '') !== etag)) return false;
  const label = jobFile.replace(/.*\//s, '').replace(/\W+/g, '-').slice(0, 40);
  await start(`${label}-${digest([jobFile, etag, sequencer])}`, { jobFile });
  return true;
}

/** An ISO time to the second, in characters that an execution's name may have. */
function compact(time: string): string {
  return time.replace(/[-:]|\..*/g, '');
}

/** An execution's name can be taken only once, which is what makes many events one run. */
async function start(name: string, input: StackInput): Promise<void> {
  const stateMachineArn = process.env.FANJOIN_STATE_MACHINE;
  try {
    await stepFunctions.send(new StartExecutionCommand({ stateMachineArn, name, input: JSON.stringify(input) }));
    log({ level: 'INFO', handler: 'trigger', run: name });
  } catch (error) {
    if (!(error instanceof ExecutionAlreadyExists)) throw error;
  }
}
