import { FanjoinError } from '../../errors.ts';
import { type Extent, isWhole, type Settings } from '../../model/scan.ts';
import type { Store } from '../../store/store.ts';
import { KB, MB } from '../../units.ts';
import { refuseForeign } from '../foreign.ts';
import { findFormat } from '../registry.ts';
import { textsIn } from './archive.ts';
import { ByteStream, LF, readOnward } from './byte-stream.ts';
import { BOM, HEAD_BYTES, textOfLines, transcoder, unwrap } from './decode.ts';
import { footerStart, withoutFooter } from './footer.ts';
import type { TextFormat } from './text-format.ts';

/** Read past a range's end in the same request, since its last record usually ends there. */
export const OVERRUN_BYTES = 16 * KB;
/** A file this small is fetched at once, so that it holds no connection while it waits its turn. */
const SMALL_FILE_BYTES = 4 * MB;

/** A text file, open at its start. */
export interface OpenFile {
  readonly stream: ByteStream;
  readonly encoding: string;
  /** The stream is the object's own bytes, so a range of the object is a range of the text. */
  readonly splittable: boolean;
  readonly head: string;
  /** Where the stream of a splittable file ends, which is before its footer. */
  readonly bytes: number;
  readonly footerLines: number;
}

/** Which file to open, and as what. */
export interface Opening {
  readonly extent: Extent;
  readonly format: TextFormat;
  readonly settings: Settings;
  readonly store: Store;
}

/** The bytes of the extent's file, from its start. */
export async function fetchBytes(extent: Extent, store: Store): Promise<ByteStream> {
  const end = Math.max(extent.start <= HEAD_BYTES ? extent.end : 0, HEAD_BYTES) + OVERRUN_BYTES;
  const raw = new ByteStream(extent.path, readOnward(extent, 0, end, store));
  if (extent.bytes <= SMALL_FILE_BYTES && isWhole(extent)) await raw.peek(SMALL_FILE_BYTES + 1);
  return raw;
}

/** Opens each text that a file holds in turn, and closes it afterwards. Only an archive holds more than one. */
export async function* openTexts(raw: ByteStream, opening: Opening): AsyncGenerator<OpenFile> {
  const { extent, format, settings, store } = opening;
  for await (const text of format.unpack?.(raw, extent, settings, store) ?? textsIn(raw, extent, store)) {
    const file = await openText(text, text === raw, opening);
    try {
      yield file;
    } finally {
      await file.stream.close();
    }
  }
}

async function openText(raw: ByteStream, isObject: boolean, opening: Opening): Promise<OpenFile> {
  const { extent, format, settings, store } = opening;
  const { path } = raw;
  const { skipFooter: footerLines = 0 } = settings;
  let { bytes } = extent;
  try {
    let { stream, encoding } = await unwrap(raw, settings);
    if (footerLines > 0 && isObject && stream === raw) {
      await raw.close();
      bytes = await footerStart(extent, footerLines, store);
      raw = stream = await fetchBytes({ ...extent, bytes }, store);
    } else if (footerLines > 0) {
      stream = stream.through((chunks) => withoutFooter(chunks, footerLines));
    }
    if ((await stream.peek(3)).toString() === BOM) await stream.skip(3);
    const start = await stream.peek(HEAD_BYTES);
    refuseForeign(start, path);
    refuseOtherFormat(start, path, settings);
    refuseNulBytes(start, path, settings);
    const reframe = await format.reframe?.(stream);
    if (reframe) stream = stream.through(reframe);
    const head = textOfLines(transcoder(encoding, path)(await stream.peekLines(HEAD_BYTES)));
    return {
      stream,
      encoding,
      bytes,
      footerLines,
      splittable: isObject && stream === raw,
      head: head.endsWith('\n') || !head ? head : `${head}\n`,
    };
  } catch (error) {
    await raw.close();
    throw error;
  }
}

function refuseNulBytes(start: Buffer, path: string, { table }: Settings): void {
  const firstLine = start.subarray(0, Math.min(start.indexOf(LF) + 1 || 64, 64));
  if (firstLine.filter((byte) => byte === 0).length <= 1) return;
  const advice = `If it is UTF-16, set tables.${table}.encoding: utf-16le.`;
  throw new FanjoinError('data', `${path} is not text: it starts with NUL bytes.\n${advice}`);
}

/** A file with a schema, or a further archive, that has been taken for text. */
function refuseOtherFormat(start: Buffer, path: string, { table }: Settings): void {
  const text = start.toString('latin1', 0, KB);
  if (text.startsWith('PK\x03\x04'))
    throw new FanjoinError('data', `${path} is an archive within an archive. Unpack it.`);
  const format = findFormat(({ columns, magic }) => columns === 'schema' && magic?.test(text));
  if (!format) return;
  const advice = `Unpack it if it is packed, and set tables.${table}.format: ${format}.`;
  throw new FanjoinError('data', `${path} is not text, but in the format ${format}.\n${advice}`);
}
