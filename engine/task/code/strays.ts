const EVENTS = ['uncaughtException', 'unhandledRejection'] as const;

let listening: ((thrown: unknown) => void) | undefined;

function onStray(thrown: unknown): void {
  if (listening) listening(thrown);
  else {
    // Its task has ended, and the process can no longer be trusted with another.
    console.error("A job's code threw after its task had ended.");
    process.exit(1);
  }
}

/**
 * Gives `listener` what a job's code throws outside any call of ours, as from a promise that it did not await. This
 * takes over from the runtime for good, since Node and Lambda would both print the error, which may quote rows.
 */
export function catchStrays(listener: (thrown: unknown) => void): Disposable {
  for (const event of EVENTS) process.removeAllListeners(event).on(event as 'uncaughtException', onStray);
  listening = listener;
  return {
    [Symbol.dispose]: () => {
      listening = undefined;
    },
  };
}
