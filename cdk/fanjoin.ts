import { CfnOutput, Duration, Size, Stack } from 'aws-cdk-lib';
import type { Alarm } from 'aws-cdk-lib/aws-cloudwatch';
import { type OnEventOptions, Rule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { Architecture, type Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { BUILD } from '../engine/build.ts';
import { MAX_CONCURRENCY } from '../engine/model/job.ts';
import { AWS } from '../engine/receipt/aws-model.ts';
import { isS3, joinPath } from '../engine/store/paths.ts';
import { workWithDataIn } from '../engine/store/work-area.ts';
import { possibleLogs } from '../engine/tables/providers/logged-tables.ts';
import { MB } from '../engine/units.ts';
import { type CatalogUse, catalogUses } from '../functions/catalogs.ts';
import { DEPLOYMENT_FILE, type Deployment } from '../functions/deployment.ts';
import manifest from '../package.json' with { type: 'json' };
import { SENT_JOBS, STACK_OUTPUT_DESCRIPTION, type StackOutput } from '../statemachine/stack-output.ts';
import { alarms } from './alarms.ts';
import { grantCatalogs, listedUses } from './catalogs.ts';
import { compileJobs, jobSource } from './compiled.ts';
import { deadLetterQueue, inboxOf, onChanges, onGlueChanges, runEnded } from './events.ts';
import { ExpressBucket } from './express-bucket.ts';
import { functionCode } from './function-code.ts';
import { lambdaFunction } from './lambda-function.ts';
import { LateValues } from './late-values.ts';
import { EXECUTION_ACTIONS, executionArn, stateMachine } from './machine.ts';
import type { FanjoinProps } from './props.ts';
import { onSchedule } from './schedules.ts';
import { EXPIRING_FOLDERS, Places, privateBucket } from './storage.ts';

const OWN_BUCKET_DEFAULTS = { read: [''], write: ['results/'], jobsFolder: 'jobs/' };
const EXISTING_BUCKET_DEFAULTS = { read: [], write: [], jobsFolder: undefined };
const DEFAULT_CONCURRENCY = 8;

/** What tasks may use. */
interface Access {
  readonly read: readonly string[];
  readonly write: readonly string[];
  readonly catalogs: readonly CatalogUse[];
  readonly keys: readonly IKey[];
}

/**
 * fanjoin on AWS: a state machine, the function that runs its tasks, a work bucket, and triggers that keep each named
 * job's output current.
 *
 * @example
 * new Fanjoin(stack, 'Joins', {
 *   jobs: {
 *     totals: {
 *       sql: 'SELECT shop, sum(amount) AS total FROM sales GROUP BY shop',
 *       tables: { sales: 'sales/' },
 *       output: 'results/totals.csv',
 *     },
 *   },
 * });
 */
export class Fanjoin extends Construct {
  /** The bucket that relative paths start at. */
  readonly bucket: IBucket;
  /** Shuffle data, finished tasks and receipts, which expire after a week. */
  readonly workBucket: IBucket;
  readonly stateMachine: StateMachine;
  /** Runs every task. Grant it whatever a TypeScript job's own code calls. */
  readonly worker: Lambda;
  /** For failed runs, and for events that started no run. They notify no one until they are given an action. */
  readonly alarms: readonly Alarm[];
  readonly #places: Places;
  readonly #work: string;
  readonly #express?: ExpressBucket;
  readonly #late = new LateValues();
  readonly #access: Access;

  constructor(scope: Construct, id: string, props: FanjoinProps = {}) {
    super(scope, id);
    const { memorySize, timeout, concurrency } = checkedLimits(props);
    this.bucket = props.bucket ?? privateBucket(this, 'Data', props.encryptionKey);
    this.workBucket = privateBucket(this, 'Work', props.encryptionKey, EXPIRING_FOLDERS);
    if (props.expressZone) this.#express = new ExpressBucket(this, 'Shuffle', props.expressZone, props.encryptionKey);

    const late = this.#late;
    const places = new Places(this, late, this.bucket);
    const home = late.hide(`s3://${this.bucket.bucketName}`);
    const root = late.hide(`s3://${this.workBucket.bucketName}`);
    const work = this.#express ? workWithDataIn(root, late.hide(`s3://${this.#express.bucketName}`)) : root;
    const { readable, writable, jobsFolder } = foldersOf(props, (path) => locate(home, late.hide(path)));
    const jobsFolders = jobsFolder ? [jobsFolder] : [];
    this.#places = places;
    this.#work = root;

    const sources = Object.entries(props.jobs ?? {}).map(([name, job]) => [name, jobSource(name, job)]);
    const compiled = compileJobs({ home, work, jobsFolder, jobs: late.hide(Object.fromEntries(sources)) });
    if ('error' in compiled) throw new Error(`${this.node.path}: ${late.restore(compiled.error)}`);
    const named = Object.values(compiled.jobs).flatMap(({ job }) => catalogUses(job));
    const catalogs = [...listedUses(late.hide(props.catalogs ?? {})), ...named];
    const deployment: Deployment = { work, concurrency, jobsFolder, catalogs, jobs: compiled.jobs };

    const architecture = props.architecture ?? Architecture.X86_64;
    const undelivered = deadLetterQueue(this);
    const shared = {
      code: functionCode({ ...compiled.files, [DEPLOYMENT_FILE]: JSON.stringify(deployment) }, architecture),
      architecture,
      retention: props.logRetention,
    };
    const environment = {
      ...late.environment,
      ...(props.requesterPays && { FANJOIN_REQUESTER_PAYS: props.requesterPays.join(',') }),
    };
    this.worker = lambdaFunction(this, 'Worker', {
      ...shared,
      description: 'fanjoin: plans runs, and runs mappers and reducers',
      handler: 'worker.handler',
      memorySize,
      ephemeralStorageSize: props.diskSize ?? Size.gibibytes(10),
      timeout,
      environment: { ...environment, HOME: '/tmp' },
      deadLetterQueue: undelivered,
    });
    this.#access = {
      read: [...readable, ...compiled.read],
      write: [...writable, ...compiled.written, ...jobsFolders, root],
      catalogs,
      keys: props.dataKeys ?? [],
    };
    this.#grantWork(this.worker);
    this.stateMachine = stateMachine(this, this.worker, timeout);
    this.onRunEnded('RunEnded', { target: new LambdaFunction(this.worker, { deadLetterQueue: undelivered }) });

    const watched = places.of([...compiled.watched, ...jobsFolders]);
    const schedules = Object.entries(compiled.jobs).flatMap(([job, { schedule }]) =>
      schedule ? { job, schedule } : [],
    );
    if (watched.length > 0 || compiled.watchedInGlue.length > 0 || schedules.length > 0) {
      const trigger = lambdaFunction(this, 'Trigger', {
        ...shared,
        description: 'fanjoin: starts a run when objects change or a job is due',
        handler: 'trigger.handler',
        memorySize: 512,
        timeout: Duration.minutes(1),
        environment: { ...environment, FANJOIN_STATE_MACHINE: this.stateMachine.stateMachineArn },
      });
      this.stateMachine.grantStartExecution(trigger);
      places.grant(trigger, 'read', jobsFolders);
      const inbox = inboxOf(this, trigger, undelivered);
      onChanges(this, watched, inbox, undelivered);
      onGlueChanges(this, compiled.watchedInGlue, inbox, undelivered);
      for (const { job, schedule } of schedules) onSchedule(this, job, schedule, inbox, undelivered);
    }

    this.alarms = alarms(this, this.stateMachine, undelivered);

    const output: StackOutput = {
      fanjoin: manifest.version,
      build: BUILD,
      id,
      stateMachine: this.stateMachine.stateMachineArn,
      work: late.restore(work),
    };
    new CfnOutput(this, 'Connection', { description: STACK_OUTPUT_DESCRIPTION, value: JSON.stringify(output) });
  }

  /**
   * Allows `fanjoin run`, `status` and `cancel` with `--stack`, and redrive. Through a job, the grantee can then read
   * and write whatever the stack can.
   */
  grantRun(grantee: IGrantable): Grant {
    const allow = (actions: string[], resource: string): Grant =>
      Grant.addToPrincipal({ grantee, actions, resourceArns: [resource] });
    this.#places.grant(grantee, 'read', [this.#work]);
    this.#express?.grant(grantee, 'read');
    this.#places.grant(grantee, 'add', [joinPath(this.#work, SENT_JOBS, '')]);
    allow(['cloudformation:DescribeStacks'], Stack.of(this).stackId);
    allow(EXECUTION_ACTIONS, `${executionArn(this.stateMachine)}:*`);
    return allow(['states:StartExecution', 'states:ListExecutions'], this.stateMachine.stateMachineArn);
  }

  /**
   * Allows `fanjoin finish` as well. The grantee gets all that the stack's tasks have, writing to the work bucket
   * included, and later runs trust what it leaves there.
   */
  grantFinish(grantee: IGrantable): Grant {
    this.#grantWork(grantee);
    return this.grantRun(grantee);
  }

  /** A rule for the event that Step Functions sends when a run ends, whatever the end unless `detail.status` says. */
  onRunEnded(id: string, { target, eventPattern, ...options }: OnEventOptions = {}): Rule {
    const rule = new Rule(this, id, { ...options, eventPattern: runEnded(this.stateMachine, eventPattern) });
    rule.addTarget(target);
    return rule;
  }

  #grantWork(grantee: IGrantable): void {
    const { read, write, catalogs, keys } = this.#access;
    this.#places.grant(grantee, 'read', read);
    this.#places.grant(grantee, 'write', write);
    // Unless a run can see that a folder is part of a Delta or Iceberg table, it would read deleted rows too.
    this.#places.grant(grantee, 'list', read.flatMap(possibleLogs));
    this.#express?.grant(grantee, 'write');
    grantCatalogs(this, grantee, catalogs, this.#late);
    for (const key of keys) key.grant(grantee, 'kms:Decrypt', 'kms:GenerateDataKey');
  }
}

function checkedLimits(props: FanjoinProps): { memorySize: number; timeout: Duration; concurrency: number } {
  const { timeout = Duration.minutes(15), concurrency = DEFAULT_CONCURRENCY } = props;
  const memorySize = props.memorySize?.toMebibytes() ?? AWS.functionBytes / MB;
  const within = (what: string, value: number, least: number, most: number): void => {
    if (Number.isInteger(value) && value >= least && value <= most) return;
    throw new Error(`Fanjoin's ${what} must be a whole number from ${least} to ${most}, not ${value}.`);
  };
  // Plans assume that a task has 1.5 GB.
  within('memorySize, in MiB,', memorySize, 1536, 10_240);
  within('timeout, in seconds,', timeout.toSeconds(), 30, 900);
  within('concurrency', concurrency, 1, MAX_CONCURRENCY);
  return { memorySize, timeout, concurrency };
}

/** What jobs that are not deployed may use. An existing bucket gives them nothing unless the props say so. */
function foldersOf(
  props: FanjoinProps,
  absolute: (path: string) => string,
): { readable: string[]; writable: string[]; jobsFolder?: string } {
  const defaults = props.bucket ? EXISTING_BUCKET_DEFAULTS : OWN_BUCKET_DEFAULTS;
  const { read = defaults.read, write = defaults.write, jobsFolder = defaults.jobsFolder } = props;
  return {
    jobsFolder: jobsFolder ? joinPath(absolute(jobsFolder), '') : undefined,
    readable: read.map(absolute),
    writable: write.map(absolute),
  };
}

function locate(home: string, path: string): string {
  if (/^\/|^(?!s3:\/\/[^/])\w+:|[*?]/.test(path)) {
    throw new Error(`Fanjoin takes a folder as s3://bucket/folder/ or folder/, with no wildcard, not "${path}".`);
  }
  return isS3(path) ? path : joinPath(home, path);
}
