import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pMap from 'p-map';
import { lackingIn } from '../../duckdb/errors.ts';
import { literal } from '../../duckdb/sql-text.ts';
import { FanjoinError, known, messageOf } from '../../errors.ts';
import type { Pinned } from '../../model/object.ts';
import { recycle } from '../../store/chunks.ts';
import { type ByteRange, MissingObject } from '../../store/store.ts';
import { KB, sum } from '../../units.ts';
import type { ReadContext } from '../format.ts';
import { type Footer, readFooters } from './footers.ts';
import { recall, remember } from './known-files.ts';
import { SparseFile } from './sparse-file.ts';

const TAIL_BYTES = 256 * KB;
/** A gap this small costs less to fetch than a request does. */
const GAP_BYTES = 64 * KB;
const FILES_AT_ONCE = 16;
const RANGES_AT_ONCE = 8;
const FOOTERS_AT_ONCE = 200;
/** The smallest Bloom filter there is, with its header, and with every bit set so that it rules nothing out. */
const ADMITS_ALL = Buffer.from(`15401c1c00001c1c00001c1c000000${'ff'.repeat(32)}`, 'hex');

/** A Parquet object as a local file: itself, or one that holds its footer and has holes wherever nothing was fetched. */
export class ParquetFile {
  readonly file: string;
  /** Bytes from here on are present. */
  presentFrom: number;
  #object: Pinned;
  readonly #context: ReadContext;
  #footer: Footer | undefined;
  #tail: Buffer | undefined;

  private constructor(object: Pinned, context: ReadContext) {
    const inPlace = context.session.canRead(object.path);
    this.file = inPlace ? object.path : join(context.session.scratch, `input-${randomUUID()}`);
    this.presentFrom = inPlace ? 0 : object.bytes;
    this.#object = object;
    this.#context = context;
  }

  static async open(object: Pinned, context: ReadContext): Promise<ParquetFile> {
    return known((await ParquetFile.openAll([object], context))[0]);
  }

