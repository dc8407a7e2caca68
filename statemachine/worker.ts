// A local stand-in for a Lambda environment: a process that handles one invocation at a time.
import { warmUp } from '../engine/duckdb/database.ts';
import { removeScratch } from '../engine/duckdb/scratch.ts';
import { messageOf } from '../engine/errors.ts';
import { handle } from '../functions/handlers.ts';
import type { WorkerReply, WorkerRequest } from './worker-pool.ts';

warmUp();

process.on('message', async (request: WorkerRequest | 'warm up') => {
  if (typeof request === 'string') return warmUp();
  const { invocation, environment } = request;
  const reply = await handle(invocation, environment).then(
    (result): WorkerReply => ({ result }),
    (error: unknown): WorkerReply => ({
      error: { name: error instanceof Error ? error.name : 'Error', message: messageOf(error) },
    }),
  );
  process.send?.(reply);
});

// An ordinary exit would wait for DuckDB to finish its query.
process.on('disconnect', () => {
  removeScratch();
  process.kill(process.pid, 'SIGKILL');
});

// Ctrl-C reaches every process of the terminal's group, and the parent decides what it means.
process.on('SIGINT', () => {});
