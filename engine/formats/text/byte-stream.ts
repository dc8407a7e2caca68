import { FanjoinError } from '../../errors.ts';
import type { Pinned } from '../../model/object.ts';
import { recycle } from '../../store/chunks.ts';
import type { Store } from '../../store/store.ts';
import { formatBytes, KB, MB } from '../../units.ts';

export const LF = 10;
export const CR = 13;
export const MAX_RECORD_BYTES = 64 * MB;

export type Transform = (chunks: AsyncIterable<Buffer>) => AsyncGenerator<Buffer>;

/** An object's bytes from `start`: up to `end` in one request, and beyond it in growing ones, only if they are wanted. */
export async function* readOnward(object: Pinned, start: number, end: number, store: Store): AsyncGenerator<Buffer> {
  for (let step = 256 * KB; start < object.bytes; step *= 4) {
    yield* store.read(object.path, { range: { start, end: Math.min(end, object.bytes) }, version: object.version });
    [start, end] = [end, end + step];
  }
}

/** Chunks of bytes with look-ahead, taken in blocks of whole lines. */
export class ByteStream {
  readonly path: string;
  /** Of the next byte. */
  position: number;
  readonly #source: AsyncGenerator<Buffer>;
  readonly #ahead: Buffer[] = [];
  /** The source's chunks that have not been released. */
  #received: Buffer[] = [];

  constructor(path: string, source: AsyncGenerator<Buffer>, position = 0) {
    this.path = path;
    this.#source = source;
    this.position = position;
  }

  /** The next `length` bytes, or as many as there are, without taking them. */
  async peek(length: number): Promise<Buffer> {
    let size = this.#ahead.reduce((total, chunk) => total + chunk.length, 0);
    while (size < length) {
      const value = await this.#receive();
      if (!value) break;
      this.#ahead.push(value);
      size += value.length;
    }
    const [first] = this.#ahead;
    size = Math.min(size, length);
    return first && first.length >= size ? first.subarray(0, size) : Buffer.concat(this.#ahead, size);
  }

  async next(): Promise<Buffer | undefined> {
    const chunk = this.#ahead.shift() ?? (await this.#receive());
    this.position += chunk?.length ?? 0;
    return chunk?.length === 0 ? this.next() : chunk;
  }

  async skip(length: number): Promise<void> {
    const end = this.position + length;
    for (let chunk = await this.next(); chunk; chunk = await this.next()) {
      if (this.position >= end) return this.putBack(chunk.subarray(chunk.length - (this.position - end)));
    }
  }

  putBack(bytes: Buffer): void {
    if (bytes.length > 0) this.#ahead.unshift(bytes);
    this.position -= bytes.length;
  }

  /** One or more lines that start before the position `limit`. Only the object's last line may lack its line feed. */
  async lines(limit = Infinity): Promise<Buffer | undefined> {
    const room = limit - this.position;
    const first = room > 0 ? await this.next() : undefined;
    if (!first) return undefined;
    const end = (room <= first.length ? first.indexOf(LF, room - 1) + 1 : 0) || first.lastIndexOf(LF) + 1;
    if (end > 0) return this.#cut(first, end);
    const parts = [first];
    for (let size = first.length, chunk = await this.next(); chunk; chunk = await this.next()) {
      const lineEnd = chunk.indexOf(LF) + 1;
      parts.push(this.#cut(chunk, lineEnd || chunk.length));
      size += lineEnd || chunk.length;
      if (size > MAX_RECORD_BYTES) {
        throw new FanjoinError(
          'data',
          `${this.path} has a line longer than the limit of ${formatBytes(MAX_RECORD_BYTES)}.`,
        );
      }
      if (lineEnd > 0) break;
    }
    return Buffer.concat(parts);
  }

  /** The lines that start in the next `length` bytes, without taking them. */
  async peekLines(length: number): Promise<Buffer> {
    const limit = this.position + length;
    const blocks: Buffer[] = [];
    for (let block = await this.lines(limit); block; block = await this.lines(limit)) blocks.push(block);
    const lines = Buffer.concat(blocks);
    this.putBack(lines);
    return lines;
  }

  /** Says that the caller is done with all the bytes that it has taken, so that their memory can be used again. */
  release(): void {
    const isAhead = ({ buffer }: Buffer): boolean => this.#ahead.some((chunk) => chunk.buffer === buffer);
    for (const chunk of this.#received) if (!isAhead(chunk)) recycle(chunk);
    this.#received = this.#received.filter(isAhead);
  }

  /** A stream of what `transform` makes of the rest of this one. */
  through(transform: Transform): ByteStream {
    return new ByteStream(this.path, transform(this.#rest()));
  }

  async close(): Promise<void> {
    await this.#source.return(undefined);
  }

  async *#rest(): AsyncGenerator<Buffer> {
    try {
      for (let chunk = await this.next(); chunk; chunk = await this.next()) {
        // A transform may hold on to a chunk, so these are left to the collector.
        this.#received = [];
        yield chunk;
      }
    } finally {
      await this.close();
    }
  }

  async #receive(): Promise<Buffer | undefined> {
    const { value } = await this.#source.next();
    if (value) this.#received.push(value);
    return value;
  }

  #cut(chunk: Buffer, end: number): Buffer {
    this.putBack(chunk.subarray(end));
    return chunk.subarray(0, end);
  }
}