  static async openAll(objects: readonly Pinned[], context: ReadContext): Promise<ParquetFile[]> {
    const files = objects.map((object) => new ParquetFile(object, context));
    for (let start = 0; start < files.length; start += FOOTERS_AT_ONCE) {
      const some = files.slice(start, start + FOOTERS_AT_ONCE);
      await pMap(some, (file) => file.#fetchFooter(), { concurrency: FILES_AT_ONCE });
      await ParquetFile.#parseFooters(some.filter((file) => !file.#footer));
    }
    return files;
  }

  static async #parseFooters(files: readonly ParquetFile[]): Promise<void> {
    const [first] = files;
    if (!first) return;
    try {
      const paths = files.map(({ file }) => file);
      const footers = await readFooters(paths, (sql) => first.query(() => sql));
      for (const [index, file] of files.entries()) {
        file.#footer = known(footers[index]);
        remember(file.#object, { footer: file.#footer, tail: file.#tail });
        file.#tail = undefined;
      }
    } catch (error) {
      if (files.length === 1 || !(error instanceof FanjoinError)) throw error;
      // One at a time, to find the one to blame.
      for (const file of files) await ParquetFile.#parseFooters([file]);
    }
  }

  get footer(): Footer {
    return known(this.#footer);
  }

  /** Fills in these ranges. Of a file that is read in place, it only counts them. */
  async fetch(ranges: readonly ByteRange[]): Promise<void> {
    if (this.file === this.#object.path) {
      this.#context.store.usage.bytesRead += sum(ranges, ({ start, end }) => end - start);
      return;
    }
    const merged: { start: number; end: number }[] = [];
    for (const { start, end } of ranges.toSorted((a, b) => a.start - b.start)) {
      const last = merged.at(-1);
      if (start >= this.presentFrom) break;
      if (last && start <= last.end + GAP_BYTES) last.end = Math.max(last.end, end);
      else merged.push({ start, end });
    }
    if (merged.length === 0) return;
    using file = new SparseFile(this.file);
    const copy = async ({ start, end }: ByteRange): Promise<void> => {
      for await (const chunk of this.#read(start, Math.min(end, this.presentFrom))) {
        file.write(chunk, start);
        start += chunk.length;
        recycle(chunk);
      }
    };
    await pMap(merged, copy, { concurrency: RANGES_AT_ONCE });
  }

  /**
   * Given a filter, DuckDB probes its column's Bloom filter in every row group, wanted or not. Those that lie in holes
   * get a stand-in, which costs no request. Call it after `fetch`, which may have brought part of a real one.
   */
  standInForBloomFilters(offsets: readonly number[]): void {
    const absent = offsets.filter((offset) => offset > 0 && offset < this.presentFrom);
    if (absent.length === 0) return;
    using file = new SparseFile(this.file);
    for (const offset of absent) file.write(ADMITS_ALL, offset);
  }

  /** Runs SQL on the file, blaming the object if it cannot be read. */
  async query<Row>(sql: (file: string) => string): Promise<Row[]> {
    try {
      return await this.#context.session.all<Row>(sql(literal(this.file)));
    } catch (error) {
      if (lackingIn(error)) throw error;
      const reason = messageOf(error).split('\n')[0]?.replaceAll(this.file, this.#object.path);
      throw new FanjoinError('data', `${this.#object.path} cannot be read as Parquet: ${reason}`);
    }
  }

  async #fetchFooter(): Promise<void> {
    const { path, version } = this.#object;
    const earlier = recall(this.#object);
    this.#footer = earlier?.footer;
    if (this.file === path) {
      if (!version && !(await this.#context.store.head(path))) throw missing(path);
      return;
    }
    const tail = earlier?.tail ?? (await this.#readTail());
    if (!earlier) this.#tail = tail;
    this.presentFrom = this.#object.bytes - tail.length;
    writeFileSync(this.file, this.presentFrom === 0 ? tail : 'PAR1');
    if (this.presentFrom === 0) return;
    using file = new SparseFile(this.file);
    file.write(tail, this.presentFrom);
  }

  /** The footer, and often more. */
  async #readTail(): Promise<Buffer> {
    const { path, bytes, version } = this.#object;
    const readBack = async (length: number, end: number): Promise<Buffer[]> => {
      const chunks = [];
      for await (const chunk of this.#read(Math.max(0, bytes - length), end)) chunks.push(chunk);
      return chunks;
    };
    const chunks = await readBack(TAIL_BYTES, bytes);
    const tail = Buffer.concat(chunks);
    for (const chunk of chunks) recycle(chunk);
    const isShort = tail.length < Math.max(12, Math.min(TAIL_BYTES, bytes));
    if (isShort || tail.toString('latin1', tail.length - 4) !== 'PAR1') {
      // A table's metadata can misstate a size, and readers that ask the store never notice.
      const stored = version ? undefined : await this.#context.store.head(path);
      if (stored && stored.bytes !== bytes) {
        this.#object = { ...this.#object, bytes: stored.bytes };
        return this.#readTail();
      }
      throw new FanjoinError('data', `${path} is not a Parquet file, or is cut short or encrypted.`);
    }
    const length = tail.readUInt32LE(tail.length - 8) + 8;
    return length <= tail.length ? tail : Buffer.concat([...(await readBack(length, bytes - tail.length)), tail]);
  }

  async *#read(start: number, end: number): AsyncIterable<Buffer> {
    const { path, version } = this.#object;
    try {
      yield* this.#context.store.read(path, { range: { start, end }, version: version || undefined });
    } catch (error) {
      throw error instanceof MissingObject ? missing(path) : error;
    }
  }
}

function missing(path: string): FanjoinError {
  return new FanjoinError(
    'data',
    `${path} does not exist, although its table names it. Its snapshot may have expired.`,
  );
}
