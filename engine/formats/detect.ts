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

/** What a job that reads a log as plain text or JSON would have to say. */
const DIALECT_KEYS = ['columns', 'delimiter', 'header', 'skipRows'] as const;
const MAGIC_BYTES = 4 * KB;

/** A table's format, by its files' extensions or else by the first one's magic bytes, unless they are a known log. */
export async function detectFormat(
  files: readonly Pinned[],
  settings: Omit<Settings, 'format'>,
  store: Store,
): Promise<string> {
  const { table, encoding } = settings;
  const named = new Map<string, string>();
  for (const { path } of files) {
    const format = formatNamedBy(extname(path.replace(COMPRESSED, '')).slice(1).toLowerCase());
    if (format && !named.has(format)) named.set(format, path);
  }
  if (named.size > 1) {
    const advice = `Narrow tables.${table}.path with a glob, or set tables.${table}.format.`;
    throw new FanjoinError('job', `Table ${table} mixes formats: ${[...named.values()].join(' and ')}.\n${advice}`);
  }
  const [byName] = named.keys();
  const [first, last] = [files[0], files.at(-1)];
  const isRefined = (format: string | undefined): boolean =>
    DIALECT_KEYS.every((key) => settings[key] === undefined) && !!findFormat(({ refines }) => refines === format);
  // No log is named `.csv`.
  if (!first || !last || (byName && (byName === DEFAULT_FORMAT || !isRefined(byName)))) return byName ?? DEFAULT_FORMAT;

  const head = await startOf(first, encoding, store);
  const format = byName ?? formatStarting(head) ?? DEFAULT_FORMAT;
  if (!isRefined(format)) return format;
  const logStarting = (text: string): string | undefined =>
    findFormat(({ refines, magic }) => refines === format && magic?.test(text));
  // AWS's test files and digests sort before its logs.
  return logStarting(head) ?? (last === first ? format : (logStarting(await startOf(last, encoding, store)) ?? format));
}

/** A file's first bytes, one to a character. They are unpacked unless they show a format already, as a workbook's do. */
async function startOf(file: Pinned, encoding: string | undefined, store: Store): Promise<string> {
  const peek = async (stream: ByteStream): Promise<string> => (await stream.peek(MAGIC_BYTES)).toString('latin1');
  const raw = new ByteStream(file.path, readOnward(file, 0, 64 * KB, store));
  const packed = await peek(raw);
  if (formatStarting(packed)) {
    await raw.close();
    return packed;
  }
  for await (const text of textsIn(raw, file, store)) {
    const { stream } = await unwrap(text, { encoding });
    return await peek(stream).finally(() => stream.close());
  }
  return '';
}

function formatStarting(head: string): string | undefined {
  return findFormat(({ refines, magic }) => !refines && magic?.test(head));
}

export function formatNamedBy(extension: string): string | undefined {
  return findFormat(({ extensions }) => extensions?.includes(extension));
}
