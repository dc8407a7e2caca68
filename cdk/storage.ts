import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { type IGrantable, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { BlockPublicAccess, Bucket, BucketBase, BucketEncryption, type IBucket } from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { digest } from '../engine/digest.ts';
import { WORK_LIFETIME_DAYS } from '../engine/store/work-area.ts';
import { SENT_JOBS } from '../statemachine/stack-output.ts';
import { acknowledge } from './acknowledge.ts';
import { ANY_TEXT } from './compiled.ts';
import type { LateValues } from './late-values.ts';

/** All of the work area but `columns/`, which is a few bytes for each table. */
export const EXPIRING_FOLDERS = ['data', 'cache', 'runs', SENT_JOBS];

const ACTIONS = {
  list: [],
  read: ['s3:GetObject'],
  add: ['s3:PutObject'],
  write: ['s3:GetObject', 's3:PutObject', 's3:DeleteObject', 's3:AbortMultipartUpload'],
};

export function privateBucket(scope: Construct, id: string, key?: IKey, expiring: readonly string[] = []): Bucket {
  const bucket = new Bucket(scope, id, {
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    enforceSSL: true,
    ...(key ? { encryptionKey: key, bucketKeyEnabled: true } : { encryption: BucketEncryption.S3_MANAGED }),
    removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
    lifecycleRules: [
      { abortIncompleteMultipartUploadAfter: Duration.days(1) },
      ...expiring.map((folder) => ({ prefix: `${folder}/`, expiration: Duration.days(WORK_LIFETIME_DAYS) })),
    ],
  });
  acknowledge(bucket, { S1: 'Access logs need a bucket of their own, and would have a line for each shuffle read.' });
  return bucket;
}

/** The files and folders of one bucket among some paths. The key of the whole bucket is empty. */
export interface Place {
  readonly bucket: IBucket;
  readonly keys: readonly string[];
}

/** Turns `s3://` paths, which may hold the names of late values, into buckets and permissions. */
export class Places {
  readonly #scope: Construct;
  readonly #late: LateValues;
  readonly #given: IBucket;

  constructor(scope: Construct, late: LateValues, given: IBucket) {
    this.#scope = scope;
    this.#late = late;
    this.#given = given;
  }

  of(paths: readonly string[]): Place[] {
    const keysByBucket = new Map<string, Set<string>>();
    for (const path of paths) {
      const [, name = '', key = ''] = /^s3:\/\/([^/]+)\/?(.*)$/s.exec(path) ?? [];
      keysByBucket.set(name, (keysByBucket.get(name) ?? new Set<string>()).add(key));
    }
    return [...keysByBucket].map(([name, keys]) => ({ bucket: this.#bucket(name), keys: outermost([...keys]) }));
  }

  grant(grantee: IGrantable, access: keyof typeof ACTIONS, paths: readonly string[]): void {
    for (const { bucket, keys } of this.of(paths)) {
      const patterns = keys.flatMap(patternsOf).map((pattern) => this.#late.restore(pattern));
      const allow = (actions: string[], resources: string[], conditions?: Record<string, unknown>): void => {
        grantee.grantPrincipal.addToPrincipalPolicy(new PolicyStatement({ actions, resources, conditions }));
      };
      const objects = patterns.map((pattern) => bucket.arnForObjects(pattern));
      if (access !== 'list') allow(ACTIONS[access], objects);
      const within = keys.includes('') ? undefined : { StringLike: { 's3:prefix': patterns } };
      if (access !== 'add') allow(['s3:ListBucket'], [bucket.bucketArn], within);
      // It keeps an older run from replacing a newer file, and takes no condition on the prefix.
      if (access === 'write') allow(['s3:ListBucketMultipartUploads'], [bucket.bucketArn]);
      if (access === 'list') continue;
      bucket.encryptionKey?.grant(grantee, 'kms:Decrypt', ...(access === 'read' ? [] : ['kms:GenerateDataKey']));
    }
  }

  /** The app's own construct if it has one: that knows its key, and would undo notifications set through another. */
  #bucket(hidden: string): IBucket {
    const name = this.#late.restore(hidden);
    const buckets = this.#scope.node.root.node.findAll().filter((construct) => construct instanceof BucketBase);
    return (
      [this.#given, ...buckets].find((bucket) => bucket.bucketName === name) ??
      Bucket.fromBucketName(this.#scope, `Bucket${digest(hidden).slice(0, 8)}`, name)
    );
  }
}

function outermost(keys: readonly string[]): string[] {
  const contains = (outer: string, key: string): boolean => outer === '' || key.startsWith(outer.replace(/\/?$/, '/'));
  return keys.filter((key) => !keys.some((outer) => outer !== key && contains(outer, key)));
}

/** A key with no trailing slash may be a file or a folder. */
function patternsOf(key: string): string[] {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: this is how IAM escapes its special characters
  const literal = key.replace(/[*?$]/g, '${$&}').replaceAll(ANY_TEXT, '*');
  return key === '' || key.endsWith('/') ? [`${literal}*`] : [literal, `${literal}/*`];
}
