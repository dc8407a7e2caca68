import { extname } from 'node:path';
import { FanjoinError } from '../errors.ts';
import type { Pinned } from '../model/object.ts';
import { COMPRESSED, type Settings } from '../model/scan.ts';
import type { Store } from '../store/store.ts';
import { KB } from '../units.ts';
import { DEFAULT_FORMAT, findFormat } from './registry.ts';
import { textsIn } from './text/archive.ts';
import { ByteStream, readOnward } from './text/byte-stream.ts';
import { unwrap } from './text/decode.ts';

/** A table's format, by its files' extensions or else by the first one's magic bytes. */
export async function detectFormat(
  files: readonly Pinned[],
  { table, encoding }: Omit<Settings, 'format'>,
  store: Store,
): Promise<string> {
  const named = new Map<string, string>();
  for (const { path } of files) {
    const format = formatNamedBy(extname(path.replace(COMPRESSED, '')).slice(1).toLowerCase());
    if (format && !named.has(format)) named.set(format, path);
  }
  if (named.size > 1) {
    throw new FanjoinError(
      'job',
      `Table ${table} mixes formats: ${[...named.values()].join(' and ')}.\nNarrow tables.${table}.path with a glob, or set tables.${table}.format.`,
    );
  }
  const [format] = named.keys();
  const [first] = files;
  if (format || !first) return format ?? DEFAULT_FORMAT;
  const raw = new ByteStream(first.path, readOnward(first, 0, 64 * KB, store));
  // A workbook is a zip archive too.
  const unopened = await formatStarting(raw);
  if (unopened) {
    await raw.close();
    return unopened;
  }
  for await (const text of textsIn(raw, first, store)) {
    const { stream } = await unwrap(text, { encoding });
    return (await formatStarting(stream).finally(() => stream.close())) ?? DEFAULT_FORMAT;
  }
  return DEFAULT_FORMAT;
}

async function formatStarting(stream: ByteStream): Promise<string | undefined> {
  const head = (await stream.peek(KB)).toString('latin1');
  return findFormat(({ magic }) => magic?.test(head));
}

export function formatNamedBy(extension: string): string | undefined {
  return findFormat(({ extensions }) => extensions?.includes(extension));
}
