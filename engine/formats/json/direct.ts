import { literal, literalList } from '../../duckdb/sql-text.ts';
import type { Scan } from '../../model/scan.ts';
import { someSlice } from '../text/count.ts';
import type { DirectReader } from '../text/text-format.ts';
import { isNested } from '../values/convert.ts';
import { hasLongFraction } from './numbers.ts';

const OPTIONS = `format = 'newline_delimited', compression = 'uncompressed'`;
/** The checks below take time for each pair of keys, so with more our own parser is faster. */
const MAX_KEYS = 150;

/** DuckDB's reader, which matches keys in one case only: that of the file's head. Any other case has to be noticed. */
export function directReader({ columns, wantsAll }: Scan, head: string, comment?: string): DirectReader | undefined {
  if (columns.length > MAX_KEYS || columns.some(({ key }) => key === '')) return undefined;
  const firstKeys = keysOfFirst(head);
  const spelled = (key: string): string =>
    firstKeys.includes(key) ? key : (firstKeys.find((other) => other.toLowerCase() === key.toLowerCase()) ?? key);
  // Read as JSON, a string keeps its quotes and so cannot pass for a number.
  const types = columns.map(({ key, rule, exact }) => {
    const isText = (rule.declared && !isNested(rule)) || ['text', 'date', 'timestamp'].includes(rule.kind);
    return [exact ? key : spelled(key), isText ? 'VARCHAR' : 'JSON'] as const;
  });
  const keys = types.map(([key]) => key);
  const anyCase = keys.filter((_, index) => !columns[index]?.exact);
  const hasOtherCase = otherCaseFinder(anyCase);
  const oddStarts = comment ? [comment] : [];

  // Only from the whole object can DuckDB tell that it has another key, and not just some object inside it.
  if (wantsAll || hasOtherCase(Buffer.from(head))) {
    const record = `json_transform(json, ${literal(JSON.stringify(Object.fromEntries(types)))})`;
    const known = keys.map((key) => `list_contains(json_keys(json), ${literal(key)})::INTEGER`).join(' + ');
    const folded = literalList(anyCase.map((key) => key.toLowerCase()));
    const isOther = `lower(k) IN ${folded} AND k NOT IN ${literalList(anyCase)}`;
    const isOdd = wantsAll
      ? `prefix(json, '{')::INTEGER + ${known} <= len(json_keys(json))`
      : `NOT prefix(json, '{') OR len(list_filter(json_keys(json), lambda k: ${isOther})) > 0`;
    const cells = keys.map((key) => `struct_extract(${record}, ${literal(key)})::VARCHAR`);
    return {
      call: 'read_json_objects',
      options: OPTIONS,
      cells: [...cells, isOdd],
      oddStarts,
      distrusts: hasLongFraction,
    };
  }
  const aliases = columns.map((_, index) => `f${index}`);
  const struct = types.map(([key, type]) => `${literal(key)}: '${type}'`).join(', ') || `'_': 'JSON'`;
  return {
    call: 'read_json',
    options: `${OPTIONS}, records = true, columns = {${struct}}`,
    aliases,
    cells: [...aliases.map((alias) => `${alias}::VARCHAR`), 'false'],
    oddStarts,
    distrusts: (block) => hasLongFraction(block) || hasOtherCase(block),
  };
}

function keysOfFirst(head: string): string[] {
  try {
    return Object.keys(JSON.parse(head.slice(0, head.indexOf('\n'))));
  } catch {
    return [];
  }
}

/** Tells whether some bytes have one of these keys in another case, at any depth. */
function otherCaseFinder(keys: readonly string[]): (block: Buffer) => boolean {
  if (keys.length === 0) return () => false;
  const names = keys.map((key) => JSON.stringify(key).slice(1, -1));
  const asBytes = names.map((name) => Buffer.from(name).toString('latin1').replace(/\W/g, '\\$&'));
  const pattern = new RegExp(`"(?:${names.map(inAnyCase).join('|')})"(?<!"(?:${asBytes.join('|')})")(?=\\s*:)`, 'g');
  const isOther = (bytes: string): boolean => {
    const key: string = JSON.parse(Buffer.from(bytes, 'latin1').toString());
    return !keys.includes(key) && keys.some((known) => known.toLowerCase() === key.toLowerCase());
  };
  return (block) => someSlice(block, (text) => text.match(pattern)?.some(isOther) ?? false);
}

/** A pattern for bytes. Letters beyond ASCII match any such letters, raw or escaped. */
function inAnyCase(name: string): string {
  return name.replace(/([a-z])|([^\0-\x7f]+)|\W/gi, (mark, letter?: string, beyond?: string) => {
    if (beyond) return String.raw`(?:[\x80-\xff]|\\u[\da-fA-F]{4})+`;
    return letter ? `[${letter.toLowerCase()}${letter.toUpperCase()}]` : `\\${mark}`;
  });
}
