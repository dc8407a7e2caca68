/** How a stack tells the command where its machine is: the JSON of one CloudFormation output. Every release reads it. */
export interface StackOutput {
  /** The version that was deployed. */
  readonly fanjoin: string;
  readonly build: string;
  /** The construct's id, which tells apart several in one stack. */
  readonly id: string;
  readonly stateMachine: string;
  readonly work: string;
}

export const STACK_OUTPUT_DESCRIPTION = 'What fanjoin --stack connects to';

/** Where in the work area the command leaves a job, which may be too large for an execution's input. */
export const SENT_JOBS = 'requests';
