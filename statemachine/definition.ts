import { MOST_INLINE_TASKS } from '../engine/receipt/cost-model.ts';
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

/** A history holds 25,000 events: some 300 for each turn of an inline Map, and several times that when Lambda throttles. */
const MOST_INLINE_TURNS = 12;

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
 *     Plan ─→ Next? ─ map ────→ Mappers  ─┐
 *               ↑   ─ reduce ─→ Reducers ─┤
 *               │   ─ done ───→ Publish   │
 *               └──────── Advance ←───────┘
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

  const fanOut = (task: string, config: State): State => ({
    Type: 'Map',
    ItemsPath: '$.items',
    ItemSelector: { 'run.$': '$.run', 'turn.$': '$.id', 'item.$': '$$.Map.Item.Value' },
    MaxConcurrencyPath: '$.concurrency',
    ItemProcessor: {
      ProcessorConfig: config,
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
    Next: 'Advance',
  });
  const inline = { Mode: 'INLINE' };
  const distributed = { Mode: 'DISTRIBUTED', ExecutionType: 'STANDARD' };

  const next = (kind: string): State => ({ Variable: '$.next', StringEquals: kind });
  const few = [
    { Variable: '$.count', NumericLessThanEquals: MOST_INLINE_TASKS },
    { Variable: '$.number', NumericLessThanEquals: MOST_INLINE_TURNS },
  ];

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
          { And: [next('map'), ...few], Next: 'Mappers' },
          { And: [next('reduce'), ...few], Next: 'Reducers' },
          { ...next('map'), Next: 'Many mappers' },
          { ...next('reduce'), Next: 'Many reducers' },
        ],
        Default: 'Publish',
      },
      Mappers: fanOut('Mapper', inline),
      Reducers: fanOut('Reducer', inline),
      'Many mappers': { ...fanOut('One of many mappers', distributed), Label: 'Mappers' },
      'Many reducers': { ...fanOut('One of many reducers', distributed), Label: 'Reducers' },
      Advance: call('advance', run, { Next: 'Next?' }),
      Publish: call('publish', run, { Retry: PUBLISH_RETRY, End: true }),
    },
  };
}
