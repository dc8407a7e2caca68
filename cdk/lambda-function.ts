import { RemovalPolicy } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { type FunctionProps, Function as Lambda, LoggingFormat, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import { acknowledge } from './acknowledge.ts';

export interface FunctionSettings extends Omit<FunctionProps, 'runtime' | 'role' | 'logRetention'> {
  readonly retention?: RetentionDays;
}

/** A function whose role starts with nothing but its own log. */
export function lambdaFunction(scope: Construct, id: string, { retention, ...props }: FunctionSettings): Lambda {
  const role = new Role(scope, `${id}Role`, { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
  const logGroup = new LogGroup(scope, `${id}Logs`, {
    retention: retention ?? RetentionDays.ONE_MONTH,
    removalPolicy: RemovalPolicy.DESTROY,
  });
  logGroup.grantWrite(role);
  const lambda = new Lambda(scope, id, {
    ...props,
    runtime: Runtime.NODEJS_24_X,
    role,
    logGroup,
    loggingFormat: LoggingFormat.JSON,
  });
  acknowledge(role, { IAM5: 'Each wildcard stands for the objects in one granted folder.' });
  acknowledge(lambda, { L1: 'The runtime is pinned to the one that the bundle is tested on.' });
  return lambda;
}
