import { RemovalPolicy, Token } from 'aws-cdk-lib';
import { Grant, type IGrantable, PolicyDocument, PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { CfnBucketPolicy, CfnDirectoryBucket } from 'aws-cdk-lib/aws-s3express';
import { Construct } from 'constructs';
import { WORK_LIFETIME_DAYS } from '../engine/store/work-area.ts';

/** A directory bucket has this one permission, for all of its objects. So it holds nothing but the tasks' data. */
const CREATE_SESSION = ['s3express:CreateSession'];

/** A bucket in S3 Express One Zone for the shuffle, whose objects expire as the work bucket's do. */
export class ExpressBucket extends Construct {
  readonly #bucket: CfnDirectoryBucket;

  constructor(scope: Construct, id: string, zoneId: string, key?: IKey) {
    super(scope, id);
    if (!Token.isUnresolved(zoneId) && !/^[a-z]+\d-az\d+$/.test(zoneId)) {
      throw new Error(`Fanjoin's expressZone is the id of an Availability Zone, such as use1-az4, not "${zoneId}".`);
    }
    const encryption = { sseAlgorithm: 'aws:kms', kmsMasterKeyId: key?.keyArn };
    this.#bucket = new CfnDirectoryBucket(this, 'Resource', {
      dataRedundancy: 'SingleAvailabilityZone',
      locationName: zoneId,
      bucketEncryption: key && {
        serverSideEncryptionConfiguration: [{ bucketKeyEnabled: true, serverSideEncryptionByDefault: encryption }],
      },
      lifecycleConfiguration: {
        rules: [
          {
            status: 'Enabled',
            expirationInDays: WORK_LIFETIME_DAYS,
            abortIncompleteMultipartUpload: { daysAfterInitiation: 1 },
          },
        ],
      },
    });
    // Lifecycle rules do nothing in a directory bucket unless its policy lets them.
    const expiry = new PolicyStatement({
      principals: [new ServicePrincipal('lifecycle.s3.amazonaws.com')],
      actions: CREATE_SESSION,
      resources: [this.#bucket.attrArn],
      conditions: { StringEquals: { 's3express:SessionMode': 'ReadWrite' } },
    });
    const policy = new CfnBucketPolicy(this, 'Policy', {
      bucket: this.#bucket.ref,
      policyDocument: new PolicyDocument({ statements: [expiry] }),
    });
    // A bucket that has objects cannot be deleted, and without its policy they would be there for ever.
    for (const resource of [this.#bucket, policy])
      resource.applyRemovalPolicy(RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE);
  }

  get bucketName(): string {
    return this.#bucket.ref;
  }

  grant(grantee: IGrantable, access: 'read' | 'write'): void {
    const conditions = access === 'read' ? { StringEquals: { 's3express:SessionMode': 'ReadOnly' } } : undefined;
    Grant.addToPrincipal({ grantee, actions: CREATE_SESSION, resourceArns: [this.#bucket.attrArn], conditions });
  }
}
