import { replaceTypes } from '../../duckdb/sql-text.ts';
import type { Rule } from '../../model/rule.ts';
import { printMoment } from './dates.ts';
import { isBlank, NULL_MARKER, readMoment, readNumeral, type Spelling } from './notation.ts';
import { fitsInteger, NOT_FINITE, printNumeral, simplify } from './numbers.ts';
import { TIMESTAMP_SCALES, ZONED } from './rule.ts';
import { isObject, jsonOf, textOf, type Value } from './value.ts';

const BOOLEANS = { true: /^(true|t|yes|y|1)$/i, false: /^(false|f|no|n|0)$/i };

/** A value as text that DuckDB casts to the rule's type with nothing lost, or undefined if there is none. */
export function convert(
  rule: Rule,
  value: Value,
  spelling: Spelling,
  declared = rule.declared,
): string | null | undefined {
  if (value === null) return null;
  if (rule.kind === 'text' || rule.kind === 'unseen') return textOf(value);
  if (spelling.json && isNested(rule)) return convertJson(rule, value, spelling, declared);
  const cell = textOf(value);
  if (isNested(rule)) return cell;
  if (isBlank(cell, spelling) || (declared && cell === '')) return null;
  const text = cell.trim();
  // Among inferred values a marker is reported later, unless the column turns out to be text.
  if (!declared && !spelling.json && NULL_MARKER.test(text)) return null;
  if (rule.kind === 'boolean')
    return BOOLEANS.true.test(text) ? 'true' : BOOLEANS.false.test(text) ? 'false' : undefined;
  return rule.kind === 'date' || rule.kind === 'timestamp'
    ? convertDate(rule, text, spelling)
    : convertNumber(rule, text, spelling);
}

/** Text, as `convert` gives it, to the rule's type. */
export function castSql(rule: Rule, text: string, { json }: Spelling, cast = 'CAST'): string {
  if (rule.type === 'VARCHAR') return text;
  if (!json || !isNested(rule)) return `${cast}(${text} AS ${rule.type})`;
  const isScalar = !/^(JSON|STRUCT|MAP|UNION|VARIANT)|\]$/.test(rule.type);
  return `${cast}((${cast}(${text} AS JSON)${isScalar ? ` ->> '$'` : ''}) AS ${rule.type})`;
}

/** Types that DuckDB's cast rounds to. */
const COARSE_TYPES = /U?(?:TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(.*?\)|DATE/;

/** Whether DuckDB's cast reads the text as a nested type with no member rounded or dropped. */
export function castsExactlySql(rule: Rule, text: string, spelling: Spelling): string {
  const type = replaceTypes(rule.type, COARSE_TYPES, (coarse) => (coarse === 'DATE' ? 'TIMESTAMP' : 'DOUBLE'));
  const [value, finer] = [rule, { ...rule, type }].map((target) => castSql(target, text, spelling));
  return `coalesce(try(CAST(${value} AS ${type}) IS NOT DISTINCT FROM ${finer}), false)`;
}

/** Whether DuckDB's cast takes the value apart, from JSON if that is what the file holds. */
export function isNested({ kind }: Rule): boolean {
  return kind === 'struct' || kind === 'list' || kind === 'other';
}

function convertNumber(rule: Rule, text: string, spelling: Spelling): string | undefined {
  const written = readNumeral(text, rule.notation, spelling);
  if (!written) return rule.kind === 'double' && NOT_FINITE.test(text) ? text : undefined;
  if (rule.kind === 'double') {
    const value = Number(printNumeral(written));
    return Number.isFinite(rule.type === 'FLOAT' ? Math.fround(value) : value) ? printNumeral(written) : undefined;
  }
  const number = simplify(written);
  const fits = rule.kind === 'integer' ? fitsInteger(number, rule.type) : number.whole.length <= (rule.digits ?? 0);
  return fits && number.fraction.length <= (rule.scale ?? 0) ? printNumeral(number) : undefined;
}

function convertDate(rule: Rule, text: string, spelling: Spelling): string | undefined {
  const moment = readMoment(text, rule.notation, spelling);
  if (!moment) return /^-?infinity$/.test(text) ? text : undefined;
  // Among inferred values it is reported later, unless the column turns out to be text.
  if (moment.misformatted && rule.declared) return undefined;
  if (moment.offset && rule.type !== ZONED && /[1-9]/.test(moment.offset)) return undefined;
  if (moment.fraction.length > (TIMESTAMP_SCALES[rule.type] ?? 0)) return undefined;
  if (rule.kind === 'date') return /[1-9]/.test(moment.time ?? '') ? undefined : moment.date;
  return printMoment(moment);
}

/** As JSON whose scalars are strings, which DuckDB casts without going through a DOUBLE. */
function convertJson(rule: Rule, value: Value, spelling: Spelling, declared?: boolean): string | undefined {
  if (value === null || rule.kind === 'other') return jsonOf(value);
  if (rule.items) {
    const { items } = rule;
    const parts = Array.isArray(value)
      ? value.map((item) => convertJson(items, item, spelling, declared))
      : [undefined];
    return parts.includes(undefined) ? undefined : `[${parts.join(',')}]`;
  }
  if (rule.members) {
    if (!isObject(value)) return undefined;
    const parts = rule.members.map(([key, member]) => {
      const json = convertJson(member, Object.hasOwn(value, key) ? (value[key] ?? null) : null, spelling, declared);
      return json && `${JSON.stringify(key)}:${json}`;
    });
    return parts.includes(undefined) ? undefined : `{${parts.join(',')}}`;
  }
  const text = convert(rule, value, spelling, declared);
  return text === undefined ? undefined : JSON.stringify(text);
}
