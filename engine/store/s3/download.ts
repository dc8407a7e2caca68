import { setMaxListeners } from 'node:events';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import { FanjoinError } from '../../errors.ts';
import { KB, MB } from '../../units.ts';
import { newChunk } from '../chunks.ts';
import { type ByteRange, changedError, MissingObject, type ReadOptions } from '../store.ts';
import { locate } from './client.ts';
import { getRange } from './get-range.ts';
import { headObject, unlessMissing } from './lookup.ts';
import { statusOf } from './refusals.ts';
import { type Attempt, type Connection, request, undefinedOn } from './request.ts';

const BLOCK_BYTES = 8 * MB;
/** A caller that gives no end may want only a sample. */
const OPENING_BYTES = 2 * MB;
/** Blocks on their way at once, shared among the reads under way in this process, which bounds their memory. */
const BLOCKS_AHEAD = 4;
/** A body that brings less than this within the deadline has stalled. */
const PROGRESS_BYTES = 64 * KB;

/** Made once, since an error's stack costs a tenth of a small read. */
const NO_LONGER_WANTED = new Error('The read has ended.');

let readsUnderWay = 0;

interface Block {
  readonly bytes: Buffer;
  readonly version: string;
  readonly objectBytes: number;
}

/** Reads in blocks, all of one version, fetching the next few while the caller works. */
export async function* readObject(s3: Connection, path: string, options: ReadOptions): AsyncIterable<Buffer> {
  const { start, end: wantedEnd } = options.range ?? { start: 0, end: Infinity };
  if (wantedEnd <= start) return;
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  readsUnderWay++;
  try {
    let position = Math.min(wantedEnd, start + (options.range ? BLOCK_BYTES : OPENING_BYTES));
    const first = await readBlock(s3, path, { start, end: position }, options.version, stop.signal);
    if (first.bytes.length > 0) yield first.bytes;
    const end = Math.min(wantedEnd, first.objectBytes);
    const ahead: Promise<Block>[] = [];
    const fetchAhead = (): void => {
      for (; position < end && ahead.length < BLOCKS_AHEAD / readsUnderWay; position += BLOCK_BYTES) {
        const range = { start: position, end: Math.min(end, position + BLOCK_BYTES) };
        const block = readBlock(s3, path, range, first.version, stop.signal);
        // A failure is thrown when its turn comes.
        block.catch(() => {});
        ahead.push(block);
      }
    };
    fetchAhead();
    while (ahead.length > 0) {
      const { bytes } = await (ahead.shift() as Promise<Block>);
      fetchAhead();
      yield bytes;
    }
  } finally {
    readsUnderWay--;
    stop.abort(NO_LONGER_WANTED);
  }
}

/** A repeat asks only for the bytes that are still missing, and of the version that the first ones came from. */
async function readBlock(
  s3: Connection,
  path: string,
  { start, end }: ByteRange,
  pinned: string | undefined,
  signal: AbortSignal,
): Promise<Block> {
  let block: Block | undefined;
  let filled = 0;
  const send = async (attempt: Attempt): Promise<Block | 'past the end' | undefined> => {
    if (block && filled === block.bytes.length) return block;
    // A hedge fills the same block, with the same bytes, so each keeps its own place.
    let place = filled;
    const range = `bytes=${start + place}-${end - 1}`;
    const reply = await getRange(attempt, path, range, block?.version ?? pinned).catch((error) => {
      return statusOf(error) === 416 ? ('past the end' as const) : undefinedOn(404, 412)(error);
    });
    if (typeof reply !== 'object') return reply;
    const body = reply.Body as Readable;
    const [, from = 0, total = reply.ContentLength] = /(\d+)-\d+\/(\d+)/.exec(reply.ContentRange ?? '') ?? [];
    const length = Math.min(end, Number(total)) - start;
    const version = block?.version ?? pinned;
    if (version !== undefined && reply.ETag !== version) {
      body.destroy();
      return undefined;
    }
    if (Number(from) !== start + place || reply.ContentLength !== length - place) {
      body.destroy();
      throw new FanjoinError('run', `Cannot read ${path}: the server does not honour byte ranges.`);
    }
    block ??= { bytes: newChunk(length), version: reply.ETag ?? '', objectBytes: Number(total) };
    const { bytes } = block;
    await receive(s3, path, body, attempt, (chunk) => {
      place += chunk.copy(bytes, place);
      filled = Math.max(filled, place);
    });
    if (filled < length) throw new Error('The body ended early.');
    return block;
  };
  const hedgeBytes = (): number => block?.bytes.length ?? 0;
  const result = await unlessMissing(s3, path, () => request(s3, { action: 'read', path, hedgeBytes, signal, send }));
  if (typeof result === 'object') return result;
  const version = block?.version ?? pinned;
  // An empty object has no valid range, but neither has one that shrank.
  const object = result === 'past the end' ? await headObject(s3, path) : undefined;
  if (!object && version === undefined) throw new MissingObject(path);
  if (!object || object.bytes > start || (version ?? object.version) !== object.version) throw changedError(path);
  return { bytes: Buffer.alloc(0), version: object.version, objectBytes: object.bytes };
}

/** A repeat starts again, so an object that is replaced meanwhile gives its new content. */
export function getObject(s3: Connection, path: string): Promise<{ body: Buffer; version: string } | undefined> {
  let size = 0;
  const send = async (attempt: Attempt): Promise<{ body: Buffer; version: string } | undefined> => {
    const reply = await attempt.client
      .send(new GetObjectCommand(locate(path)), attempt.options)
      .catch(undefinedOn(404));
    if (!reply) return undefined;
    size = reply.ContentLength ?? 0;
    const chunks: Buffer[] = [];
    await receive(s3, path, reply.Body as Readable, attempt, (chunk) => chunks.push(chunk));
    const body = Buffer.concat(chunks);
    if (body.length < (reply.ContentLength ?? 0)) throw new Error('The body ended early.');
    return { body, version: reply.ETag ?? '' };
  };
  return unlessMissing(s3, path, () => request(s3, { action: 'read', path, hedgeBytes: () => size, send }));
}

async function receive(
  s3: Connection,
  path: string,
  body: Readable,
  attempt: Attempt,
  take: (chunk: Buffer) => void,
): Promise<void> {
  const isRemote = s3.service.isRemote(locate(path).Bucket);
  let recent = 0;
  body.on('data', (chunk: Buffer) => {
    // The other of a hedged pair has won, and its buffer may have been handed on.
    if (attempt.options.abortSignal.aborted) return;
    take(chunk);
    s3.usage.bytesRead += chunk.length;
    if (isRemote) s3.usage.remoteBytes = (s3.usage.remoteBytes ?? 0) + chunk.length;
    recent += chunk.length;
    if (recent < PROGRESS_BYTES) return;
    recent = 0;
    attempt.progressed();
  });
  await finished(body);
}
