import { literal } from '../../duckdb/sql-text.ts';
import { messageOf } from '../../errors.ts';
import type { Scan, Settings } from '../../model/scan.ts';
import type { ColumnName } from '../../model/scan-report.ts';
import { eachLine } from '../lines.ts';
import { textFormat } from '../text/load.ts';
import type { DirectReader, Layout, TextRecord } from '../text/text-format.ts';
import { isNested } from '../values/convert.ts';
import { parseNumeral, survivesDouble } from '../values/numbers.ts';
import { isObject, NUMBER, type Value } from '../values/value.ts';
import { oneToALine } from './items.ts';

/** JSON Lines, an array of objects, or objects printed over several lines. */
export const json = textFormat({
  reframe: (head, path) => (/^\s*(\[|\{\s*\n)/.test(head) ? (chunks) => oneToALine(chunks, path) : undefined),
  layout,
});

/** Strings are matched so as to be passed over. Trailing commas and NaN are let through, as DuckDB lets them. */
const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?(?:(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|Infinity|NaN))|,(?=\s*[}\]])/g;

function layout(_: string, { skipRows = 0, dateFormat, timestampFormat }: Settings): Layout {
  const fields: ColumnName[] = [];
  const positions = new Map<string, number>();
  const parse = (line: string): Pick<TextRecord, 'cells' | 'fault'> => {
    if (line.trim() === '') return {};
    let record: Value;
    try {
      record = JSON.parse(line.trim().replace(TOKENS, markNumber)) ?? {};
    } catch (error) {
      return {
        fault: { reason: `it is not JSON (${messageOf(error).replace(/( in JSON)? at position.*|, .*/s, '')})` },
      };
    }
    if (!isObject(record)) return { fault: { reason: 'it is not a JSON object' } };
    const cells: Value[] = [];
    for (const key in record) {
      if (!positions.has(key)) positions.set(key, fields.push({ name: key, key }) - 1);
      cells[positions.get(key) as number] = record[key] ?? null;
    }
    return { cells };
  };
  const spelling = { json: true, dateFormat, timestampFormat };
  return { skipLines: skipRows, newline: '\n', fields, spelling, records: (text) => eachLine(text, parse), direct };
}

/** A fraction is spelled as DuckDB spells it, so that both ways of reading agree, unless that would lose digits. */
function markNumber(token: string, number: string | undefined): string {
  if (number === undefined) return token === ',' ? '' : token;
  if (!/[.eE]/.test(number) || losesDigits(number)) return `"${NUMBER}${number}"`;
  const shortest = String(Number(number)).replace('+', '');
  return `"${NUMBER}${/^-?\d+$/.test(shortest) ? `${shortest}.0` : shortest}"`;
}

function losesDigits(text: string): boolean {
  const number = text.length > 15 ? parseNumeral(text, '.') : undefined;
  return number !== undefined && number.fraction !== '' && !survivesDouble(number);
}

function direct({ columns, wantsAll }: Scan, skipLines: number): DirectReader | undefined {
  if (skipLines > 0 || columns.some(({ key }) => key === '')) return undefined;
  // Read as JSON, a string keeps its quotes and so cannot pass for a number.
  const types = columns.map(({ key, rule }) => {
    const isText = (rule.declared && !isNested(rule)) || ['text', 'date', 'timestamp'].includes(rule.kind);
    return [key, isText ? 'VARCHAR' : 'JSON'] as const;
  });
  const options = `format = 'newline_delimited', compression = 'uncompressed'`;
  if (wantsAll) {
    // Only from the whole object can DuckDB tell that it has another key.
    const record = `json_transform(json, ${literal(JSON.stringify(Object.fromEntries(types)))})`;
    const keys = types.map(([key]) => key);
    const known = keys.map((key) => `list_contains(json_keys(json), ${literal(key)})::INTEGER`).join(' + ');
    const isOdd = `prefix(json, '{')::INTEGER + ${known} <= len(json_keys(json))`;
    const cells = keys.map((key) => `struct_extract(${record}, ${literal(key)})::VARCHAR`);
    return { call: 'read_json_objects', options, cells: [...cells, isOdd], distrusts: hasLongFraction };
  }
  const aliases = columns.map((_, index) => `f${index}`);
  const struct = types.map(([key, type]) => `${literal(key)}: '${type}'`).join(', ') || `'_': 'JSON'`;
  return {
    call: 'read_json',
    options: `${options}, records = true, columns = {${struct}}`,
    aliases,
    cells: [...aliases.map((alias) => `${alias}::VARCHAR`), 'false'],
    distrusts: hasLongFraction,
  };
}

/** DuckDB reads a fraction through a DOUBLE. One too long for that spans 16 bytes, so most bytes can be passed over. */
function hasLongFraction(block: Buffer): boolean {
  const isNumeric = (byte = 0): boolean => (byte >= 48 && byte <= 57) || byte === 46;
  for (let at = 15; at < block.length; ) {
    if (!isNumeric(block[at])) at += 16;
    else if (!isNumeric(block[at - 8])) at += 8;
    else {
      let start = at;
      while (isNumeric(block[start - 1])) start--;
      while (isNumeric(block[at])) at++;
      if (at - start >= 16 && losesDigits(block.toString('latin1', start, at))) return true;
      at += 16;
    }
  }
  return false;
}
