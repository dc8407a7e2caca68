import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { FanjoinError } from '../../errors.ts';

const PATIENCE_SECONDS = 30;
const POLL_MS = 10;
/** Node's names for the timers, requests, connections and child processes that could still call a job's code. */
const CALLS_BACK = /^(Timeout|Immediate|FSReq|FileHandleCloseReq|TCPSocketWrap|ConnectWrap|GetAddrInfo|ProcessWrap)/;

/** What a job's code has started since a moment and left running. Any of it might yet emit a row. */
export class LooseEnds {
  readonly #before = process.getActiveResourcesInfo();

  /** Waits until there are none, or until `check` throws. */
  async settle(check: () => void): Promise<void> {
    const deadline = Date.now() + PATIENCE_SECONDS * 1000;
    for (;;) {
      // Node still lists the timer that has just woken us.
      await setImmediate();
      check();
      const [left] = this.#running();
      if (left === undefined) return;
      if (Date.now() > deadline) throw stillRunning(left);
      await sleep(POLL_MS);
    }
  }

  #running(): string[] {
    const running = process.getActiveResourcesInfo().filter((kind) => CALLS_BACK.test(kind));
    for (const kind of this.#before) if (running.includes(kind)) running.splice(running.indexOf(kind), 1);
    return running;
  }
}

function stillRunning(kind: string): FanjoinError {
  return new FanjoinError(
    'run',
    `The job's code still had a ${kind === 'Timeout' ? 'timer' : 'request or connection'} open ${PATIENCE_SECONDS} seconds ` +
      "after its last row, so it might emit more. Await it, or end it in the step's cleanup.",
  );
}
