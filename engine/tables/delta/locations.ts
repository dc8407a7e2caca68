import { FanjoinError } from '../../errors.ts';
import type { Deletes } from '../../model/overlay.ts';
import { isS3, resolvePath } from '../../store/paths.ts';
import type { VectorDescriptor } from './actions.ts';

const Z85 = '0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#';
const UUID_CHARACTERS = 20;

/** Where a URI in the log points. A shallow clone has absolute ones, but a table in S3 may name nothing on this machine. */
export function locate(uri: string, folder: string): string {
  const path = uri.replace(/(%[\da-f]{2})+/gi, (escapes) => Buffer.from(escapes.replaceAll('%', ''), 'hex').toString());
  if (!/^([a-z][a-z0-9+]*:)?\//i.test(path)) return folder + path;
  if (/^s3[an]?:\/\//.test(path)) return resolvePath(folder, path);
  if (!isS3(folder) && /^(file:)?\//.test(path)) return path.replace(/^file:(\/\/)?/, '');
  throw new FanjoinError(
    'data',
    `The log of ${folder} names ${uri}, which is not in S3${isS3(folder) ? '' : ' or on this machine'}.`,
  );
}

export function vectorOf(descriptor: VectorDescriptor, folder: string): Deletes {
  const { storageType, pathOrInlineDv: text, offset, sizeInBytes: bytes, cardinality: count } = descriptor;
  if (storageType === 'i') return { kind: 'vector', count, at: { inline: fromZ85(text).toString('base64', 0, bytes) } };
  if (storageType === 'p')
    return { kind: 'vector', count, at: { path: locate(text, folder), offset: offset ?? 1, bytes } };
  if (storageType !== 'u') {
    throw new FanjoinError(
      'job',
      `${folder} has a deletion vector of storage type "${storageType}", which fanjoin does not read.`,
    );
  }
  const prefix = text.slice(0, -UUID_CHARACTERS);
  const uuid = fromZ85(text.slice(-UUID_CHARACTERS))
    .toString('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  const path = `${folder}${prefix && `${prefix}/`}deletion_vector_${uuid}.bin`;
  return { kind: 'vector', count, at: { path, offset: offset ?? 1, bytes } };
}

/** Five characters are the digits, in base 85, of four bytes. */
function fromZ85(text: string): Buffer {
  const groups = text.match(/.{5}/g) ?? [];
  const bytes = Buffer.alloc(4 * groups.length);
  for (const [index, group] of groups.entries()) {
    const value = [...group].reduce((sum, digit) => sum * 85 + Z85.indexOf(digit), 0);
    bytes.writeUInt32BE(value >>> 0, 4 * index);
  }
  return bytes;
}
