import { identifier } from '../../duckdb/sql-text.ts';
import type { Rule } from '../../model/rule.ts';
import { integerRange } from './numbers.ts';

export const ZONED = 'TIMESTAMP WITH TIME ZONE';
export const TIMESTAMP_SCALES: Record<string, number> = {
  TIMESTAMP_S: 0,
  TIMESTAMP_MS: 3,
  TIMESTAMP: 6,
  TIMESTAMP_NS: 9,
  [ZONED]: 6,
};
const KINDS: Record<string, Rule['kind']> = {
  VARCHAR: 'text',
  BOOLEAN: 'boolean',
  FLOAT: 'double',
  DOUBLE: 'double',
  DATE: 'date',
  TIME: 'time',
};

/** Takes apart a type as DESCRIBE prints it. */
export function parseType(type: string): Rule {
  if (type.endsWith('[]')) return { type, kind: 'list', items: parseType(type.slice(0, -2)) };
  const [, precision, scale] = /^DECIMAL\((\d+), ?(\d+)\)$/.exec(type) ?? [];
  if (precision) return { type, kind: 'decimal', digits: Number(precision) - Number(scale), scale: Number(scale) };
  if (/^STRUCT\(.*\)$/s.test(type)) return { type, kind: 'struct', members: parseMembers(type.slice(7, -1)) };
  return {
    type,
    kind: KINDS[type] ?? (type in TIMESTAMP_SCALES ? 'timestamp' : integerRange(type) ? 'integer' : 'other'),
  };
}

function parseMembers(list: string): [string, Rule][] {
  const members = [''];
  let depth = 0;
  for (const [token] of list.matchAll(/"[^"]*"|'[^']*'|./gs)) {
    depth += token === '(' ? 1 : token === ')' ? -1 : 0;
    if (token === ',' && depth === 0) members.push('');
    else members[members.length - 1] += token;
  }
  return members.map((member) => {
    const [, quoted, plain = '', type = ''] = /^ ?(?:"((?:[^"]|"")*)"|(\S+)) (.*)$/s.exec(member) ?? [];
    return [quoted?.replaceAll('""', '"') ?? plain, parseType(type)];
  });
}

export function structType(members: NonNullable<Rule['members']>): string {
  return `STRUCT(${members.map(([key, { type }]) => `${identifier(key)} ${type}`).join(', ')})`;
}
