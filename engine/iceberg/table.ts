import { relative } from 'node:path/posix';
import { gunzipSync } from 'node:zlib';
import { FanjoinError, messageOf } from '../errors.ts';
import { isS3, resolvePath } from '../store/paths.ts';
import type { Store } from '../store/store.ts';
import { parseJson } from './json.ts';
import { type Metadata, normalizeMetadata } from './metadata.ts';
import { damaged, unsupported } from './refusals.ts';

/** One version of a table. */
export interface IcebergTable {
  readonly metadata: Metadata;
  /** Its metadata file. A table that is still to be created has none. */
  readonly file?: string;
  /** Where its location really is, with no trailing slash. They differ if the table has been copied. */
  readonly folder: string;
}

/** Follows a catalog's pointer. The table is where its metadata says. */
export function tableAt(file: string | undefined, metadata: Metadata): IcebergTable {
  return { metadata, file, folder: storePath(metadata.location) };
}

/** Opens a metadata file that was found by its path. The table is in the folder above, wherever it was written. */
export async function tableAround(file: string, store: Store): Promise<IcebergTable> {
  const metadata = await readMetadata(file, store);
  const [, folder] = /^(.*)\/metadata\/[^/]+$/s.exec(file) ?? [];
  const isElsewhere = folder === undefined || 'write.metadata.path' in metadata.properties;
  return isElsewhere ? tableAt(file, metadata) : { metadata, file, folder };
}

export async function readMetadata(file: string, store: Store): Promise<Metadata> {
  const body = await readWhole(file, store);
  let value: unknown;
  try {
    value = parseJson((body[0] === 0x1f ? gunzipSync(body) : body).toString());
  } catch (error) {
    throw damaged(file, messageOf(error));
  }
  return normalizeMetadata(value, file);
}

export async function readWhole(path: string, store: Store): Promise<Buffer> {
  const object = await store.get(path);
  if (object) return object.body;
  throw new FanjoinError('data', `${path}, a file of an Iceberg table, does not exist.`);
}

/** Where a file is that the table's metadata names. */
export function resolve({ metadata, folder, file = folder }: IcebergTable, spelled: string): string {
  const [location, path] = [plainScheme(metadata.location), plainScheme(spelled)];
  const isRelative = (some: string): boolean => !/^(\w+:\/)?\//.test(some);
  let resolved: string;
  if (path.startsWith(`${location}/`)) resolved = folder + path.slice(location.length);
  else if (isRelative(location) && isRelative(path)) resolved = resolvePath(folder, relative(location, path));
  else resolved = storePath(path);
  // Otherwise whoever can write to a bucket could have a run read the files of its own machine.
  if (isS3(file) && !isS3(resolved)) throw damaged(file, `it is in S3, but names the local file ${spelled}`);
  return resolved;
}

/** How the table's metadata is to name a new file. */
export function newLocation({ metadata }: IcebergTable, kind: 'data' | 'metadata', name: string): string {
  const folder = metadata.properties[`write.${kind}.path`]?.replace(/\/+$/, '') ?? `${metadata.location}/${kind}`;
  return `${folder}/${name}`;
}

export function storePath(spelled: string): string {
  const path = plainScheme(spelled);
  if (isS3(path) || path.startsWith('/')) return path;
  const [scheme] = /^\w+:\/\//.exec(path) ?? [];
  throw unsupported(`The Iceberg table that names ${spelled}`, scheme ? `${scheme} paths` : 'relative paths');
}

function plainScheme(spelled: string): string {
  return spelled.replace(/^s3[an]:\/\//, 's3://').replace(/^file:(\/\/)?/, '');
}
