import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';

/** 256 is well under Lambda's 1,024 file descriptors. */
const SETTINGS = { keepAlive: true, maxSockets: 256 };
const LONGEST_IDLE_MS = 4000;

/**
 * The open connections to a service. Lambda cuts those of a frozen function, and so may a router, without a word to
 * either end. They then fail or hang one after another, so at the first sign all the idle ones go.
 */
export class Pool {
  readonly agents = { httpAgent: new HttpAgent(SETTINGS), httpsAgent: new HttpsAgent(SETTINGS) };
  #usedAt = Date.now();

  /** Call it as a request starts and ends. It reads the clock, because no timer runs in a frozen function. */
  touch(): void {
    if (Date.now() - this.#usedAt > LONGEST_IDLE_MS) this.dropIdle();
    this.#usedAt = Date.now();
  }

  dropIdle(): void {
    for (const { freeSockets } of Object.values(this.agents)) {
      for (const socket of Object.values(freeSockets).flat()) socket?.destroy();
    }
  }
}
