import { Alarm, ComparisonOperator, type IMetric, MathExpression, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';

export function alarms(scope: Construct, machine: StateMachine, undelivered: IQueue): Alarm[] {
  const failures = new MathExpression({
    expression: 'FILL(failed, 0) + FILL(timedOut, 0)',
    usingMetrics: { failed: machine.metricFailed(), timedOut: machine.metricTimedOut() },
  });
  const waiting = undelivered.metricApproximateNumberOfMessagesVisible();
  return [
    alarmOnAny(scope, 'FailedRuns', failures, 'A fanjoin run failed. `fanjoin status RUN --stack NAME` says why.'),
    alarmOnAny(scope, 'UndeliveredEvents', waiting, 'An event did not reach fanjoin, so an output may be stale.'),
  ];
}

function alarmOnAny(scope: Construct, id: string, metric: IMetric, alarmDescription: string): Alarm {
  return new Alarm(scope, id, {
    metric,
    alarmDescription,
    threshold: 0,
    comparisonOperator: ComparisonOperator.GREATER_THAN_THRESHOLD,
    evaluationPeriods: 1,
    treatMissingData: TreatMissingData.NOT_BREACHING,
  });
}
