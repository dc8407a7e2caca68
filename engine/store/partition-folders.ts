import { isUtf8 } from 'node:buffer';

/** The value in the name of a `key=value` folder whose rows have NULL there. */
export const NULL_FOLDER = '__HIVE_DEFAULT_PARTITION__';
/** The longest name of a folder that file systems, and MinIO, allow. */
/** The longest name of a folder that file systems, and MinIO, allow. */
export const MAX_NAME_BYTES = 255;

type Pair = readonly [column: string, value: string | null];

/**
 * Percent-encoded as by DuckDB. Text that readers would take for NULL has its first character encoded too. A name that
 * would be too long keeps its characters beyond ASCII as they are, which takes a third of the bytes.
 */
export function folderName(column: string, text: string | null): string {
  if (text === null) return `${percentEncode(column)}=${NULL_FOLDER}/`;
  const looksNull = ['NULL', NULL_FOLDER].includes(text.toUpperCase());
  const name = `${percentEncode(column)}=${looksNull ? percentEncode(text).replace(/^./, escapeCharacter) : percentEncode(text)}`;
  return `${name.length > MAX_NAME_BYTES ? name.replace(/(%[89A-F][\dA-F])+/g, decodeURIComponent) : name}/`;
}

export function percentEncode(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, escapeCharacter);
}

export function escapeCharacter(character: string): string {
  return `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
}

/** What the name of one folder says, if it has the form `key=value`. */
export function pairOf(name: string): Pair | undefined {
  const at = name.indexOf('=');
  const value = name.slice(at + 1);
  return at > 0 ? [decode(name.slice(0, at)), value === NULL_FOLDER ? null : decode(value)] : undefined;
}

/** What nested folders say, as in `day=2026-06-14/shop=7/`. */
export function pairsOf(folder: string): Pair[] {
  return folder
    .split('/')
    .map(pairOf)
    .filter((pair) => pair !== undefined);
}

/** A `%` that does not begin UTF-8 is just that. */
function decode(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (escapes) => {
    const bytes = Buffer.from(escapes.replaceAll('%', ''), 'hex');
    return isUtf8(bytes) ? bytes.toString() : escapes;
  });
}
