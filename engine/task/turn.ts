import { buffer } from 'node:stream/consumers';
import type { Task } from '../model/task.ts';
import type { Store } from '../store/store.ts';
import { type RunRef, runPath } from '../store/work-area.ts';
import type { TaskLimits } from './execute.ts';

/** One task of a turn: all that the state machine tells a worker. */
export interface TaskRef {
  readonly run: RunRef;
  readonly turn: string;
  readonly item: number;
}

/** A task, and how to run it this turn. */
export interface Assignment extends Task {
  readonly limits: TaskLimits;
  /** Trouble in this task stops the later ones from starting, because Advance is likely to change or drop them. */
  readonly haltsTurn: boolean;
}

const OFFSET_BYTES = 6;

export function turnPath(run: RunRef, turn: string, ...names: readonly string[]): string {
  return runPath(run, 'turns', turn, ...names);
}

export function outcomePath({ run, turn, item }: TaskRef): string {
  return turnPath(run, turn, 'outcomes', String(item));
}

/** Stores a turn's tasks as one object, a table of offsets and then their JSON, so that 10,000 tasks cost one write. */
export async function writeAssignments(
  run: RunRef,
  turn: string,
  assignments: readonly Assignment[],
  store: Store,
): Promise<void> {
  const bodies = assignments.map((assignment) => Buffer.from(JSON.stringify(assignment)));
  const offsets = Buffer.alloc((bodies.length + 1) * OFFSET_BYTES);
  let offset = offsets.length;
  for (let item = 0; item <= bodies.length; item++) {
    offsets.writeUIntBE(offset, item * OFFSET_BYTES, OFFSET_BYTES);
    offset += bodies[item]?.length ?? 0;
  }
  await store.write(turnPath(run, turn, 'tasks'), Buffer.concat([offsets, ...bodies]));
}

export async function readAssignment({ run, turn, item }: TaskRef, store: Store): Promise<Assignment> {
  const read = (start: number, end: number): Promise<Buffer> =>
    buffer(store.read(turnPath(run, turn, 'tasks'), { range: { start, end } }));
  const offsets = await read(item * OFFSET_BYTES, (item + 2) * OFFSET_BYTES);
  const body = await read(offsets.readUIntBE(0, OFFSET_BYTES), offsets.readUIntBE(OFFSET_BYTES, OFFSET_BYTES));
  return JSON.parse(body.toString()) as Assignment;
}
