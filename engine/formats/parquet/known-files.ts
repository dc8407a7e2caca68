import type { Pinned } from '../../model/object.ts';
import { MB, sum } from '../../units.ts';
import type { Footer } from './footers.ts';

/** What a worker remembers of a file's version, since its next task often reads the same file. */
export interface KnownFile {
  readonly footer: Footer;
  /** Its last bytes, from before its footer, unless it was read in place. */
  readonly tail?: Buffer;
}

const MOST_BYTES = 32 * MB;
/** About what a chunk or a column takes on the heap. */
const ENTRY_BYTES = 100;

/** The least recently used is first. */
const known = new Map<string, KnownFile>();
let bytes = 0;

export function recall(object: Pinned): KnownFile | undefined {
  const file = known.get(keyOf(object));
  if (file) remember(object, file);
  return file;
}

export function remember(object: Pinned, file: KnownFile): void {
  forget(keyOf(object));
  known.set(keyOf(object), file);
  bytes += sizeOf(file);
  for (const key of known.keys()) {
    if (bytes <= MOST_BYTES) return;
    forget(key);
  }
}

function forget(key: string): void {
  const file = known.get(key);
  if (file) bytes -= sizeOf(file);
  known.delete(key);
}

function keyOf({ path, version, bytes: size }: Pinned): string {
  return `${version} ${size} ${path}`;
}

function sizeOf({ footer: { elements, groups }, tail }: KnownFile): number {
  return (tail?.length ?? 0) + ENTRY_BYTES * (elements.length + sum(groups, ({ chunks }) => chunks.length));
}
