import { randomUUID } from 'node:crypto';
import { closeSync, ftruncateSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchRoot } from '../../duckdb/scratch.ts';
import { MB } from '../../units.ts';

/** A little over the largest default split. */
const MOST_SPARE_BYTES = 160 * MB;

/**
 * The last task's file, to be written over. In a virtual machine, fresh pages of the file cache can cost more than all
 * that DuckDB does with the text in them.
 */
let spare: string | undefined;

/** A scratch file that is written from its start. */
export class SpoolFile {
  readonly path: string;
  #descriptor: number | undefined;
  #bytes = 0;

  constructor() {
    this.path = spare ?? join(scratchRoot(), `spool-${randomUUID()}`);
    const flags = spare ? 'r+' : 'w';
    spare = undefined;
    this.#descriptor = openSync(this.path, flags);
  }

  get isOpen(): boolean {
    return this.#descriptor !== undefined;
  }

  write(data: Buffer | string): void {
    writeFileSync(this.#descriptor as number, data);
    this.#bytes += Buffer.byteLength(data);
  }

  close(): void {
    if (this.#descriptor === undefined) return;
    ftruncateSync(this.#descriptor, this.#bytes);
    closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  discard(): void {
    this.close();
    if (spare === undefined && this.#bytes > MB && this.#bytes <= MOST_SPARE_BYTES) spare = this.path;
    else rmSync(this.path, { force: true });
  }
}
