import { Duration, Stack } from 'aws-cdk-lib';
import { type EventPattern, Match, Rule } from 'aws-cdk-lib/aws-events';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import { type IQueue, Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import type { StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import { LATE_NAME } from '../functions/deployment.ts';
import { acknowledge } from './acknowledge.ts';
import { executionArn } from './machine.ts';
import type { Place } from './storage.ts';

/** A rule's pattern may have 2,048 characters. Past this many for prefixes, the function alone does the filtering. */
const MOST_PREFIX_CHARACTERS = 1500;

/** The fewest that Lambda allows. With one run's default of 8 tasks, that makes a new account's quota of 10. */
const TRIGGERS_AT_ONCE = 2;
/** A message comes again every two minutes for six hours, which outlasts a spell in which tasks take the whole quota. */
const REDELIVERY = { after: Duration.minutes(2), times: 180 };

const QUEUE = { encryption: QueueEncryption.SQS_MANAGED, enforceSSL: true, retentionPeriod: Duration.days(14) };

export function deadLetterQueue(scope: Construct): Queue {
  const queue = new Queue(scope, 'Undelivered', QUEUE);
  acknowledge(queue, { SQS3: 'This is the dead-letter queue.' });
  return queue;
}

/**
 * A queue that feeds the function. Sent to it directly, a burst of events would take all of the account's concurrency,
 * and reserving some, the usual limit, is refused in a new account.
 */
export function inboxOf(scope: Construct, target: IFunction, undelivered: IQueue): Queue {
  const queue = new Queue(scope, 'Inbox', {
    ...QUEUE,
    visibilityTimeout: REDELIVERY.after,
    deadLetterQueue: { queue: undelivered, maxReceiveCount: REDELIVERY.times },
  });
  target.addEventSource(new SqsEventSource(queue, { maxConcurrency: TRIGGERS_AT_ONCE, reportBatchItemFailures: true }));
  return queue;
}

/** Sends the queue an event for each object that arrives in these places or leaves them. */
export function onChanges(scope: Construct, places: readonly Place[], inbox: IQueue, undelivered: IQueue): void {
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
      targets: [new SqsQueue(inbox, { deadLetterQueue: undelivered })],
    });
    acknowledgeNotificationsHandler(Stack.of(bucket));
  }
}

/** Sends the queue an event for each change to these tables, by their `database.name`. An Iceberg commit is one. */
export function onGlueChanges(scope: Construct, tables: readonly string[], inbox: IQueue, undelivered: IQueue): void {
  if (tables.length === 0) return;
  const databaseName = [...new Set(tables.map((table) => table.slice(0, table.indexOf('.'))))];
  const names = [...new Set(tables.map((table) => table.slice(table.indexOf('.') + 1)))];
  const canFilter = JSON.stringify([databaseName, names]).length <= MOST_PREFIX_CHARACTERS;
  const targets = [new SqsQueue(inbox, { deadLetterQueue: undelivered })];
  // The commit that creates a table is told as a change to its database.
  for (const [level, key] of Object.entries({ Table: 'tableName', Database: 'changedTables' })) {
    const detail = { databaseName, ...(canFilter && { [key]: names }) };
    const eventPattern = { source: ['aws.glue'], detailType: [`Glue Data Catalog ${level} State Change`], detail };
    new Rule(scope, `Glue${level}Changes`, { eventPattern, targets });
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
