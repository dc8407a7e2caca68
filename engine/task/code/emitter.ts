import { randomUUID } from 'node:crypto';
import { type DuckDBAppender, DuckDBDataChunk } from '@duckdb/node-api';
import duckdb from '@duckdb/node-bindings';
import type { Session } from '../../duckdb/session.ts';
import { brief, vectorType } from '../../model/code-values.ts';
import type { Column } from '../../model/column.ts';
import { MB } from '../../units.ts';
import { acceptorOf } from './accept.ts';
import type { Relation } from './batches.ts';
import { VECTOR_SIZE, VectorBuffer } from './vectors.ts';

/** Left alone, the appender holds 200,000 rows, however wide, in memory that cannot spill. */
const MAX_UNFLUSHED_BYTES = 16 * MB;

/** Checks emitted rows and gathers them in a table, which DuckDB spills to disk if need be. */
export class Emitter {
  readonly table = `emitted_${randomUUID().replaceAll('-', '')}`;
  /** Throws a TypeError for a row that does not fit the columns. */
  readonly emit: (row: unknown) => void;
  readonly #columns: readonly Column[];
  readonly #buffers: readonly VectorBuffer[];
  #open?: { readonly appender: DuckDBAppender; readonly chunk: DuckDBDataChunk };
  #size = 0;
  #unflushed = 0;
  /** DuckDB's own error, kept because it passes through the user's code, which may catch it. */
  #fault: unknown;

  /** `onLate` is told of a row that comes too late, whatever the code does with the exception. */
  constructor(columns: readonly Column[], onLate: (error: TypeError) => void) {
    this.#columns = columns;
    this.#buffers = columns.map(({ type }) => new VectorBuffer(vectorType(type)));
    const setRow = compileSetter(columns, this.#buffers);
    this.emit = (row) => {
      if (!this.#open) {
        const error = new TypeError('emit was called after its task had ended. Is an await missing?');
        onLate(error);
        throw error;
      }
      if (!setRow(row, this.#size)) throw new TypeError(misfit(row, columns));
      this.#size++;
      if (this.#size === VECTOR_SIZE) this.#flush();
    };
  }

  /** Gives the rows that `fill` emits. The session must have no query under way. */
  async collect(session: Session, fill: () => Promise<void>): Promise<Relation> {
    const columns = this.#columns;
    const { table } = this;
    await session.run(
      `CREATE TABLE ${table} (${columns.map(({ type }, at) => `c${at} ${vectorType(type)}`).join(', ')})`,
    );
    // Committing at every flush would double the cost of a mapper.
    await session.run('BEGIN');
    const appender = await session.connection.createAppender(table);
    this.#open = { appender, chunk: DuckDBDataChunk.create(columns.map((_, at) => appender.columnType(at))) };
    try {
      await fill();
      this.#flush();
      appender.flushSync();
    } catch (error) {
      this.#fault ??= error;
      appender.clear();
    }
    this.#open = undefined;
    appender.closeSync();
    await session.run(this.#fault ? 'ROLLBACK' : 'COMMIT');
    if (this.#fault) throw this.#fault;
    return {
      sql: `SELECT ${columns.map(({ type }, at) => `c${at}::${type} AS c${at}`).join(', ')} FROM ${table}`,
      columns,
    };
  }

  #flush(): void {
    const size = this.#size;
    const open = this.#open;
    this.#size = 0;
    if (!open || size === 0) return;
    const { chunk } = open.chunk;
    try {
      duckdb.data_chunk_reset(chunk);
      duckdb.data_chunk_set_size(chunk, size);
      for (const [at, buffer] of this.#buffers.entries())
        this.#unflushed += buffer.copyTo(duckdb.data_chunk_get_vector(chunk, at), size);
      open.appender.appendDataChunk(open.chunk);
      if (this.#unflushed < MAX_UNFLUSHED_BYTES) return;
      this.#unflushed = 0;
      open.appender.flushSync();
    } catch (error) {
      this.#fault ??= error;
      throw error;
    }
  }
}

/** Compiled, so that each column has property reads and calls of its own, which V8 can inline. */
function compileSetter(
  columns: readonly Column[],
  buffers: readonly VectorBuffer[],
): (row: unknown, at: number) => boolean {
  const bindings = columns.map((_, at) => `const buffer${at} = buffers[${at}], accept${at} = acceptors[${at}].accept;`);
  const statements = columns.map(
    ({ name }, at) => `
      value = row[${JSON.stringify(name)}];
      if (value !== null && (value = accept${at}(value)) === undefined) return false;
      if (!buffer${at}.set(at, value)) return false;`,
  );
  const source = `${bindings.join('\n')}
    return (row, at) => {
      if (typeof row !== 'object' || row === null) return false;
      let value, keys = 0;
      for (const key in row) keys++;
      ${statements.join('')}
      return keys === ${columns.length};
    }`;
  const acceptors = columns.map(({ type }) => acceptorOf(type));
  return new Function('buffers', 'acceptors', source)(buffers, acceptors);
}

function misfit(row: unknown, columns: readonly Column[]): string {
  const names = columns.map(({ name }) => name);
  if (typeof row !== 'object' || !row || Array.isArray(row))
    return `emit takes one object, { ${names.join(', ')} }, not ${brief(row)}.`;
  const extra = Object.keys(row).find((key) => !names.includes(key));
  if (extra !== undefined)
    return `The emitted row has "${extra}", which is not among its columns: ${names.join(', ')}.`;
  for (const { name, type } of columns) {
    const value = Reflect.get(row, name);
    const { accept, wanted } = acceptorOf(type);
    const subject = `The emitted "${name}" is ${brief(value)}`;
    if (value !== null && accept(value) === undefined) return `${subject}. As ${type} it must be null or ${wanted}.`;
    if (!new VectorBuffer('VARCHAR').set(0, String(value))) return `${subject}, which holds half of a surrogate pair.`;
  }
  return `emit takes a plain object, { ${names.join(', ')} }, not ${brief(row)}.`;
}
