import { randomBytes } from 'node:crypto';
import { deflateRawSync } from 'node:zlib';
import type { Type } from 'avsc';
import { FanjoinError, messageOf } from '../../errors.ts';
import { CODECS } from './codecs.ts';
import { avroType } from './types.ts';

/**
 * An Avro file is a header and then blocks of records, each followed by the header's sync marker. avsc's own reader of
 * them ends without an error where a file is cut short, and its writer drops a schema's custom attributes.
 */
export interface Header {
  readonly schema: unknown;
  /** Every key of the header, with its value as text. */
  readonly metadata: Readonly<Record<string, string>>;
  readonly sync: Buffer;
  /** Where the first block starts. */
  readonly bytes: number;
}

export const MAGIC = Buffer.from('Obj\x01', 'latin1');
const RECORDS_PER_BLOCK = 1000;

const SYNC = { name: 'sync', type: { type: 'fixed', name: 'Sync', size: 16 } };
const HEADER = avroType({
  type: 'record',
  name: 'Header',
  fields: [
    { name: 'magic', type: { type: 'fixed', name: 'Magic', size: MAGIC.length } },
    { name: 'meta', type: { type: 'map', values: 'bytes' } },
    SYNC,
  ],
});
const BLOCK = avroType({
  type: 'record',
  name: 'Block',
  fields: [{ name: 'count', type: 'long' }, { name: 'data', type: 'bytes' }, SYNC],
});

export function readHeader(file: Buffer, path: string): Header {
  try {
    if (!file.subarray(0, MAGIC.length).equals(MAGIC)) throw new Error('it does not start as one does');
    const { value, end } = decode<{ meta: Record<string, Buffer>; sync: Buffer }>(HEADER, file, 0);
    const metadata = Object.fromEntries(Object.entries(value.meta).map(([key, bytes]) => [key, bytes.toString()]));
    return { schema: JSON.parse(metadata['avro.schema'] ?? ''), metadata, sync: value.sync, bytes: end };
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** The records of some whole blocks. `type` is that of the header's schema, whose fields may have been renamed. */
export async function readBlocks<Row>(blocks: Buffer, header: Header, type: Type, path: string): Promise<Row[]> {
  const codec = header.metadata['avro.codec'] ?? 'null';
  const expand = CODECS.get(codec);
  if (!expand) throw new FanjoinError('data', `${path} is compressed with ${codec}, which fanjoin does not read.`);
  const records: Row[] = [];
  try {
    for (let position = 0; position < blocks.length; ) {
      const { value: block, end } = decode<{ count: bigint; data: Buffer; sync: Buffer }>(BLOCK, blocks, position);
      if (!block.sync.equals(header.sync)) throw new Error('a block does not end where it should');
      for (const record of recordsOf<Row>(await expand(block.data), Number(block.count), type)) records.push(record);
      position = end;
    }
  } catch (error) {
    throw unreadable(path, error);
  }
  return records;
}

/** A whole file, deflated. Its header has the schema just as it is given. */
export function writeContainer(
  schema: unknown,
  records: readonly unknown[],
  metadata: Readonly<Record<string, string>> = {},
): Buffer {
  const type = avroType(schema);
  const sync = randomBytes(SYNC.type.size);
  const texts = { ...metadata, 'avro.schema': JSON.stringify(schema), 'avro.codec': 'deflate' };
  const meta = Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, Buffer.from(text)]));
  const pieces = [HEADER.toBuffer({ magic: MAGIC, meta, sync })];
  for (let start = 0; start < records.length; start += RECORDS_PER_BLOCK) {
    const encoded = records.slice(start, start + RECORDS_PER_BLOCK).map((record) => type.toBuffer(record));
    pieces.push(BLOCK.toBuffer({ count: BigInt(encoded.length), data: deflateRawSync(Buffer.concat(encoded)), sync }));
  }
  return Buffer.concat(pieces);
}

function* recordsOf<Row>(data: Buffer, count: number, type: Type): Iterable<Row> {
  let position = 0;
  for (let taken = 0; taken < count; taken++) {
    const { value, end } = decode<Row>(type, data, position);
    yield value;
    position = end;
  }
  if (position !== data.length) throw new Error('a block holds more than its records');
}

function decode<Value>(type: Type, bytes: Buffer, start: number): { value: Value; end: number } {
  const { value, offset } = type.decode(bytes, start);
  if (offset < 0) throw new Error('it is cut short');
  return { value, end: offset };
}

function unreadable(path: string, error: unknown): FanjoinError {
  return new FanjoinError('data', `${path} cannot be read as an Avro file: ${messageOf(error)}.`);
}
