import { StringDecoder } from 'node:string_decoder';
import { Parser } from 'saxen';
import { damaged } from '../compression/limits.ts';
import type { Member } from '../compression/zip.ts';
import { MAX_RECORD_BYTES } from '../text/byte-stream.ts';

export type Attributes = Readonly<Record<string, string | undefined>>;

/** Told of each element, by its name without any prefix. */
export interface Visitor {
  /** The attributes' values are as they were written. */
  open?(name: string, attributes: () => Attributes): void;
  /** `text` is what stood since the last tag. */
  close?(name: string, text: string): void;
}

const ENTITIES: Attributes = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };
/** Excel writes a control character as `_x000D_`. */
const ESCAPE = /_x([\da-f]{4})_/gi;

/** Parses a part of a workbook, and pauses after each chunk of it. No document type is read, so no entity expands. */
export async function* visitInSteps(part: Member, path: string, visitor: Visitor): AsyncGenerator<void> {
  let text = '';
  let sinceTag = 0;
  const local = (name: string): string => name.slice(name.indexOf(':') + 1);
  const parser = new Parser();
  parser.on('openTag', (name, attributes) => {
    [text, sinceTag] = ['', 0];
    visitor.open?.(local(name), attributes);
  });
  parser.on('closeTag', (name) => {
    visitor.close?.(local(name), text);
    text = '';
  });
  parser.on('text', (more) => {
    text += more;
  });
  parser.on('cdata', (more) => {
    text += more.replaceAll('&', '&amp;');
  });
  parser.on('error', ({ message }) => {
    throw damaged(path, `${part.name} is not XML (${message})`);
  });
  const decoder = new StringDecoder();
  let isFirst = true;
  for await (const chunk of part.read()) {
    sinceTag += chunk.length;
    if (sinceTag > MAX_RECORD_BYTES) throw damaged(path, `${part.name} has an element that is too long`);
    const xml = decoder.write(chunk);
    parser.write(isFirst ? xml.trimStart() : xml);
    isFirst = false;
    yield;
  }
  parser.end();
  yield;
}

export async function visit(part: Member | undefined, path: string, visitor: Visitor): Promise<void> {
  if (part) for await (const _ of visitInSteps(part, path, visitor));
}

/** What XML text stands for. The parser's own decoder breaks characters above U+FFFF. */
export function unescapeXml(written = ''): string {
  if (!/[&\r_]/.test(written)) return written;
  return written
    .replace(/\r\n?/g, '\n')
    .replace(/&(?:#(x[\da-f]{1,5}|\d{1,6})|(\w+));/gi, (whole, code, name) =>
      code ? String.fromCodePoint(Number(`0${code}`)) : (ENTITIES[name] ?? whole),
    )
    .replace(ESCAPE, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
}
