import { randomUUID } from 'node:crypto';
import { FanjoinError } from '../errors.ts';
import type { OutputSpec } from '../model/job.ts';
import { sinkOf } from './registry.ts';
import { rounds } from './rounds.ts';
import type { Change, Commit, Destination, SinkContext } from './sink.ts';

/** Refuses an output that must not be written, and takes the stamp. Call it before listing any input. */
export async function beginOutput(
  output: OutputSpec,
  tableThatReads: (path: string) => string | undefined,
  context: SinkContext,
): Promise<Destination> {
  const refuseInputs = (paths: readonly string[]): void => {
    const table = paths.map((path) => tableThatReads(path)).find((name) => name !== undefined);
    if (table === undefined) return;
    const advice = 'Write it outside the paths that the job reads.';
    throw new FanjoinError('job', `output ${output.path} would be read as input by table ${table}. ${advice}`);
  };
  const { latestStamp, base } = await sinkOf(output).begin(output, { ...context, refuseInputs });
  return { output, base, stamp: Math.max(Date.now(), latestStamp + 1), nonce: randomUUID() };
}

export async function commitOutput(destination: Destination, change: Change, context: SinkContext): Promise<Commit> {
  let commit: Commit = 'conflict';
  for (const _ of rounds(destination.output.path)) {
    commit = await sinkOf(destination.output).commit(destination, change, context);
    if (commit !== 'conflict') break;
  }
  return commit;
}
