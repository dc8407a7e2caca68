import { isUtf8 } from 'node:buffer';

// A local file's name may be any bytes. Where they are not UTF-8, each above ASCII is kept as a lone surrogate.
const ESCAPED = 0xdc00;

export function isText(path: string): boolean {
  return !/\p{Cs}/u.test(path);
}

export function fromNative(name: Buffer): string {
  return isUtf8(name)
    ? name.toString()
    : String.fromCharCode(...[...name].map((byte) => (byte < 0x80 ? byte : ESCAPED + byte)));
}

export function toNative(path: string): string | Buffer {
  if (isText(path)) return path;
  return Buffer.concat(
    [...path].map((each) => (isText(each) ? Buffer.from(each) : Buffer.of(each.charCodeAt(0) - ESCAPED))),
  );
}
