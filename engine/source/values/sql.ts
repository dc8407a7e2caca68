import { literal } from '../../duckdb/sql-text.ts';
import { isNested } from './convert.ts';
import type { Spelling } from './notation.ts';
import { type Rule, TIMESTAMP_SCALES, ZONED } from './rule.ts';

/** Text, as `convert` gives it, to the rule's type. */
export function castSql(rule: Rule, text: string, { json }: Spelling, cast = 'CAST'): string {
  if (rule.type === 'VARCHAR') return text;
  return `${cast}(${json && isNested(rule) ? `${cast}(${text} AS JSON)` : text} AS ${rule.type})`;
}

/** A cell that passed `plainSql` to the rule's type. */
export function plainCastSql(rule: Rule, cell: string, spelling: Spelling): string {
  const hasComma = (rule.kind === 'decimal' || rule.kind === 'double') && pointOf(rule, spelling) === ',';
  return castSql(rule, hasComma ? `replace(${cell}, ',', '.')` : cell, spelling);
}

/**
 * A condition on a cell that is not NULL: it is spelled so plainly that DuckDB's cast agrees with `convert`, and it
 * could not change the rule. Undefined if every cell is. Failing it only sends the split the slow way.
 */
export function plainSql(rule: Rule, cell: string, spelling: Spelling): string | undefined {
  const matches = (pattern: string): string => `regexp_full_match(${cell}, ${literal(pattern)})`;
  const cast = castSql(rule, cell, spelling, 'TRY_CAST');
  const point = `[${pointOf(rule, spelling)}]`;
  if (rule.careful || rule.kind === 'unseen') return 'false';
  switch (rule.kind) {
    case 'text':
      // DuckDB prints a nested value in its own way.
      return spelling.json ? `NOT (prefix(${cell}, '{') OR prefix(${cell}, '['))` : undefined;
    case 'boolean':
      return `lower(${cell}) IN ('true', 'false')`;
    case 'integer':
      return `${cast}::VARCHAR = ${cell}${point === '[.]' ? ` OR ${cast}::VARCHAR || '.0' = ${cell}` : ''}`;
    case 'decimal':
      return matches(`-?(0${rule.digits ? `|[1-9]\\d{0,${rule.digits - 1}}` : ''})${fractionPattern(rule, point)}`);
    case 'double': {
      const plain = matches(`-?((0|[1-9]\\d{0,29})(${point}\\d+)?|\\d(${point}\\d+)?[eE](-\\d+|[+][0-2]?\\d))`);
      return rule.declared
        ? plain
        : `${plain} AND (strlen(${cell}) <= 15 OR ${cast}::VARCHAR = ${cell} OR ${cell} ILIKE '%e%')`;
    }
    case 'date':
    case 'timestamp':
      return /%d.*%m/.test(`${spelling.dateFormat}\n${spelling.timestampFormat}`.replace(/^(?!%Y-).*$/gm, ''))
        ? 'false'
        : `${matches(isoPattern(rule))} AND ${cast} IS NOT NULL`;
    default:
      return spelling.json ? 'false' : `${cast} IS NOT NULL`;
  }
}

function pointOf({ notation }: Rule, { decimalSeparator }: Spelling): string {
  return decimalSeparator ?? (notation === 'comma' ? ',' : '.');
}

/** Of an inferred DECIMAL, only fractions padded as those before were, so that `1.1` after `1.10` is noticed. */
function fractionPattern({ scale = 0, padded = 0, declared }: Rule, point: string): string {
  if (scale === 0) return '';
  if (declared) return `(${point}\\d{1,${scale}})?`;
  const fractions = [`0{1,${scale}}`];
  if (padded > 0) fractions.push(`\\d{${padded}}`);
  if (padded < scale) fractions.push(`\\d{${padded},${scale - 1}}[1-9]`);
  return `(${point}(${fractions.join('|')}))?`;
}

function isoPattern({ kind, type }: Rule): string {
  const date = '[1-9]\\d{3}-\\d\\d-\\d\\d';
  if (kind === 'date') return date;
  const scale = TIMESTAMP_SCALES[type];
  const offset = type === ZONED ? '(Z|[+-]\\d\\d(:[0-5]\\d)?)?' : '';
  return `${date}([T ]([01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d${scale ? `([.]\\d{1,${scale}})?` : ''}${offset})?`;
}
