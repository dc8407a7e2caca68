import { literal } from '../../duckdb/sql-text.ts';
import type { Rule } from '../../model/rule.ts';
import { castSql, castsExactlySql, isNested } from './convert.ts';
import { formatFor, paddings } from './date-formats.ts';
import type { Spelling } from './notation.ts';
import { integerRange } from './numbers.ts';
import { structType, TIMESTAMP_SCALES, ZONED } from './rule.ts';

// A value is plain if DuckDB's cast gives what `convert` would, and it could not change its column's rule. Plain values
// need no closer look. The tests here may fail a value that is plain, which only costs time.

const LEAP_YEAR = '[1-9]\\d(?:0[48]|[2468][048]|[13579][26])|2000';
const DAY_OF_YEAR = '(?:0[1-9]|1[0-2])-(?:0[1-9]|1\\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31';
const DATE = `(?:[1-9]\\d{3}-(?:${DAY_OF_YEAR})|(?:${LEAP_YEAR})-02-29)`;
const NOTHING = '[^\\s\\S]';
const DOUBLE_DIGITS = 15;

/** A condition on a cell and on its `plainCastSql` value, or undefined if every cell is plain. */
export function plainSql(rule: Rule, cell: string, value: string, spelling: Spelling): string | undefined {
  if (rule.kind === 'text' && !spelling.json) return undefined;
  const shortcuts = hasDecimalComma(rule, spelling)
    ? shortcutsSql(rule, withPoint(cell), value, spelling).map((way) => `${way} AND NOT contains(${cell}, '.')`)
    : shortcutsSql(rule, cell, value, spelling);
  // CASE, since DuckDB sorts the rows that an OR selects.
  const ways = [...shortcuts, `${cell} IS NULL`].map((way) => `WHEN ${way} THEN true`);
  return `CASE ${ways.join(' ')} ELSE ${thoroughSql(rule, cell, value, spelling)} END`;
}

function thoroughSql(rule: Rule, cell: string, value: string, spelling: Spelling): string {
  const matches = (pattern: string): string => `regexp_full_match(${cell}, ${literal(pattern)})`;
  // DuckDB prints nested values and exponents in its own way.
  if (rule.kind === 'text') return `NOT ${matches('(?s)[{[].*|-?\\d(?:[.]\\d+)?e[+-]\\d+')}`;
  if (isNested(rule))
    return spelling.json ? matches(jsonPattern(rule, spelling)) : castsExactlySql(rule, cell, spelling);
  const plain = `${matches(patternOf(rule, spelling))} AND ${value} IS NOT NULL`;
  if (rule.kind !== 'double' || rule.declared) return plain;
  return `${plain} AND (strlen(${cell}) <= ${DOUBLE_DIGITS} OR ${value}::VARCHAR = ${cell} OR contains(${cell}, 'e'))`;
}

/**
 * Conditions of which most plain cells meet one, and no other cell any. Printing a value again takes a third of the time
 * of a pattern, whose one automaton all threads must share.
 */
function shortcutsSql(rule: Rule, cell: string, value: string, spelling: Spelling): string[] {
  if (rule.kind !== 'text' && patternOf(rule, spelling) === NOTHING) return [];
  const printed = `${value}::VARCHAR`;
  switch (rule.kind) {
    case 'text': {
      const isFlat = `NOT prefix(${cell}, '{') AND NOT prefix(${cell}, '[')`;
      return [
        `${isFlat} AND ${cell} >= ':'`,
        `${isFlat} AND NOT contains(${cell}, 'e+') AND NOT contains(${cell}, 'e-')`,
      ];
    }
    case 'boolean':
      return [`${cell} IN ('true', 'false', 'True', 'False', 'TRUE', 'FALSE')`];
    case 'integer':
      return [`${printed} = ${cell}`];
    case 'double':
      return [`${printed} = ${cell} AND isfinite(${value})`];
    case 'date':
    case 'timestamp': {
      const format = formatFor(rule, spelling);
      const printings = [
        ...(format ? paddings(format).map((padded) => `strftime(${value}, ${literal(padded)}) = ${cell}`) : []),
        `${printed} = ${cell}`,
        ...(rule.kind === 'timestamp' ? [`${printed} = replace(${cell}, 'T', ' ')`] : []),
      ];
      return rule.type === ZONED ? [] : printings.map((same) => `${same} AND year(${value}) BETWEEN 1000 AND 9999`);
    }
    case 'decimal': {
      const isShorter = `prefix(${printed}, ${cell})`;
      if (rule.declared) return [`${printed} = ${cell}`, isShorter];
      if (spelling.json && !rule.padded) return [isShorter];
      if (rule.padded === rule.scale) return [`${printed} = ${cell}`];
      return rule.padded ? [] : [`${isShorter} AND NOT suffix(${cell}, '0') AND NOT suffix(${cell}, '.')`];
    }
    default:
      return [];
  }
}

