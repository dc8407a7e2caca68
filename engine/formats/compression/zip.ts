import { pipeline, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { crc32, createInflateRaw } from 'node:zlib';
import { type Entry, fromRandomAccessReaderPromise, RandomAccessReader, type ZipFile } from 'yauzl';
import { FanjoinError, messageOf } from '../../errors.ts';
import type { Pinned } from '../../model/object.ts';
import type { Store } from '../../store/store.ts';
import { formatCount, KB, sum } from '../../units.ts';
import { checkExpansion, damaged } from './limits.ts';

const MAX_MEMBERS = 10_000;
/** The directory is read a few bytes at a time, so more is fetched than is asked for. */
const WINDOW_BYTES = 128 * KB;
const [STORED, DEFLATED] = [0, 8];

/** A file inside an archive. */
export interface Member {
  readonly name: string;
  /** Unpacked. */
  readonly bytes: number;
  read(): AsyncGenerator<Buffer>;
}

/** An archive's files, in order. It is refused if together they expand too far, and none may give more than it says. */
export async function zipMembers(object: Pinned, store: Store): Promise<Member[]> {
  const { path } = object;
  const reader = new ObjectReader(object, store);
  const zip = await reader.blame(fromRandomAccessReaderPromise(reader, object.bytes, { autoClose: false }));
  if (zip.entryCount > MAX_MEMBERS) {
    throw new FanjoinError('data', `${path} holds more than the limit of ${formatCount(MAX_MEMBERS)} files.`);
  }
  const entries = await reader.blame(entriesOf(zip));
  checkExpansion(
    path,
    object.bytes,
    sum(entries, ({ uncompressedSize }) => uncompressedSize),
  );
  return entries.map((entry) => ({
    name: entry.fileName,
    bytes: entry.uncompressedSize,
    async *read() {
      const { fileDataStart: start } = await reader.blame(zip.readLocalFileHeaderPromise(entry, { minimal: true }));
      yield* unpack(entry, reader.range(start, start + entry.compressedSize), path);
    },
  }));
}

async function entriesOf(zip: ZipFile): Promise<Entry[]> {
  const entries: Entry[] = [];
  for await (const entry of zip.eachEntry()) entries.push(entry);
  return entries;
}

async function* unpack(entry: Entry, packed: AsyncIterable<Buffer>, path: string): AsyncGenerator<Buffer> {
  const { fileName, compressionMethod: method, uncompressedSize } = entry;
  if (entry.isEncrypted() || (method !== STORED && method !== DEFLATED)) {
    const how = entry.isEncrypted() ? 'has a password' : `is packed by method ${method}, and only deflate is read`;
    throw new FanjoinError('data', `${path}: ${fileName} ${how}. Unpack it first.`);
  }
  const inflate = (): AsyncIterable<Buffer> =>
    pipeline(Readable.from(packed, { highWaterMark: 1 }), createInflateRaw({ chunkSize: 256 * KB }), () => {});
  let [bytes, checksum] = [0, 0];
  try {
    for await (const chunk of method === STORED ? packed : inflate()) {
      bytes += chunk.length;
      if (bytes > uncompressedSize) throw damaged(path, `${fileName} is larger than the archive says`);
      checksum = crc32(chunk, checksum);
      yield chunk;
    }
  } catch (error) {
    const isZlibs = String((error as NodeJS.ErrnoException).code).startsWith('Z_');
    throw isZlibs ? damaged(path, `deflate says "${messageOf(error)}"`) : error;
  }
  if (checksum !== entry.crc32) throw damaged(path, `the checksum of ${fileName} is wrong`);
}

class ObjectReader extends RandomAccessReader {
  readonly #object: Pinned;
  readonly #store: Store;
  #window: { start: number; bytes: Buffer } = { start: 0, bytes: Buffer.alloc(0) };
  #storeError: unknown;

  constructor(object: Pinned, store: Store) {
    super();
    this.#object = object;
    this.#store = store;
  }

  range(start: number, end: number): AsyncIterable<Buffer> {
    return this.#store.read(this.#object.path, { range: { start, end }, version: this.#object.version });
  }

  /** What yauzl fails with is the archive's fault, unless the store has failed. */
  blame<T>(work: Promise<T>): Promise<T> {
    return work.catch((error) => {
      throw this.#storeError ?? damaged(this.#object.path, `as a zip archive, "${messageOf(error)}"`);
    });
  }

  override read(
    target: Buffer,
    offset: number,
    length: number,
    position: number,
    done: (error: Error | null, bytes?: number) => void,
  ): void {
    this.#cover(position, length).then(
      (bytes) => done(null, bytes.copy(target, offset)),
      (error) => {
        this.#storeError = error;
        done(error);
      },
    );
  }

  async #cover(position: number, length: number): Promise<Buffer> {
    const { start, bytes } = this.#window;
    if (position >= start && position + length <= start + bytes.length) {
      return bytes.subarray(position - start, position - start + length);
    }
    this.#window = {
      start: position,
      bytes: await buffer(this.range(position, position + Math.max(length, WINDOW_BYTES))),
    };
    return this.#window.bytes.subarray(0, length);
  }
}
