import { randomUUID } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import type { Session } from '../../duckdb/session.ts';
import { positionOf } from '../../model/code-values.ts';
import type { ReduceStep } from '../../model/step.ts';
import { type Columns, type Relation, type Row, type RowMaker, readBatches, rowMaker } from './batches.ts';

/** A group's batches beyond this many wait on disk. */
const BATCHES_IN_MEMORY = 4;

/** The rows of a batch from `start` up to `end`. */
interface Stretch {
  readonly columns: Columns;
  readonly start: number;
  readonly end: number;
}

/**
 * Sorts the rows and gives their groups, some at a time. DuckDB's rows come asynchronously, so a group is given only
 * once its end has been seen: that lets a reducer read it with a plain `for`.
 */
export async function* readGroups(session: Session, rows: Relation, step: ReduceStep): AsyncIterable<Group[]> {
  const keys = step.groupBy.map((name) => positionOf(rows.columns, name));
  const makeKey = rowMaker(rows.columns, [...step.groupBy]);
  const makeRow = rowMaker(rows.columns);
  const { sorted, runKeys } = sortedRuns(rows, step);
  /** The groups of the latest run, which the next batch may continue, each with its first stretch. */
  let open: { readonly group: Group; readonly first: Stretch }[] = [];
  for await (const { columns, size } of readBatches(session, sorted)) {
    const whole: Group[] = [];
    for (let start = 0, end = 1; start < size; start = end++) {
      while (end < size && sameKey(runKeys, columns, start, columns, end)) end++;
      const run = { columns, start, end };
      if (open[0] && !(start === 0 && startAlike(runKeys, open[0].first, run))) {
        for (const { group } of open) whole.push(group);
        open = [];
      }
      for (const stretch of step.anyOrder ? byKey(run, keys) : [run]) {
        const continued = open.find(({ first }) => startAlike(keys, first, stretch));
        if (continued) continued.group.extend(stretch, session.scratch);
        else open.push({ group: new Group(makeKey(stretch.columns, stretch.start), stretch, makeRow), first: stretch });
      }
    }
    yield whole;
  }
  yield open.map(({ group }) => group);
}

/**
 * The rows in runs that agree on `runKeys`. A run is one group, and every column takes part in the sort, so that the
 * order does not depend on how the input was split. With `anyOrder` the sort is by a hash of the key, which is far
 * cheaper, and a run may hold several groups.
 */
function sortedRuns(
  rows: Relation,
  { groupBy, orderBy, anyOrder }: ReduceStep,
): { sorted: Relation; runKeys: number[] } {
  const { sql, columns } = rows;
  const term = (name: string): string => {
    const descending = orderBy.some((order) => order.column === name && order.descending);
    return `c${positionOf(columns, name)} ${descending ? 'DESC' : 'ASC'} NULLS LAST`;
  };
  const ordering = orderBy.map(({ column }) => column);
  const keys = groupBy.map((name) => positionOf(columns, name));
  if (!anyOrder) {
    const terms = [...new Set([...groupBy, ...ordering, ...columns.map(({ name }) => name)])].map(term);
    return { sorted: { sql: `FROM (${sql}) ORDER BY ${terms.join(', ')}`, columns }, runKeys: keys };
  }
  // The hash's low bits have chosen the partition, so they tell little.
  const hash = keys.length > 0 ? `hash(${keys.map((key) => `c${key}`).join(', ')}) >> 33` : '0';
  const terms = [`c${columns.length}`, ...ordering.map(term)];
  const sorted = {
    sql: `SELECT *, (${hash})::INTEGER AS c${columns.length} FROM (${sql}) ORDER BY ${terms.join(', ')}`,
    columns: [...columns, { name: '', type: 'INTEGER' }],
  };
  return { sorted, runKeys: [columns.length] };
}

/** A stretch for each key in a run. Nearly always there is just one. */
function byKey(run: Stretch, keys: readonly number[]): Stretch[] {
  const { columns, start, end } = run;
  let same = start + 1;
  while (same < end && sameKey(keys, columns, start, columns, same)) same++;
  if (same === end) return [run];
  const groups: number[][] = [];
  for (let row = start; row < end; row++) {
    const group = groups.find(([first = row]) => sameKey(keys, columns, first, columns, row));
    if (group) group.push(row);
    else groups.push([row]);
  }
  return groups.map((rows) => ({
    columns: columns.map((column) => rows.map((row) => column[row])),
    start: 0,
    end: rows.length,
  }));
}

function startAlike(keys: readonly number[], a: Stretch, b: Stretch): boolean {
  return sameKey(keys, a.columns, a.start, b.columns, b.start);
}

function sameKey(keys: readonly number[], left: Columns, leftRow: number, right: Columns, rightRow: number): boolean {
  for (const key of keys) {
    const a = left[key]?.[leftRow];
    const b = right[key]?.[rightRow];
    if (a !== b && !Object.is(a, b)) return false;
  }
  return true;
}

/** One group's rows, to be read once. */
export class Group implements IterableIterator<Row> {
  readonly key: Row;
  readonly #makeRow: RowMaker;
  #stretch: Stretch;
  #row: number;
  /** What follows `stretch`: each in memory, or the name of its file. */
  #rest: (Stretch | string)[] | undefined;
  #taken = 0;
  #ended = false;

  constructor(key: Row, stretch: Stretch, makeRow: RowMaker) {
    this.key = key;
    this.#stretch = stretch;
    this.#row = stretch.start;
    this.#makeRow = makeRow;
  }

  extend(stretch: Stretch, scratch: string): void {
    this.#rest ??= [];
    if (this.#rest.length < BATCHES_IN_MEMORY) {
      this.#rest.push(stretch);
      return;
    }
    const file = join(scratch, randomUUID());
    writeFileSync(file, serialize(stretch));
    this.#rest.push(file);
  }

  [Symbol.iterator](): this {
    if (this.#ended) throw new TypeError("A group's rows can be read only once. To keep them, use [...rows].");
    return this;
  }

  next(): IteratorResult<Row> {
    if (this.#row === this.#stretch.end) this.#advance();
    const done = this.#ended;
    return { done, value: done ? undefined : this.#makeRow(this.#stretch.columns, this.#row++) } as IteratorResult<Row>;
  }

  close(): void {
    this.#ended = true;
    if (this.#rest) for (const file of this.#rest) if (typeof file === 'string') rmSync(file);
    this.#rest = undefined;
  }

  #advance(): void {
    const next = this.#rest?.[this.#taken++];
    if (next === undefined) this.#ended = true;
    else {
      this.#stretch = typeof next === 'string' ? deserialize(readFileSync(next)) : next;
      this.#row = this.#stretch.start;
    }
  }
}