/** A plain cell as the rule's type. Of any other cell it may be anything. */
export function plainCastSql(rule: Rule, cell: string, spelling: Spelling): string {
  if (spelling.json && isNested(rule)) {
    // Through text, since JSON's own cast goes through a DOUBLE and wants every key.
    return `CAST(json_transform(${cell}, ${literal(JSON.stringify(textTypeOf(rule)))}) AS ${rule.type})`;
  }
  const text = hasDecimalComma(rule, spelling) ? withPoint(cell) : cell;
  const cast = castSql(rule, text, spelling, 'TRY_CAST');
  const format = formatFor(rule, spelling);
  if (!format) return cast;
  return `CASE WHEN ${cell} LIKE '____-__-__%' THEN ${cast} ELSE try_strptime(${cell}, ${literal(format)})::${rule.type} END`;
}

/** The same in JavaScript: gives a plain cell as `convert` might, and undefined for any other. */
export function plainReader(rule: Rule, spelling: Spelling): (cell: string) => string | undefined {
  if (spelling.json || rule.careful) return () => undefined;
  const pattern = new RegExp(`^(?:${patternOf(rule, spelling)})$`);
  const longest = rule.kind === 'double' ? DOUBLE_DIGITS : Infinity;
  const hasComma = hasDecimalComma(rule, spelling);
  return (cell) =>
    cell.length > longest || !pattern.test(cell) ? undefined : hasComma ? cell.replace(',', '.') : cell;
}

function withPoint(cell: string): string {
  return `replace(${cell}, ',', '.')`;
}

function hasDecimalComma({ kind, notation }: Rule, { decimalSeparator, json }: Spelling): boolean {
  const isNumber = kind === 'integer' || kind === 'decimal' || kind === 'double';
  return isNumber && !json && (decimalSeparator === ',' || notation === 'comma');
}

function patternOf(rule: Rule, spelling: Spelling): string {
  const point = hasDecimalComma(rule, spelling) ? ',' : '[.]';
  const whole = (digits = 0): string => (digits > 0 ? `(?:0|[1-9]\\d{0,${digits - 1}})` : '0');
  switch (rule.kind) {
    case 'boolean':
      return 'true|false|True|False|TRUE|FALSE';
    case 'integer': {
      const [least, greatest] = integerRange(rule.type) ?? [];
      return `${least ? '-?' : ''}${whole(String(greatest).length - 1)}(?:${point}0)?`;
    }
    case 'decimal':
      return `-?${whole(rule.digits)}${fractionPattern(rule, point)}`;
    case 'double':
      return `-?(?:${whole(DOUBLE_DIGITS)}(?:${point}\\d+)?|\\d(?:${point}\\d+)?e(?:-\\d\\d?|[+][0-2]?\\d))`;
    case 'date':
    case 'timestamp': {
      if ([spelling.dateFormat, spelling.timestampFormat].some((format = '') => /^%Y-%-?d/.test(format)))
        return NOTHING;
      if (rule.kind === 'date') return DATE;
      const scale = TIMESTAMP_SCALES[rule.type];
      const offset = rule.type === ZONED ? '(?:Z|[+-][01]\\d(?::[0-5]\\d)?)?' : '';
      return `${DATE}(?:[T ](?:[01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d${scale ? `(?:[.]\\d{1,${scale}})?` : ''}${offset})?`;
    }
    default:
      return NOTHING;
  }
}

/** Of an inferred DECIMAL, only fractions padded as those before were, so that `1.1` after `1.10` is noticed. */
function fractionPattern({ scale = 0, padded = 0, declared }: Rule, point: string): string {
  if (scale === 0) return '';
  if (declared) return `(?:${point}\\d{1,${scale}})?`;
  const fractions = [`0{1,${scale}}`];
  if (padded > 0) fractions.push(`\\d{${padded}}`);
  if (padded < scale) fractions.push(`\\d{${padded},${scale - 1}}[1-9]`);
  return `(?:${point}(?:${fractions.join('|')}))?`;
}

/** Matches a value as DuckDB prints JSON, with no key that the rule lacks. */
function jsonPattern(rule: Rule, spelling: Spelling): string {
  const { kind, items, members } = rule;
  const keyOf = (key: string): string => JSON.stringify(key).replace(/[!#-/:-@[-^`{-~]/g, '\\$&');
  const pairs = members?.map(([key, member]) => `${keyOf(key)}:${jsonPattern(member, spelling)}`);
  if (pairs) return `(?:null|\\{(?:(?:${pairs.join('|')}),?)*\\})`;
  if (items) return `(?:null|\\[(?:${jsonPattern(items, spelling)},?)*\\])`;
  if (kind === 'text') return '(?:null|"(?:[^"\\\\]|\\\\.)*")';
  const quote = kind === 'date' || kind === 'timestamp' ? '"' : '';
  // The boundary keeps a long number in a list from passing as two short ones.
  return `(?:null|${quote}(?:${patternOf(rule, spelling)})${quote || '\\b'})`;
}

function textTypeOf({ items, members }: Rule): string {
  if (items) return `${textTypeOf(items)}[]`;
  return members
    ? structType(members.map(([key, member]) => [key, { ...member, type: textTypeOf(member) }]))
    : 'VARCHAR';
}
