import { randomUUID } from 'node:crypto';
import { closeSync, openSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import pMap from 'p-map';
import { lackingIn } from '../../duckdb/errors.ts';
import { literal } from '../../duckdb/sql-text.ts';
import { FanjoinError, messageOf } from '../../errors.ts';
import type { Extent } from '../../model/scan.ts';
import type { StoredColumn } from '../../model/scan-report.ts';
import { recycle } from '../../store/chunks.ts';
import { type ByteRange, MissingObject } from '../../store/store.ts';
import { KB, sum } from '../../units.ts';
import type { ReadContext } from '../format.ts';

const TAIL_BYTES = 256 * KB;
/** A gap this small costs less to fetch than a request does. */
const GAP_BYTES = 64 * KB;

/** A Parquet object as a local file that holds its footer, and holes wherever nothing has been fetched. */
export class ParquetFile {
  readonly file: string;
  /** Bytes from here on are present. */
  presentFrom: number;
  readonly #extent: Extent;
  readonly #context: ReadContext;

  private constructor(extent: Extent, context: ReadContext, inPlace: boolean) {
    this.file = inPlace ? extent.path : join(context.session.scratch, `input-${randomUUID()}`);
    this.presentFrom = inPlace ? 0 : extent.bytes;
    this.#extent = extent;
    this.#context = context;
  }

  static async open(extent: Extent, context: ReadContext, inPlace = false): Promise<ParquetFile> {
    const file = new ParquetFile(extent, context, inPlace);
    if (inPlace) return file;
    writeFileSync(file.file, 'PAR1');
    const tail = await file.#fetchFrom(extent.bytes - TAIL_BYTES);
    if (tail.length < 12 || tail.toString('latin1', tail.length - 4) !== 'PAR1') {
      throw new FanjoinError('data', `${extent.path} is not a Parquet file, or is cut short or encrypted.`);
    }
    await file.#fetchFrom(extent.bytes - 8 - tail.readUInt32LE(tail.length - 8));
    return file;
  }

  /** Fills in these ranges. Of a file that is read in place, it only counts them. */
  async fetch(ranges: readonly ByteRange[]): Promise<void> {
    if (this.file === this.#extent.path) {
      this.#context.store.usage.bytesRead += sum(ranges, ({ start, end }) => end - start);
      return;
    }
    const merged: { start: number; end: number }[] = [];
    for (const { start, end } of ranges.toSorted((a, b) => a.start - b.start)) {
      const last = merged.at(-1);
      if (last && start <= last.end + GAP_BYTES) last.end = Math.max(last.end, end);
      else merged.push({ start, end });
    }
    await pMap(merged, ({ start, end }) => this.#copy({ start, end: Math.min(end, this.presentFrom) }), {
      concurrency: 4,
    });
  }

  async columns(): Promise<StoredColumn[]> {
    const columns = await this.query<{ column_name: string; column_type: string }>(
      (file) => `DESCRIBE FROM read_parquet(${file}, hive_partitioning = false)`,
    );
    return columns.map(({ column_name: name, column_type: type }) => ({ name, key: name.toLowerCase(), type }));
  }

  /** Runs SQL on the file, blaming the object if it cannot be read. */
  async query<Row>(sql: (file: string) => string): Promise<Row[]> {
    try {
      return await this.#context.session.all<Row>(sql(literal(this.file)));
    } catch (error) {
      if (lackingIn(error)) throw error;
      const reason = messageOf(error).split('\n')[0]?.replaceAll(this.file, this.#extent.path);
      throw new FanjoinError('data', `${this.#extent.path} cannot be read as Parquet: ${reason}`);
    }
  }

  /** Returns the last bytes fetched. */
  async #fetchFrom(start: number): Promise<Buffer> {
    const chunks: Buffer[] = [];
    await this.#copy({ start: Math.max(0, start), end: this.presentFrom }, chunks);
    this.presentFrom = Math.max(0, Math.min(start, this.presentFrom));
    return Buffer.concat(chunks);
  }

  async #copy(range: ByteRange, chunks?: Buffer[]): Promise<void> {
    if (range.start >= range.end) return;
    const { path, version } = this.#extent;
    const descriptor = openSync(this.file, 'r+');
    try {
      let position = range.start;
      for await (const chunk of this.#context.store.read(path, { range, version: version || undefined })) {
        for (let done = 0; done < chunk.length; )
          done += writeSync(descriptor, chunk, done, chunk.length - done, position + done);
        position += chunk.length;
        if (chunks) chunks.push(chunk);
        else recycle(chunk);
      }
    } catch (error) {
      if (!(error instanceof MissingObject)) throw error;
      throw new FanjoinError(
        'data',
        `${path} does not exist, although its table names it. Its snapshot may have expired.`,
      );
    } finally {
      closeSync(descriptor);
    }
  }
}
