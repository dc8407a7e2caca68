import { KB, MB } from '../../units.ts';

/** A transfer is slow once it has taken this many times as long as recent ones would. */
const SLOW_FACTOR = 3;
/** Until a transfer has shown better: a function's bandwidth, shared among a few. */
const FIRST_BYTES_PER_MS = 12 * KB;
/** The time of a smaller transfer says little about bandwidth. */
const TELLING_BYTES = MB;
const WEIGHT_OF_LATEST = 0.25;
/** If everything is slow, more requests would only make it slower. */
const MOST_TWINS = 2;
const RECHECK_MS = 25;

export interface Transfer<T> {
  /** As far as is known yet. */
  bytes(): number;
  /** How long it may take besides the time for its bytes. */
  readonly latencyMs: number;
  readonly signal: AbortSignal;
  send(signal: AbortSignal, isTwin: boolean): Promise<T>;
}

/**
 * Sends a slow request a second time, and takes whichever answer comes first. A Map waits for its slowest task, so one
 * bad connection among a run's thousands would otherwise set the pace.
 */
export class Hedger {
  #bytesPerMs = FIRST_BYTES_PER_MS;
  #twins = 0;

  /** Fails only once all that was sent has failed. */
  race<T>({ bytes, latencyMs, signal, send }: Transfer<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const running = new Set<AbortController>();
      const abortAll = (): void => {
        clearTimeout(timer);
        signal.removeEventListener('abort', abortAll);
        for (const controller of running) controller.abort();
      };
      const start = async (isTwin: boolean): Promise<void> => {
        const controller = new AbortController();
        const startedAt = performance.now();
        running.add(controller);
        try {
          resolve(await send(controller.signal, isTwin).finally(() => running.delete(controller)));
          this.#learn(bytes(), performance.now() - startedAt);
        } catch (error) {
          if (running.size > 0) return;
          reject(error);
        }
        abortAll();
      };
      const firstAt = performance.now();
      const hedgeIfSlow = (): void => {
        const leftMs = firstAt + latencyMs + (SLOW_FACTOR * bytes()) / this.#bytesPerMs - performance.now();
        if (leftMs > 0 || this.#twins >= MOST_TWINS) {
          timer = setTimeout(hedgeIfSlow, Math.max(leftMs, RECHECK_MS));
          return;
        }
        this.#twins++;
        start(true).finally(() => this.#twins--);
      };
      let timer = setTimeout(hedgeIfSlow, latencyMs);
      signal.addEventListener('abort', abortAll);
      start(false);
    });
  }

  #learn(bytes: number, milliseconds: number): void {
    if (bytes >= TELLING_BYTES) this.#bytesPerMs += WEIGHT_OF_LATEST * (bytes / milliseconds - this.#bytesPerMs);
  }
}
