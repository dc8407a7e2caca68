import { extname } from 'node:path';
import { FanjoinError } from '../errors.ts';
import type { Pinned } from '../model/object.ts';
import { COMPRESSED, type Settings } from '../model/scan.ts';
import type { Store } from '../store/store.ts';
import { KB } from '../units.ts';
import { DEFAULT_FORMAT, findFormat } from './registry.ts';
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
  const { stream } = await unwrap(new ByteStream(first.path, readOnward(first, 0, 64 * KB, store)), { encoding });
  const head = (await stream.peek(KB)).toString('latin1');
  await stream.close();
  return findFormat(({ magic }) => magic?.test(head)) ?? DEFAULT_FORMAT;
}

export function formatNamedBy(extension: string): string | undefined {
  return findFormat(({ extensions }) => extensions?.includes(extension));
}
