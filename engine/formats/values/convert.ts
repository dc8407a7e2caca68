import { replaceTypes } from '../../duckdb/sql-text.ts';
import type { Rule } from '../../model/rule.ts';
import { isBlank, NULL_MARKER, type Spelling } from './notation.ts';
import { parseType } from './type-names.ts';
import { TYPES } from './types/index.ts';
import { isObject, jsonOf, memberNamed, textOf, type Value } from './value.ts';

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
  return TYPES[rule.kind]?.convert(text, { rule, spelling });
}

/** Text, as `convert` gives it, to the rule's type. */
export function castSql(rule: Rule, text: string, { json }: Spelling, cast = 'CAST'): string {
  if (rule.type === 'VARCHAR') return text;
  if (!json || !isNested(rule)) return `${cast}(${text} AS ${rule.type})`;
  const isScalar = !/^(JSON|STRUCT|MAP|UNION|VARIANT)|\]$/.test(rule.type);
  return `${cast}((${cast}(${text} AS JSON)${isScalar ? ` ->> '$'` : ''}) AS ${rule.type})`;
}

/** The same type with members that DuckDB's cast does not round to. */
export function finerType(type: string): string {
  return replaceTypes(type, /[A-Z]+(?:\(\d+,\d+\))?/, (member) => TYPES[parseType(member).kind]?.finer ?? member);
}

/** Whether DuckDB's cast reads the text as a nested type with no member rounded or dropped. */
export function castsExactlySql(rule: Rule, text: string, spelling: Spelling): string {
  const type = finerType(rule.type);
  const [value, finer] = [rule, { ...rule, type }].map((target) => castSql(target, text, spelling));
  return `coalesce(try(CAST(${value} AS ${type}) IS NOT DISTINCT FROM ${finer}), false)`;
}

/** Whether DuckDB's cast takes the value apart, from JSON if that is what the file holds. */
export function isNested({ kind }: Rule): boolean {
  return kind === 'struct' || kind === 'list' || kind === 'other';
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
      const json = convertJson(member, memberNamed(value, key), spelling, declared);
      return json && `${JSON.stringify(key)}:${json}`;
    });
    return parts.includes(undefined) ? undefined : `{${parts.join(',')}}`;
  }
  const text = convert(rule, value, spelling, declared);
  return text === undefined ? undefined : JSON.stringify(text);
}
