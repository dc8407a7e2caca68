import { Duration, Stack } from 'aws-cdk-lib';
import { type EventPattern, Match, Rule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { type IQueue, Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import type { StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import { LATE_NAME } from '../functions/deployment.ts';
import { acknowledge } from './acknowledge.ts';
import { executionArn } from './machine.ts';
import type { Place } from './storage.ts';

/** A rule's pattern may have 2,048 characters. Past this many for prefixes, the function alone does the filtering. */
const MOST_PREFIX_CHARACTERS = 1500;

export function deadLetterQueue(scope: Construct): Queue {
  const queue = new Queue(scope, 'Undelivered', {
    encryption: QueueEncryption.SQS_MANAGED,
    enforceSSL: true,
    retentionPeriod: Duration.days(14),
  });
  acknowledge(queue, { SQS3: 'This is the dead-letter queue.' });
  return queue;
}

/** Sends the function an event for each object that arrives in these places or leaves them. */
export function onChanges(scope: Construct, places: readonly Place[], target: IFunction, undelivered: IQueue): void {
  for (const [position, { bucket, keys }] of places.entries()) {
    bucket.enableEventBridgeNotification();
    // Keys in events may be encoded, so a prefix ends before the first character that would be.
    const prefixes = [...new Set(keys.map((key) => key.replace(LATE_NAME, ' ').replace(/[^\w/.-].*/s, '')))];
    const key = prefixes.map((prefix) => ({ prefix }));
    const canFilter = !prefixes.includes('') && JSON.stringify(key).length <= MOST_PREFIX_CHARACTERS;
    new Rule(scope, `Changes${position + 1}`, {
      eventPattern: {
        source: ['aws.s3'],
        detailType: ['Object Created', 'Object Deleted'],
        detail: { bucket: { name: [bucket.bucketName] }, ...(canFilter && { object: { key } }) },
      },
      targets: [new LambdaFunction(target, { deadLetterQueue: undelivered })],
    });
    acknowledgeNotificationsHandler(Stack.of(bucket));
  }
}

/** Matches the end of a run, and not that of a Distributed Map's child. */
export function runEnded(machine: StateMachine, narrower: EventPattern = {}): EventPattern {
  return {
    ...narrower,
    source: ['aws.states'],
    detailType: ['Step Functions Execution Status Change'],
    detail: {
      executionArn: Match.prefix(`${executionArn(machine)}:`),
      status: ['SUCCEEDED', 'FAILED', 'TIMED_OUT', 'ABORTED'],
      ...narrower.detail,
    },
  };
}

function acknowledgeNotificationsHandler(stack: Stack): void {
  const reason = "This is CDK's own function, which turns on a bucket's events during deployment.";
  for (const child of stack.node.children) {
    if (child.node.id.startsWith('BucketNotificationsHandler')) acknowledge(child, { IAM4: reason });
  }
}
