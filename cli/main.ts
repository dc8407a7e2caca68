#!/usr/bin/env node
import { CommanderError } from 'commander';
import { FanjoinError, messageOf } from '../engine/errors.ts';
import { stopIdleWorkers } from '../statemachine/worker-pool.ts';
import { program } from './commands.ts';
import { leaveIfInterrupted } from './interrupt.ts';
import { say } from './terminal.ts';

function exitStatusOf(error: unknown): number {
  // Commander has printed its own message, or the help that was asked for.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  // The reader, such as `head`, has all that it wants.
  if ((error as NodeJS.ErrnoException).code === 'EPIPE') return 0;
  say(messageOf(error), 'red');
  return error instanceof FanjoinError ? error.exitStatus : 1;
}

process.stdout.on('error', () => {});
try {
  await program().parseAsync();
} catch (error) {
  process.exitCode = exitStatusOf(error);
}
await stopIdleWorkers();
leaveIfInterrupted();
