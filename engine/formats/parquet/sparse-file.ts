import { closeSync, openSync, writeSync } from 'node:fs';

/** An existing file, open to be written at any position. */
export class SparseFile implements Disposable {
  #descriptor: number | undefined;

  constructor(path: string) {
    this.#descriptor = openSync(path, 'r+');
  }

  /** Does nothing once it is closed: when one download fails, the others go on for a while. */
  write(bytes: Buffer, position: number): void {
    for (let done = 0; this.#descriptor !== undefined && done < bytes.length; ) {
      done += writeSync(this.#descriptor, bytes, done, bytes.length - done, position + done);
    }
  }

  [Symbol.dispose](): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }
}
