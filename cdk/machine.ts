import { ArnFormat, Duration, Stack } from 'aws-cdk-lib';
import { Policy, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { DefinitionBody, StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import { definition } from '../statemachine/definition.ts';
import { acknowledge } from './acknowledge.ts';

/** Cached data is adopted only if it has two days left, so a run must end within them. */
const LONGEST_RUN = Duration.days(1);
/** Lets the function's own timeout come first, cold start included. */
const TIMEOUT_MARGIN_SECONDS = 30;

/** What whoever starts an execution needs in order to see it through. */
export const EXECUTION_ACTIONS = ['states:DescribeExecution', 'states:StopExecution', 'states:RedriveExecution'];

export function stateMachine(scope: Construct, worker: IFunction, timeout: Duration): StateMachine {
  const states = definition({
    resource: () => worker.functionArn,
    timeoutSeconds: timeout.toSeconds() + TIMEOUT_MARGIN_SECONDS,
  });
  const machine = new StateMachine(scope, 'StateMachine', {
    definitionBody: DefinitionBody.fromString(JSON.stringify({ ...states, TimeoutSeconds: LONGEST_RUN.toSeconds() })),
  });
  machine.addToRolePolicy(new PolicyStatement({ actions: ['lambda:InvokeFunction'], resources: [worker.functionArn] }));
  // A Distributed Map runs its children as executions of the machine itself. The machine waits for its role's default
  // policy, so these cannot be part of that.
  const children = new Policy(scope, 'MapPolicy', {
    roles: [machine.role],
    statements: [
      new PolicyStatement({ actions: ['states:StartExecution'], resources: [machine.stateMachineArn] }),
      new PolicyStatement({
        actions: EXECUTION_ACTIONS,
        resources: [`${executionArn(machine)}:*`, `${executionArn(machine)}/*`],
      }),
    ],
  });
  acknowledge(children, { IAM5: "The wildcards stand for this machine's own executions." });
  acknowledge(machine, {
    SF1: 'A Standard workflow keeps its whole history for 90 days without a log group.',
    SF2: 'The receipt has the time of every task, and a trace of each would cost more than many of them.',
  });
  return machine;
}

/** Followed by `:name` for a run, and by `/label:name` for a child of a Distributed Map. */
export function executionArn(machine: StateMachine): string {
  return Stack.of(machine).formatArn({
    service: 'states',
    resource: 'execution',
    resourceName: machine.stateMachineName,
    arnFormat: ArnFormat.COLON_RESOURCE_NAME,
  });
}
