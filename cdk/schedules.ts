import { TimeZone } from 'aws-cdk-lib';
import {
  ContextAttribute,
  ScheduleExpression,
  Schedule as Scheduler,
  ScheduleTargetInput,
} from 'aws-cdk-lib/aws-scheduler';
import { SqsSendMessage } from 'aws-cdk-lib/aws-scheduler-targets';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import type { Schedule, ScheduledEvent } from '../functions/schedule.ts';

/** Has EventBridge Scheduler tell the trigger's queue whenever a job is due. It cannot work out a date by itself. */
export function onSchedule(
  scope: Construct,
  job: string,
  schedule: Schedule,
  inbox: IQueue,
  undelivered: IQueue,
): void {
  const event: ScheduledEvent = { job, scheduledTime: ContextAttribute.scheduledTime };
  new Scheduler(scope, `Schedule-${job}`, {
    description: `fanjoin: runs the job ${job}`,
    schedule: ScheduleExpression.expression(`cron(${schedule.cron})`, TimeZone.of(schedule.timeZone ?? 'UTC')),
    target: new SqsSendMessage(inbox, { input: ScheduleTargetInput.fromObject(event), deadLetterQueue: undelivered }),
  });
}
