import { FINAL_ERROR, type HandlerName, MEMORY_ERROR, TIMEOUT_ERROR } from '../functions/events.ts';

export interface DefinitionOptions {
  /** The function that runs each handler. */
  readonly resource: (handler: HandlerName) => string;
  /** Of a Task state. It should be above the function's own timeout. */
  readonly timeoutSeconds: number;
}

type State = Readonly<Record<string, unknown>>;

export interface Definition {
  readonly Comment: string;
  readonly StartAt: string;
  readonly States: Readonly<Record<string, State>>;
}

const JITTERED = { BackoffRate: 2, JitterStrategy: 'FULL' };

/** The first that matches applies. */
const RETRY = [
  { ErrorEquals: [FINAL_ERROR], MaxAttempts: 0 },
  {
    ErrorEquals: ['Lambda.TooManyRequestsException'],
    IntervalSeconds: 2,
    MaxAttempts: 40,
    MaxDelaySeconds: 60,
    ...JITTERED,
  },
  // The same input would run out again, so after one more try Advance divides the task.
  {
    ErrorEquals: [TIMEOUT_ERROR, 'States.Timeout', MEMORY_ERROR],
    IntervalSeconds: 1,
    MaxAttempts: 1,
    ...JITTERED,
  },
  { ErrorEquals: ['States.ALL'], IntervalSeconds: 1, MaxAttempts: 4, MaxDelaySeconds: 20, ...JITTERED },
];

/** Publish goes on where it stopped, so a large output may take many timeouts. */
const PUBLISH_RETRY = RETRY.map((retrier) =>
  retrier.ErrorEquals.includes(TIMEOUT_ERROR) ? { ...retrier, MaxAttempts: 30, MaxDelaySeconds: 5 } : retrier,
);

/**
 * The one workflow, which CDK deploys and the local runner executes.
 *
 *     Plan ─→ Next? ─ inline ──────→ Tasks ─────────────────┐
 *               ↑   ─ distributed ─→ Groups, each of Tasks ─┤
 *               │   ─ done ────────→ Publish                │
 *               └───────────────── Advance ←────────────────┘
 */
export function definition({ resource, timeoutSeconds }: DefinitionOptions): Definition {
  const call = (handler: HandlerName, event: State, rest: State): State => ({
    Type: 'Task',
    Resource: resource(handler),
    Parameters: { handler, ...event },
    TimeoutSeconds: timeoutSeconds,
    Retry: RETRY,
    ...rest,
  });
  const run = { event: { 'run.$': '$.run' } };
  const wholeInput = { 'event.$': '$' };

  const turn = { 'run.$': '$.run', 'calls.$': '$.calls', 'tasks.$': '$.tasks' };

  const inlineMap = (task: string, items: string, rest: State): State => ({
    Type: 'Map',
    ItemsPath: items,
    ItemSelector: { ...turn, 'turn.$': '$.id', 'item.$': '$$.Map.Item.Value' },
    MaxConcurrencyPath: '$.lanes',
    ItemProcessor: {
      ProcessorConfig: { Mode: 'INLINE' },
      StartAt: task,
      States: {
        [task]: call('task', wholeInput, {
          Catch: [{ ErrorEquals: ['States.ALL'], ResultPath: '$.error', Next: `${task} crashed` }],
          End: true,
        }),
        [`${task} crashed`]: call('crashed', wholeInput, { End: true }),
      },
    },
    ResultPath: null,
    ...rest,
  });

  return {
    Comment: 'fanjoin: mappers fan out over splits, and reducers fan in over partitions, until the result is ready.',
    StartAt: 'Triggered?',
    States: {
      'Triggered?': {
        Type: 'Choice',
        Choices: [{ Variable: '$.notBefore', IsPresent: true, Next: 'Let uploads settle' }],
        Default: 'Plan',
      },
      // The inputs are listed only after this, so that one run can stand for a burst of uploads.
      'Let uploads settle': { Type: 'Wait', TimestampPath: '$.notBefore', Next: 'Plan' },
      Plan: call('plan', { event: { 'id.$': '$$.Execution.Name', 'input.$': '$' } }, { Next: 'Next?' }),
      'Next?': {
        Type: 'Choice',
        Choices: [
          { Variable: '$.next', StringEquals: 'inline', Next: 'Tasks' },
          { Variable: '$.next', StringEquals: 'distributed', Next: 'Groups' },
        ],
        Default: 'Publish',
      },
      Tasks: inlineMap('Task', '$.groups[0]', { Next: 'Advance' }),
      Groups: {
        Type: 'Map',
        Label: 'Groups',
        ItemsPath: '$.groups',
        ItemSelector: { ...turn, 'id.$': '$.id', 'lanes.$': '$.lanes', 'items.$': '$$.Map.Item.Value' },
        MaxConcurrencyPath: '$.groupsAtOnce',
        ItemProcessor: {
          ProcessorConfig: { Mode: 'DISTRIBUTED', ExecutionType: 'STANDARD' },
          StartAt: 'Tasks of a group',
          // The children's outputs are gathered into one payload, so each is just a number.
          States: { 'Tasks of a group': inlineMap('Task of a group', '$.items', { OutputPath: '$.lanes', End: true }) },
        },
        ResultPath: null,
        Next: 'Advance',
      },
      Advance: call('advance', run, { Next: 'Next?' }),
      Publish: call('publish', run, { Retry: PUBLISH_RETRY, End: true }),
    },
  };
}
