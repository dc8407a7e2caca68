import { AWS, S3, type Storage } from '../receipt/aws-model.ts';
import { nothingConsumed, priceOf, type TaskLoad, taskSeconds } from '../receipt/cost-model.ts';
import { sum } from '../units.ts';
import { dispatch } from './dispatch.ts';
import { spendOnTurn } from './spending.ts';
import { SMALL_READS_AT_ONCE } from './stage-log.ts';
import { MAX_TURN_TASKS } from './survey.ts';

/** A task reads the halt marker and its spec, in three requests, and Advance its outcome and its cache entry. */
const GETS_PER_TASK = { own: 4, advance: 2 };
/** Its outcome and its cache entry. */
const PUTS_PER_TASK = 2;
/** Of Advance's own work, as measured on one local thread, with the specs sent at a function's speed. */
const ADVANCE_SECONDS = { task: 0.0003, piece: 0.000005 };

/** One task as the model sees it. */
export interface ModelTask extends TaskLoad {
  /** Of its ranges, those that are in the shuffle, and the pieces that they hold. */
  readonly shuffleRanges: number;
  readonly pieces: number;
  readonly bytesWritten: number;
  readonly remoteBytes: number;
}

/** The time and cost of a run on AWS, added up a step at a time. It is a model: nothing was measured there. */
export class RunModel {
  seconds = AWS.coldStartSeconds;
  readonly #used = nothingConsumed();
  readonly #concurrency: number;
  readonly #shuffle: Storage;
  #warmFunctions = 1;
  #inlineCalls = 0;

  constructor(concurrency: number, shuffle: Storage) {
    this.#concurrency = concurrency;
    this.#shuffle = shuffle;
  }

  get dollars(): number {
    return priceOf(this.#used, this.#shuffle);
  }

  /** Plan lists a table page by page, and samples it. */
  list(objects: number): void {
    const pages = Math.ceil(objects / AWS.listing.objects);
    this.#used.list += pages;
    this.#wait((pages + 1) * AWS.listing.seconds);
  }

  /** Plan, Advance or Publish. */
  step(): void {
    this.#used.calls++;
    this.#wait(AWS.stepOverheadSeconds);
  }

  runInAdvance(task: ModelTask): void {
    this.#count([task]);
    this.#wait(taskSeconds(task, this.#shuffle));
  }

  /** The turns that these tasks take, each with the Advance after it. */
  run(tasks: readonly ModelTask[]): void {
    for (let start = 0; start < tasks.length; start += MAX_TURN_TASKS) {
      const some = tasks.slice(start, start + MAX_TURN_TASKS);
      const shuffleRanges = sum(some, (task) => task.shuffleRanges);
      const otherRanges = sum(some, ({ ranges }) => ranges + GETS_PER_TASK.own) - shuffleRanges;
      const served = shuffleRanges / this.#shuffle.readsPerSecond + otherRanges / S3.readsPerSecond;
      this.#count(some);
      this.turn(
        some.map((task) => taskSeconds(task, this.#shuffle)),
        served,
      );
      const perTask = (GETS_PER_TASK.advance * S3.requestSeconds) / SMALL_READS_AT_ONCE + ADVANCE_SECONDS.task;
      this.#wait(sum(some, ({ pieces }) => perTask + pieces * ADVANCE_SECONDS.piece));
    }
  }

  /** A turn of tasks that take so many seconds each, and whose requests S3 needs `servedSeconds` to serve. */
  turn(durations: readonly number[], servedSeconds = 0): void {
    const longest = Math.max(...durations);
    const load = { tasks: durations.length, taskSeconds: longest, concurrency: this.#concurrency };
    const laidOut = dispatch({ ...load, inlineCalls: this.#inlineCalls, platform: 'lambda' });
    const { next, calls, groupsAtOnce, lanes } = laidOut;
    const atOnce = groupsAtOnce * lanes;
    const coldStarts = Math.max(0, atOnce - this.#warmFunctions);
    const byLane = Array<number>(atOnce).fill(0);
    for (const [item, seconds] of durations.entries()) byLane[item % atOnce] = (byLane[item % atOnce] ?? 0) + seconds;
    const scaling = Math.floor((coldStarts - 1) / AWS.environments.count) * AWS.environments.seconds;
    const starting =
      AWS.inlineMapSeconds + (next === 'inline' ? 0 : AWS.distributedMapSeconds + groupsAtOnce / AWS.childrenPerSecond);
    const running = Math.max(...byLane, servedSeconds);
    this.seconds += starting + (coldStarts > 0 ? AWS.coldStartSeconds + scaling : 0) + running;
    // A function is paid for while it waits for S3.
    const busy = sum(durations, Number) * Math.max(1, servedSeconds / Math.max(...byLane));
    this.#used.seconds += busy + coldStarts * AWS.coldStartSeconds;
    this.#warmFunctions += coldStarts;
    if (next === 'inline') this.#inlineCalls += calls;
    spendOnTurn(this.#used, laidOut);
    this.step();
  }

  /** Publish's own copies, or those that tasks make for it. */
  copy(count: number, secondsInPublish: number): void {
    this.#used.put += count;
    this.#wait(secondsInPublish);
  }

  #count(tasks: readonly ModelTask[]): void {
    const used = this.#used;
    for (const { ranges, shuffleRanges, bytesWritten, remoteBytes } of tasks) {
      used.get += ranges - shuffleRanges + GETS_PER_TASK.own + GETS_PER_TASK.advance;
      used.remoteBytes += remoteBytes;
      used.put += PUTS_PER_TASK;
      used.shuffle.get += shuffleRanges;
      used.shuffle.put++;
      used.shuffle.bytes += bytesWritten;
    }
  }

  /** Time in which one function works and the rest of the run waits. */
  #wait(seconds: number): void {
    this.seconds += seconds;
    this.#used.seconds += seconds;
  }
}
