// Follows the real definition's states with a clock in place of waiting, under AWS's quotas and limits.
import { AWS, S3, type Storage } from '../../engine/receipt/aws-model.ts';
import { nothingConsumed } from '../../engine/receipt/cost-model.ts';
import { KB } from '../../engine/units.ts';
import type { Invocation } from '../../functions/events.ts';
import type { Definition } from '../../statemachine/definition.ts';

const MAX_PAYLOAD_BYTES = 256 * KB;
const MAX_HISTORY_EVENTS = 25_000;
const EVENTS: Record<string, number> = { Task: 5, Choice: 2, Map: 4, iteration: 2 };

// biome-ignore lint/suspicious/noExplicitAny: states and their payloads are JSON of any shape.
type Json = any;

/** Does what a function would, and says how long that takes when it is warm and S3 keeps up. */
export type Handler = (invocation: Invocation) => Promise<{ readonly result: unknown; readonly seconds: number }>;

/** A line of states that run one after another. */
interface Lane {
  time: number;
  /** The same for the lanes that take each other's place in a Map, and so find its function warm. */
  readonly name: string;
  readonly execution: { events: number };
}

export class Clock {
  /** The handler adds its requests. */
  readonly used = nothingConsumed();
  /** The states of the execution itself, each with the seconds that it took. */
  readonly timeline: [state: string, seconds: number][] = [];
  readonly #handler: Handler;
  readonly #shuffle: Storage;
  /** The lanes that have called a function since the execution's own last call, and how many functions were warm then. */
  #calling = new Set<string>();
  #warmFunctions = 0;

  constructor(handler: Handler, shuffle: Storage) {
    this.#handler = handler;
    this.#shuffle = shuffle;
  }

  /** Seconds from start to end. */
  async execute(definition: Definition, input: Json, name: string): Promise<number> {
    const lane = { time: 0, name: '', execution: { events: 0 } };
    await this.#run(definition, input, lane, { Execution: { Name: name } });
    return lane.time;
  }

  async #run({ StartAt, States }: Json, input: Json, lane: Lane, context: Json): Promise<Json> {
    let payload = input;
    for (let name = StartAt; name; ) {
      const state = States[name];
      const start = lane.time;
      this.#enter(state.Type, lane);
      if (state.Type === 'Task') payload = await this.#call(filled(state.Parameters, payload, context), lane);
      if (state.Type === 'Map') await this.#map(state, payload, lane);
      if (lane.name === '' && lane.time > start) this.timeline.push([name, lane.time - start]);
      if (state.OutputPath) payload = at(state.OutputPath, payload);
      if (JSON.stringify(payload).length > MAX_PAYLOAD_BYTES) throw new Error(`${name} gives too large a payload.`);
      name = state.Type === 'Choice' ? choose(state, payload) : state.Next;
    }
    return payload;
  }

  #enter(type: string, { execution }: Lane): void {
    this.used.transitions++;
    execution.events += EVENTS[type] ?? 2;
    if (execution.events > MAX_HISTORY_EVENTS) throw new Error('The history of an execution is full.');
  }

  async #call(invocation: Invocation, lane: Lane): Promise<Json> {
    if (lane.name === '') {
      this.#warmFunctions = Math.max(this.#warmFunctions, this.#calling.size);
      this.#calling = new Set();
    }
    const isNewLane = !this.#calling.has(lane.name);
    const earlierColdStarts = this.#calling.size - this.#warmFunctions;
    const coldSeconds = isNewLane && earlierColdStarts >= 0 ? AWS.coldStartSeconds : 0;
    if (coldSeconds > 0) lane.time += Math.floor(earlierColdStarts / AWS.environments.count) * AWS.environments.seconds;
    if (lane.name === '') this.#warmFunctions ||= 1;
    else this.#calling.add(lane.name);

    const { result, seconds } = await this.#handler(invocation);
    this.used.calls++;
    this.used.seconds += coldSeconds + seconds;
    lane.time += coldSeconds + seconds;
    return result;
  }

  async #map(state: Json, input: Json, lane: Lane): Promise<void> {
    const isDistributed = state.ItemProcessor.ProcessorConfig.Mode === 'DISTRIBUTED';
    const items: Json[] = at(state.ItemsPath, input);
    const width = Math.min(
      items.length,
      at(state.MaxConcurrencyPath, input),
      isDistributed ? Infinity : AWS.inlineLanes,
    );
    const start = lane.time + (isDistributed ? AWS.distributedMapSeconds : AWS.inlineMapSeconds);
    const before = structuredClone(this.used);
    const freeAt = Array<number>(width).fill(start);
    for (const [position, item] of items.entries()) {
      const free = freeAt.indexOf(Math.min(...freeAt));
      const time = Math.max(freeAt[free] ?? start, isDistributed ? start + position / AWS.childrenPerSecond : start);
      const child = { time, name: `${lane.name}/${free}`, execution: isDistributed ? { events: 0 } : lane.execution };
      this.#enter('iteration', child);
      await this.#run(
        state.ItemProcessor,
        filled(state.ItemSelector, input, { Map: { Item: { Value: item } } }),
        child,
        {},
      );
      freeAt[free] = child.time;
    }
    lane.time = Math.max(...freeAt);
    if (lane.name !== '') return;

    // The whole turn cannot outrun S3's rate of reads, or Step Functions' of transitions. Functions are paid for meanwhile.
    const { get, shuffle, transitions, seconds } = this.used;
    const reading =
      (get - before.get) / S3.readsPerSecond + (shuffle.get - before.shuffle.get) / this.#shuffle.readsPerSecond;
    const least = Math.max(reading, (transitions - before.transitions) / AWS.transitionsPerSecond);
    const firstCall = start + (isDistributed ? AWS.inlineMapSeconds : 0);
    const stretch = Math.max(1, least / (lane.time - firstCall));
    this.used.seconds += (seconds - before.seconds) * (stretch - 1);
    lane.time = firstCall + (lane.time - firstCall) * stretch;
  }
}

function at(path: string, input: Json, context: Json = {}): Json {
  const [root, ...keys] = path.split(/[.[\]]+/).filter(Boolean);
  return keys.reduce((value, key) => value?.[key], root === '$$' ? context : input);
}

function filled(template: Json, input: Json, context: Json): Json {
  const entries = Object.entries<Json>(template).map(([key, value]) => {
    if (key.endsWith('.$')) return [key.slice(0, -2), at(value, input, context)];
    return [key, typeof value === 'object' ? filled(value, input, context) : value];
  });
  return Object.fromEntries(entries);
}

function choose({ Choices, Default }: Json, input: Json): string {
  const holds = ({ Variable, IsPresent, StringEquals }: Json): boolean =>
    IsPresent ? at(Variable, input) !== undefined : at(Variable, input) === StringEquals;
  return Choices.find(holds)?.Next ?? Default;
}
