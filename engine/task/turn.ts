import { buffer } from 'node:stream/consumers';
import type { Task } from '../model/task.ts';
import type { Copy } from '../sinks/index.ts';
import { getJson, putJson } from '../store/json.ts';
import { MissingObject, type Store } from '../store/store.ts';
import { type RunRef, runPath } from '../store/work-area.ts';
import type { TaskLimits } from './execute.ts';
import { asShared, type SharedParts, withoutSharedParts, withSharedParts } from './shared-parts.ts';

/** One task of a turn. */
export interface TaskRef {
  readonly run: RunRef;
  readonly turn: string;
  readonly item: number;
}

/** All that the state machine tells a worker. Of the turn's `tasks` it runs `item`, `item + calls`, and so on. */
export interface Call extends TaskRef {
  readonly calls: number;
  readonly tasks: number;
}

export type Assignment = TaskAssignment | { readonly copies: readonly Copy[] };

/** A task, and how to run it this turn. */
export interface TaskAssignment extends Task {
  readonly limits: TaskLimits;
  /** A failure of this task stops the later ones from starting, because Advance is likely to change or drop them. */
  readonly haltsTurn: boolean;
}

const OFFSET_BYTES = 6;

/** A warm worker runs many tasks of one turn. */
let lastShared: { readonly path: string; readonly parts: SharedParts } | undefined;

export function tasksIn({ run, turn, item, calls, tasks }: Call): TaskRef[] {
  return Array.from({ length: Math.ceil((tasks - item) / calls) }, (_, at) => ({ run, turn, item: item + at * calls }));
}

export function turnPath(run: RunRef, turn: string, ...names: readonly string[]): string {
  return runPath(run, 'turns', turn, ...names);
}

export function outcomePath({ run, turn, item }: TaskRef): string {
  return turnPath(run, turn, 'outcomes', String(item));
}

/** Stores a turn's tasks as one object, a table of offsets and then their JSON, and what they share as another. */
export async function writeAssignments(
  run: RunRef,
  turn: string,
  assignments: readonly Assignment[],
  store: Store,
): Promise<void> {
  const parts: SharedParts = {};
  const stored = ({ spec, limits, ...rest }: TaskAssignment): object => ({
    ...rest,
    spec: withoutSharedParts(spec, parts),
    limits: { ...limits, readable: asShared(limits.readable, parts) },
  });
  const bodies = assignments.map((one) => Buffer.from(JSON.stringify('spec' in one ? stored(one) : one)));
  const offsets = Buffer.alloc((bodies.length + 1) * OFFSET_BYTES);
  let offset = offsets.length;
  for (let item = 0; item <= bodies.length; item++) {
    offsets.writeUIntBE(offset, item * OFFSET_BYTES, OFFSET_BYTES);
    offset += bodies[item]?.length ?? 0;
  }
  await Promise.all([
    store.write(turnPath(run, turn, 'tasks'), Buffer.concat([offsets, ...bodies])),
    putJson(store, turnPath(run, turn, 'shared'), parts),
  ]);
}

export async function readAssignment({ run, turn, item }: TaskRef, store: Store): Promise<Assignment> {
  const read = (start: number, end: number): Promise<Buffer> =>
    buffer(store.read(turnPath(run, turn, 'tasks'), { range: { start, end } }));
  const [offsets, parts] = await Promise.all([
    read(item * OFFSET_BYTES, (item + 2) * OFFSET_BYTES),
    readShared(turnPath(run, turn, 'shared'), store),
  ]);
  const body = await read(offsets.readUIntBE(0, OFFSET_BYTES), offsets.readUIntBE(OFFSET_BYTES, OFFSET_BYTES));
  return withSharedParts(body.toString(), parts) as Assignment;
}

async function readShared(path: string, store: Store): Promise<SharedParts> {
  if (lastShared?.path === path) return lastShared.parts;
  const parts = await getJson<SharedParts>(store, path);
  if (!parts) throw new MissingObject(path);
  lastShared = { path, parts };
  return parts;
}
