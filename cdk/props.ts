import type { Duration, Size } from 'aws-cdk-lib';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { Architecture } from 'aws-cdk-lib/aws-lambda';
import type { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { JobInput } from '../engine/job/job-input.ts';
import type { Schedule } from '../functions/schedule.ts';

/** A path is `s3://bucket/key`, or a key in `bucket`. */
export interface FanjoinProps {
  /**
   * The bucket that relative paths start at.
   * @default a new one, which is kept when the stack is destroyed
   */
  readonly bucket?: IBucket;
  /**
   * Jobs that are deployed with the stack, by name, each as a job file's path or as its keys. The stack is granted
   * their tables and outputs.
   */
  readonly jobs?: Readonly<Record<string, string | NamedJob>>;
  /**
   * Folders that other jobs may read: uploaded ones, and those of `fanjoin run --stack`.
   * @default all of a new bucket; nothing in an existing one
   */
  readonly read?: readonly string[];
  /**
   * Folders that other jobs may write and read.
   * @default `results/` in a new bucket; nothing in an existing one
   */
  readonly write?: readonly string[];
  /**
   * Tables that other jobs may use, by catalog: `glue`, or the URL of an Iceberg REST catalog. Their files must be
   * within `read` or `write` too, except in S3 Tables.
   * @default only the tables that `jobs` name
   */
  readonly catalogs?: Readonly<Record<string, CatalogTables>>;
  /**
   * A job file that is uploaded to this folder runs once. Whoever can write here can use all of the stack's access.
   * @default `jobs/` in a new bucket; none in an existing one
   */
  readonly jobsFolder?: string | false;
  /**
   * Encrypts the buckets that the construct makes.
   * @default S3's own keys
   */
  readonly encryptionKey?: IKey;
  /**
   * The keys of existing data.
   * @default only the `encryptionKey` of buckets that the app knows
   */
  readonly dataKeys?: readonly IKey[];
  /**
   * Names of requester-pays buckets whose charges the stack accepts.
   * @default none, so such a bucket denies access
   */
  readonly requesterPays?: readonly string[];
  /**
   * Puts the shuffle in an S3 Express One Zone bucket, in the Availability Zone of this id, such as `use1-az4`.
   * @default the shuffle is in the work bucket
   */
  readonly expressZone?: string;
  /**
   * Of each task. Every 1,769 MiB brings one core.
   * @default 3,008 MiB, the most that a new account allows
   */
  readonly memorySize?: Size;
  /**
   * Of each task, for its input and for what does not fit in memory.
   * @default 10 GiB
   */
  readonly diskSize?: Size;
  /**
   * Of each task. One that takes longer is divided and tried again.
   * @default 15 minutes
   */
  readonly timeout?: Duration;
  /**
   * Most tasks of one run at once. Raise it towards the account's Lambda quota: it decides how fast a large job is.
   * @default 8, which fits a new account's quota of 10
   */
  readonly concurrency?: number;
  /** @default x86_64, which fanjoin's tests execute */
  readonly architecture?: Architecture;
  /** @default one month */
  readonly logRetention?: RetentionDays;
}

/** Each is `database.name`, or `database.*`. */
export interface CatalogTables {
  /** @default none */
  readonly read?: readonly string[];
  /**
   * These may be created and read too.
   * @default none
   */
  readonly write?: readonly string[];
}

/** The keys of a job file, and when to run it. Relative paths start at the construct's bucket. */
export interface NamedJob extends Partial<JobInput> {
  /** A YAML, JSON or TypeScript job on this machine. Keys given here are laid over the file's. */
  readonly file?: string;
  /**
   * Runs it at set times, with the date as a param.
   * @default none
   */
  readonly schedule?: Schedule;
  /**
   * Whether it runs again when its tables change.
   * @default true, unless it has a schedule
   */
  readonly trigger?: boolean;
  /**
   * A file name such as `_SUCCESS`, for every table or by table. Only its arrival counts as a change to the table.
   * @default every object that arrives or leaves counts
   */
  readonly waitFor?: string | Readonly<Record<string, string>>;
  /**
   * Changes within one window share a run, which starts when the window closes.
   * @default 30 seconds
   */
  readonly window?: Duration;
}
