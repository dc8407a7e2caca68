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
  let open: Group | undefined;
  let previous: Stretch | undefined;
  for await (const { columns, size } of readBatches(session, { ...rows, sql: sortedSql(rows, step) })) {
    const whole: Group[] = [];
    for (let start = 0, end = 1; start < size; start = end++) {
      while (end < size && sameKey(keys, columns, start, columns, end)) end++;
      const stretch = { columns, start, end };
      if (open && previous && start === 0 && sameKey(keys, previous.columns, previous.start, columns, 0)) {
        open.extend(stretch, session.scratch);
      } else {
        if (open) whole.push(open);
        open = new Group(makeKey(columns, start), stretch, makeRow);
      }
      previous = stretch;
    }
    yield whole;
  }
  if (open) yield [open];
}

/** Every column takes part, so that the order does not depend on how the input was split. */
function sortedSql({ sql, columns }: Relation, { groupBy, orderBy }: ReduceStep): string {
  const names = new Set([...groupBy, ...orderBy.map(({ column }) => column), ...columns.map(({ name }) => name)]);
  const terms = [...names].map((name) => {
    const descending = orderBy.some((order) => order.column === name && order.descending);
    return `c${positionOf(columns, name)} ${descending ? 'DESC' : 'ASC'} NULLS LAST`;
  });
  return `FROM (${sql}) ORDER BY ${terms.join(', ')}`;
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
