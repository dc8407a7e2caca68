import { GB, MB } from '../units.ts';

/** US dollars in us-east-1, for x86 functions, with no free tier. */
const PRICES = {
  lambdaGigabyteSecond: 0.0000166667,
  lambdaRequest: 0.2 / 1e6,
  transition: 0.000025,
  put: 0.005 / 1000,
  get: 0.0004 / 1000,
} as const;

/** The stack's default, and the most that a new account may have. */
export const DEFAULT_FUNCTION_BYTES = 3008 * MB;

/** A Lambda's network. A mapper on one thread is faster, so this is what bounds it. */
const MAPPER_BYTES_PER_SECOND = 78e6;
/** Of compressed shuffle data, as measured on one local thread. */
const REDUCER_BYTES_PER_SECOND = 30e6;
/** Reading the spec, starting DuckDB's query, and writing the data and the outcome. */
const TASK_OVERHEAD_SECONDS = 0.4;

/** A task is a Map item and a Task state. A turn is Advance, a Choice and a Map. */
const TRANSITIONS_PER_TASK = 2;
const TRANSITIONS_PER_TURN = 3;

export interface Consumption {
  /** Of all functions together. */
  readonly seconds: number;
  readonly invocations: number;
  readonly turns: number;
  readonly get: number;
  readonly put: number;
  readonly list: number;
}

/** How long one task would take on Lambda. A model: nothing here was measured on AWS. */
export function taskSeconds(kind: 'map' | 'reduce', bytes: number): number {
  return TASK_OVERHEAD_SECONDS + bytes / (kind === 'map' ? MAPPER_BYTES_PER_SECOND : REDUCER_BYTES_PER_SECOND);
}

export function priceOf(used: Consumption, functionBytes: number = DEFAULT_FUNCTION_BYTES): number {
  return (
    used.seconds * (functionBytes / GB) * PRICES.lambdaGigabyteSecond +
    used.invocations * PRICES.lambdaRequest +
    (used.invocations * TRANSITIONS_PER_TASK + used.turns * TRANSITIONS_PER_TURN) * PRICES.transition +
    (used.put + used.list) * PRICES.put +
    used.get * PRICES.get
  );
}

/** An inline Map starts at once, but runs at most 40 iterations at a time and writes them all to the history. */
export const MOST_INLINE_TASKS = 40;
const INLINE_TURN_SECONDS = 1;
const DISTRIBUTED_TURN_SECONDS = 8;
const TASKS_STARTED_PER_SECOND = 100;
const GETS_PER_SECOND = 5500;

/** How long a stage of even tasks would take from Advance to Advance. */
export function stageSeconds(stage: { tasks: number; taskSeconds: number; get: number }, concurrency: number): number {
  const { tasks, taskSeconds, get } = stage;
  const running = Math.ceil(tasks / concurrency) * taskSeconds;
  if (tasks <= MOST_INLINE_TASKS) return INLINE_TURN_SECONDS + running;
  return (
    DISTRIBUTED_TURN_SECONDS + Math.max(running, tasks / TASKS_STARTED_PER_SECOND + taskSeconds, get / GETS_PER_SECOND)
  );
}

export function formatDollars(dollars: number): string {
  if (dollars >= 0.1 || dollars === 0) return `$${dollars.toFixed(2)}`;
  const decimalsForTwoDigits = 1 - Math.floor(Math.log10(dollars));
  return `$${dollars.toFixed(Math.min(8, decimalsForTwoDigits))}`;
}
