import { literal } from '../../duckdb/sql-text.ts';
import type { Rule } from '../../model/rule.ts';
import { castSql, castsExactlySql, isNested } from './convert.ts';
import type { Spelling } from './notation.ts';
import { QUANTITY } from './tally.ts';
import { structType } from './type-names.ts';
import { TYPES } from './types/index.ts';
import { DOUBLE_DIGITS, hasDecimalComma } from './types/number.ts';

// A value is plain if DuckDB's cast gives what `convert` would, and it could not change its column's rule. Plain values
// need no closer look. The tests here may fail a value that is plain, which only costs time.

const NOTHING = '[^\\s\\S]';

/** A condition on a cell and on its `plainCastSql` value, or undefined if every cell is plain. */
export function plainSql(rule: Rule, cell: string, value: string, spelling: Spelling): string | undefined {
  if (spelling.fixedKeys && isAllText(rule)) return undefined;
  if (rule.kind === 'text') {
    const checks = [...(spelling.json ? [plainJsonTextSql(cell)] : []), ...(rule.watched ? [isWordSql(cell)] : [])];
    return checks.join(' AND ') || undefined;
  }
  // Printing a value again takes a third of the time of a pattern, whose one automaton all threads must share.
  const shortcuts = TYPES[rule.kind]?.shortcutsSql({ rule, spelling, cell, value }) ?? [];
  return firstOf(cell, shortcuts, thoroughSql(rule, cell, value, spelling));
}

/** Whether no cast to it can change a value. */
function isAllText({ type, kind, items, members }: Rule): boolean {
  if (members) return members.every(([, member]) => isAllText(member));
  return items ? isAllText(items) : kind === 'text' || type === 'JSON';
}

function isWordSql(cell: string): string {
  const shortcuts = [`strlen(${cell}) < 3 AND ${cell} > ':'`, `NOT regexp_matches(${cell}, '\\d')`];
  return firstOf(cell, shortcuts, `NOT regexp_full_match(trim(${cell}), ${literal(QUANTITY)})`);
}

/** DuckDB prints nested values and exponents in its own way. */
function plainJsonTextSql(cell: string): string {
  const isFlat = `NOT prefix(${cell}, '{') AND NOT prefix(${cell}, '[')`;
  const shortcuts = [`${cell} >= ':'`, `NOT contains(${cell}, 'e+') AND NOT contains(${cell}, 'e-')`];
  const isReprinted = `regexp_full_match(${cell}, '(?s)[{[].*|-?\\d(?:[.]\\d+)?e[+-]\\d+')`;
  const flatShortcuts = shortcuts.map((way) => `${isFlat} AND ${way}`);
  return firstOf(cell, flatShortcuts, `NOT ${isReprinted}`);
}

function firstOf(cell: string, shortcuts: readonly string[], thorough: string): string {
  // CASE, since DuckDB sorts the rows that an OR selects.
  const ways = [...shortcuts, `${cell} IS NULL`].map((way) => `WHEN ${way} THEN true`);
  return `CASE ${ways.join(' ')} ELSE ${thorough} END`;
}

function thoroughSql(rule: Rule, cell: string, value: string, spelling: Spelling): string {
  const matches = (pattern: string): string => `regexp_full_match(${cell}, ${literal(pattern)})`;
  if (isNested(rule))
    return spelling.json ? matches(jsonPattern(rule, spelling)) : castsExactlySql(rule, cell, spelling);
  const plain = `${matches(patternOf(rule, spelling))} AND ${value} IS NOT NULL`;
  if (rule.kind !== 'double' || rule.declared) return plain;
  return `${plain} AND (strlen(${cell}) <= ${DOUBLE_DIGITS} OR ${value}::VARCHAR = ${cell} OR contains(${cell}, 'e'))`;
}

/** A plain cell as the rule's type. Of any other cell it may be anything. */
export function plainCastSql(rule: Rule, cell: string, spelling: Spelling): string {
  if (spelling.json && rule.type === 'JSON') return `CAST(${cell} AS JSON)`;
  if (spelling.json && isNested(rule)) {
    // Through text, since JSON's own cast goes through a DOUBLE and wants every key.
    return `CAST(json_transform(${cell}, ${literal(JSON.stringify(textTypeOf(rule)))}) AS ${rule.type})`;
  }
  return TYPES[rule.kind]?.castSql?.(cell, { rule, spelling }) ?? castSql(rule, cell, spelling, 'TRY_CAST');
}

/** The same in JavaScript: gives a plain cell as `convert` might, and undefined for any other. */
export function plainReader(rule: Rule, spelling: Spelling): (cell: string) => string | undefined {
  if (spelling.json || rule.careful) return () => undefined;
  const pattern = new RegExp(`^(?:${patternOf(rule, spelling)})$`);
  const longest = rule.kind === 'double' ? DOUBLE_DIGITS : Infinity;
  const hasComma = hasDecimalComma({ rule, spelling });
  return (cell) =>
    cell.length > longest || !pattern.test(cell) ? undefined : hasComma ? cell.replace(',', '.') : cell;
}

function patternOf(rule: Rule, spelling: Spelling): string {
  return TYPES[rule.kind]?.pattern({ rule, spelling }) ?? NOTHING;
}

/** Matches a value as DuckDB prints JSON, with no key that the rule lacks. */
function jsonPattern(rule: Rule, spelling: Spelling): string {
  const { kind, items, members } = rule;
  const keyOf = (key: string): string => JSON.stringify(key).replace(/[!#-/:-@[-^`{-~]/g, '\\$&');
  const pairs = members?.map(([key, member]) => `${keyOf(key)}:${jsonPattern(member, spelling)}`);
  if (pairs) return `(?:null|\\{(?:(?:${pairs.join('|')}),?)*\\})`;
  if (items) return `(?:null|\\[(?:${jsonPattern(items, spelling)},?)*\\])`;
  if (kind === 'text') return '(?:null|"(?:[^"\\\\]|\\\\.)*")';
  const quote = kind === 'date' || kind === 'timestamp' || kind === 'time' ? '"' : '';
  // The boundary keeps a long number in a list from passing as two short ones.
  return `(?:null|${quote}(?:${patternOf(rule, spelling)})${quote || '\\b'})`;
}

function textTypeOf({ type, items, members }: Rule): string {
  if (type === 'JSON') return type;
  if (items) return `${textTypeOf(items)}[]`;
  return members
    ? structType(members.map(([key, member]) => [key, { ...member, type: textTypeOf(member) }]))
    : 'VARCHAR';
}
