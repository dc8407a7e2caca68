import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { FanjoinError, messageOf } from '../engine/errors.ts';
import { AWS_CLIENT_SETTINGS } from '../functions/aws-client.ts';
import { STACK_OUTPUT_DESCRIPTION, type StackOutput } from './stack-output.ts';

/** Finds a deployment by its stack's name, or by `stack/construct` where a stack has several. */
export async function findStack(name: string): Promise<StackOutput> {
  const [, StackName, id] = /^(arn:.*|[^/]*)(?:\/(.*))?$/s.exec(name) ?? [];
  const client = new CloudFormationClient(AWS_CLIENT_SETTINGS);
  const region = await client.config.region().catch(() => {
    throw new FanjoinError('job', 'No AWS region is set. Set AWS_REGION, or AWS_PROFILE, to that of the stack.');
  });
  const { Stacks = [] } = await client.send(new DescribeStacksCommand({ StackName })).catch((error: Error) => {
    throw error.name === 'ValidationError'
      ? new FanjoinError('job', `There is no stack named "${StackName}" in ${region}. Check AWS_REGION and the name.`)
      : new FanjoinError('run', `Cannot look up the stack ${StackName}: ${messageOf(error) || error.name}`);
  });
  const all = (Stacks[0]?.Outputs ?? [])
    .filter(({ Description }) => Description === STACK_OUTPUT_DESCRIPTION)
    .map(({ OutputValue = '' }) => JSON.parse(OutputValue) as StackOutput);
  const [found, another] = all.filter((output) => id === undefined || output.id === id);
  if (found && !another) return found;
  const choices = all.map((output) => `--stack ${StackName}/${output.id}`).join(' or ');
  throw new FanjoinError('job', choices ? `Use ${choices}.` : `The stack ${StackName} has no Fanjoin construct.`);
}
