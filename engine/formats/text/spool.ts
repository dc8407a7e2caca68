import { randomUUID } from 'node:crypto';
import { statfsSync } from 'node:fs';
import { join } from 'node:path';
import type { Session } from '../../duckdb/session.ts';
import { literal } from '../../duckdb/sql-text.ts';
import { MB } from '../../units.ts';
import { type LocalFile, partsSql, type Reader } from '../local-files.ts';
import { SpoolFile } from './spool-file.ts';

const CHECK_EVERY_BYTES = 64 * MB;

/**
 * Scratch files for DuckDB to read. Text that is read alike shares a file, and when the disk runs short the text so far
 * is replaced by just its wanted cells, compressed, so that a file may expand to more than the disk holds.
 */
export class Spool implements Disposable {
  parts: LocalFile[] = [];
  readonly #session: Session;
  readonly #written: SpoolFile[] = [];
  #bytes = 0;
  #checkedAt = 0;
  #compacted = 0;
  #isFinished = false;

  constructor(session: Session) {
    this.#session = session;
  }

  /** Says how what is written next is to be read. */
  begin(reader: Reader, constants: LocalFile['constants']): void {
    const last = this.parts.at(-1);
    const isSame = JSON.stringify([last?.reader, last?.constants]) === JSON.stringify([reader, constants]);
    if (isSame && this.#written.at(-1)?.isOpen) return;
    const file = new SpoolFile();
    this.add({ file: file.path, reader, constants });
    this.#written.push(file);
  }

  add(part: LocalFile): void {
    this.#written.at(-1)?.close();
    this.parts.push(part);
  }

  /** Gives the bytes a file of their own, and keeps it only if it passes a test. */
  async addIf(data: Buffer, how: Omit<LocalFile, 'file'>, test: (file: string) => Promise<boolean>): Promise<boolean> {
    this.#written.at(-1)?.close();
    const file = new SpoolFile();
    this.#written.push(file);
    file.write(data);
    file.close();
    if (!(await test(file.path))) {
      this.#written.pop()?.discard();
      return false;
    }
    this.parts.push({ ...how, file: file.path });
    this.#bytes += data.length;
    return true;
  }

  write(data: Buffer | string): void {
    this.#written.at(-1)?.write(data);
    this.#bytes += data.length;
  }

  /** Call between records. */
  async compactIfShort(): Promise<void> {
    const last = this.parts.at(-1);
    if (!last || this.#bytes < this.#checkedAt + CHECK_EVERY_BYTES) return;
    this.#checkedAt = this.#bytes;
    const { bavail, bsize } = statfsSync(this.#session.scratch);
    if (this.#bytes < (bavail * bsize) / 4) return;
    this.#written.at(-1)?.close();
    const text = this.parts.splice(this.#compacted);
    const file = join(this.#session.scratch, `compacted-${randomUUID()}`);
    await this.#session.run(`COPY (${partsSql(text)}) TO ${literal(file)} (FORMAT parquet, COMPRESSION zstd)`);
    this.#discard();
    const cells = [...last.reader.cells, ...last.constants].map((_, index) => `c${index}`);
    this.#compacted = this.parts.push({ file, reader: { call: 'read_parquet', options: '', cells }, constants: [] });
    this.#bytes = this.#checkedAt = 0;
    this.begin(last.reader, last.constants);
  }

  /** Keeps the files until `discard` is called. */
  finish(): { parts: LocalFile[]; discard(): void } {
    this.#isFinished = true;
    return { parts: this.parts, discard: () => this.#discard() };
  }

  [Symbol.dispose](): void {
    this.#written.at(-1)?.close();
    if (!this.#isFinished) this.#discard();
  }

  #discard(): void {
    for (const file of this.#written.splice(0)) file.discard();
  }
}
