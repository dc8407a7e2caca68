import { isUtf8 } from 'node:buffer';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { FanjoinError, messageOf } from '../../errors.ts';
import type { TableSpec } from '../../model/job.ts';
import { KB, MB } from '../../units.ts';
import { damaged } from '../compression/limits.ts';
import { type ByteStream, CR, LF } from './byte-stream.ts';

export const HEAD_BYTES = 64 * KB;
export const BOM = '\ufeff';
/** Put in a line that is not UTF-8: half a surrogate pair, which decoded text never holds alone. */
const UNDECODABLE = '\udffe';

/** Undoes compression, UTF-16 and bare carriage returns. After any of those the result is another stream. */
export async function unwrap(
  raw: ByteStream,
  { encoding = 'utf-8', quote = '"' }: Pick<TableSpec, 'encoding' | 'quote'>,
): Promise<{ stream: ByteStream; encoding: string }> {
  const { path } = raw;
  let stream = raw;
  const magic = (await stream.peek(10)).toString('hex');
  if (magic.startsWith('1f8b')) {
    // Logs come as thousands of small files, each of which would leave megabytes to the collector.
    const chunkSize = Math.max(16 * KB, (MB * (await stream.peek(HEAD_BYTES)).length) / HEAD_BYTES);
    stream = stream.through((chunks) => gunzip(chunks, path, chunkSize));
  }
  if (/^(28b52ffd|5.2a4d18)/.test(magic)) stream = stream.through((chunks) => unzstd(chunks, path));
  if (/^425a683.(314159265359|177245385090)/.test(magic)) stream = stream.through((chunks) => unbzip2(chunks, path));
  // Hadoop's Snappy has no magic bytes, and starts with a length.
  if (/\.snappy$/i.test(path) && /^0[0-4]/.test(magic)) stream = stream.through((chunks) => unsnappy(chunks, path));

  const mark = (await stream.peek(3)).toString('hex');
  const actual = mark === 'efbbbf' ? 'utf-8' : ({ fffe: 'utf-16le', feff: 'utf-16be' }[mark.slice(0, 4)] ?? encoding);
  const isWide = actual.startsWith('utf-16');
  if (isWide) stream = stream.through((chunks) => transcode(chunks, actual, path));

  if (endsLinesWithReturns(await stream.peek(HEAD_BYTES), quote)) stream = stream.through(returnsToFeeds);
  return { stream, encoding: isWide ? 'utf-8' : actual };
}

async function* unbzip2(chunks: AsyncIterable<Buffer>, path: string): AsyncGenerator<Buffer> {
  yield* (await import('../compression/bzip2.ts')).unbzip2(chunks, path);
}

async function* unsnappy(chunks: AsyncIterable<Buffer>, path: string): AsyncGenerator<Buffer> {
  yield* (await import('../compression/snappy.ts')).unsnappy(chunks, path);
}

async function* gunzip(chunks: AsyncIterable<Buffer>, path: string, chunkSize: number): AsyncGenerator<Buffer> {
  try {
    yield* pipeline(Readable.from(chunks, { highWaterMark: 1 }), createGunzip({ chunkSize }), () => {});
  } catch (error) {
    throw String((error as NodeJS.ErrnoException).code).startsWith('Z_')
      ? damaged(path, `gzip says "${messageOf(error)}"`)
      : error;
  }
}

async function* unzstd(chunks: AsyncIterable<Buffer>, path: string): AsyncGenerator<Buffer> {
  const zstd = await import('./zstd.ts');
  try {
    yield* zstd.unzstd(chunks);
  } catch (error) {
    throw error instanceof zstd.ZstdError ? damaged(path, `zstd says "${messageOf(error)}"`) : error;
  }
}

/** Gives UTF-8 for each chunk in turn. Called with nothing, it checks that no character was left unfinished. */
export function transcoder(encoding: string, path: string): (chunk?: Buffer) => Buffer {
  if (encoding === 'utf-8') return (chunk = Buffer.alloc(0)) => chunk;
  const decoder = new TextDecoder(encoding, { fatal: true });
  return (chunk) => {
    try {
      return Buffer.from(decoder.decode(chunk, { stream: chunk !== undefined }));
    } catch {
      throw new FanjoinError(
        'data',
        `${path} has bytes that are not ${encoding}. Set the table's encoding to the file's.`,
      );
    }
  };
}

async function* transcode(chunks: AsyncIterable<Buffer>, encoding: string, path: string): AsyncGenerator<Buffer> {
  const toUtf8 = transcoder(encoding, path);
  for await (const chunk of chunks) yield toUtf8(chunk);
  yield toUtf8();
}

function endsLinesWithReturns(head: Buffer, quote: string): boolean {
  const first = head.indexOf(CR);
  if (first < 0 || first === HEAD_BYTES - 1 || head[first + 1] === LF) return false;
  const pieces = quote ? head.toString('latin1').split(quote) : [head.toString('latin1')];
  const unquoted = pieces.filter((_, index) => index % 2 === 0).join();
  return /^[^\r\n]*\r/.test(pieces[0] ?? '') ? !unquoted.includes('\n') : /\r.*\r/.test(unquoted) && !head.includes(LF);
}

async function* returnsToFeeds(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) yield Buffer.from(chunk.toString('latin1').replaceAll('\r', '\n'), 'latin1');
}

export function isUndecodable(text: string): boolean {
  return text.includes(UNDECODABLE) && /\p{Cs}/u.test(text);
}

/** Whole lines as text, with those that are not UTF-8 marked and shown byte for byte. */
export function textOfLines(block: Buffer): string {
  if (isUtf8(block)) return block.toString();
  return block.toString('latin1').replace(/[^\n]+/g, (line) => {
    const bytes = Buffer.from(line, 'latin1');
    return isUtf8(bytes) ? bytes.toString() : line.replace(/[\x80-\xff]/, `${UNDECODABLE}$&`);
  });
}
