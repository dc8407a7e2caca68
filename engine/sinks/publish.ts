import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { digest } from '../digest.ts';
import { FanjoinError } from '../errors.ts';
import type { Column } from '../model/column.ts';
import type { Job, OutputSpec } from '../model/job.ts';
import type { PartLayout } from '../model/task.ts';
import { MissingObject } from '../store/index.ts';
import type { Copy } from './copies.ts';
import { uniqueNames } from './encoding.ts';
import { checkLayout } from './layout.ts';
import { sinkOf } from './registry.ts';
import { rounds } from './rounds.ts';
import type { BeginContext, Commit, Destination, SinkContext, Write } from './sink.ts';

/** After a conflict, so that many runs take turns. */
const LONGEST_PAUSE_MS = 2000;

/** What matters to an output about the job that writes it. */
export interface Writer extends Pick<BeginContext, 'tables' | 'triggers'> {
  readonly params: Job['params'];
  readonly backfill?: string;
  tableThatReads(path: string): string | undefined;
}

/** Refuses an output that must not be written, and takes the stamp. Call it before listing any input. */
export async function beginOutput(
  output: OutputSpec,
  { params, backfill, tableThatReads, ...inputs }: Writer,
  context: SinkContext,
): Promise<Destination> {
  const refuseInputs = (paths: readonly string[]): void => {
    const table = paths.map((path) => tableThatReads(path)).find((name) => name !== undefined);
    if (table === undefined) return;
    const advice = 'Write it outside the paths that the job reads.';
    throw new FanjoinError('job', `output ${output.path} would be read as input by table ${table}. ${advice}`);
  };
  const { latestStamp, base } = await sinkOf(output).begin(output, { ...context, ...inputs, refuseInputs });
  const stamp = Math.max(Date.now(), latestStamp + 1);
  return { output, base, stamp, nonce: randomUUID(), paramsHash: hashOf(params), backfill };
}

function hashOf(params: Job['params']): string | undefined {
  // A flag gives 5 where a file may give "5", and SQL ignores the case of a name.
  const pairs = Object.entries(params).map(([name, value]) => `${name.toLowerCase()}=${value}`);
  return pairs.length > 0 ? digest(pairs.sort()) : undefined;
}

/** How tasks are to write a result, and what to gather its rows by. Its columns are undefined if they depend on the data. */
export async function layoutFor(
  destination: Destination,
  columns: readonly Column[] | undefined,
): Promise<{ layout: PartLayout; keys: readonly string[] }> {
  const { output } = destination;
  const sink = sinkOf(output);
  const { keys, ...fitted } = (await sink.fit?.(destination, columns)) ?? {};
  const layout = { ...sink.layout(output), ...fitted };
  if (columns) checkLayout(layout, columns);
  return { layout, keys: keys ?? (columns && sink.partitionKeys?.(output, uniqueNames(columns))) ?? [] };
}

/** The copies that the commits still need. To call it is optional: it lets the caller share them out among tasks. */
export function placeOutputs(writes: readonly Write[], context: SinkContext): Promise<Copy[]> {
  return withdrawingOnFailure(writes, context, async () => {
    const copies: Copy[][] = [];
    for (const write of writes) copies.push((await sinkOf(write.output).place?.(write, context)) ?? []);
    return copies.flat();
  });
}

/** Commits each write in turn, once none is refused. */
export async function commitOutputs(writes: readonly Write[], context: SinkContext): Promise<Commit[]> {
  if (writes.length > 1) await placeOutputs(writes, context);
  return withdrawingOnFailure(writes, context, () =>
    pMap(writes, (write) => commit(write, context), { concurrency: 1 }),
  );
}

/** A fault here would only hide the reason for withdrawing. */
async function withdrawOutputs(writes: readonly Write[], context: SinkContext): Promise<void> {
  await Promise.allSettled(writes.map((write) => sinkOf(write.output).withdraw?.(write, context)));
}

async function commit(write: Write, context: SinkContext): Promise<Commit> {
  let result: Commit = 'conflict';
  for (const round of rounds(write.output.path)) {
    result = await sinkOf(write.output).commit(write, context);
    if (result !== 'conflict') break;
    await sleep(Math.random() * Math.min(LONGEST_PAUSE_MS, 10 * round ** 2));
  }
  return result;
}

/** After a passing fault the placed parts stay for the repeat. After a final one the outputs are put back. */
async function withdrawingOnFailure<T>(
  writes: readonly Write[],
  context: SinkContext,
  act: () => Promise<T>,
): Promise<T> {
  try {
    return await act();
  } catch (error) {
    if (error instanceof FanjoinError || error instanceof MissingObject) await withdrawOutputs(writes, context);
    throw error;
  }
}
