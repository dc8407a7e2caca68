import { identifier } from '../../duckdb/sql-text.ts';
import type { Evidence, Traits } from '../../model/evidence.ts';
import type { Rule } from '../../model/rule.ts';
import { formatLike } from './date-formats.ts';
import { notationsOf } from './evidence.ts';
import { isDateNotation, isNumberNotation } from './notation.ts';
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
};
/** A longer fraction is a measurement, not money, and products of such DECIMALs would overflow. */
const MAX_MONEY_SCALE = 12;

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

/** The rule for a declared type, or for the least type that fits the evidence. */
export function ruleFor(evidence: Evidence, declared?: string): Rule {
  const [notation, alternative] = notationsOf(evidence);
  const isMixture = notation === 'anyNumber' || notation === 'anyDate';
  const careful = Boolean(evidence.examples?.twoWays && (alternative === 'comma' || alternative === 'monthFirst'));
  const format = evidence.oddDate && formatLike(evidence.oddDate, alternative === 'monthFirst' ? undefined : notation);
  if (declared !== undefined) {
    const rule = { ...parseType(declared), declared: true, ...(format && { format }) };
    // The usual notation is left unsaid until a value needs it, so that evidence of plain values changes no task.
    const isNeeded = notation === 'comma' || (isDateNotation(notation) && evidence.examples !== undefined);
    return { ...rule, ...(isNeeded && !isMixture && { notation }), ...(careful && { careful }) };
  }
  if (!evidence.fits) return { type: 'VARCHAR', kind: 'unseen' };
  const traits = (notation && evidence.fits[notation]) ?? {};
  if (isNumberNotation(notation)) {
    const rule = { ...parseType(numberType(traits)), notation };
    if (rule.kind !== 'decimal') return { ...rule, ...(careful && { careful }) };
    const { padded = 0, brevity = 0 } = traits;
    return { ...rule, padded, ...((careful || (padded > 0 && brevity > 1 / padded)) && { careful: true }) };
  }
  if (isDateNotation(notation))
    return { ...parseType(dateType(traits)), notation, ...(format && { format }), ...(careful && { careful }) };
  if (notation === 'list') {
    const items = ruleFor(evidence.items ?? {});
    return { type: `${items.type}[]`, kind: 'list', items };
  }
  if (notation === 'struct' && evidence.members?.length) {
    const members = evidence.members.map(([key, member]) => [key, ruleFor(member)] as const);
    return { type: structType(members), kind: 'struct', members };
  }
  return parseType(notation === undefined ? 'VARCHAR' : notation === 'boolean' ? 'BOOLEAN' : 'JSON');
}

function numberType({ digits = 0, scale = 0, brevity, floating, beyondBigint, beyondDouble }: Traits): string {
  if (floating || (scale > MAX_MONEY_SCALE && !beyondDouble)) return 'DOUBLE';
  // `1001.0` is an id that has been through a float, while `10.00` is money.
  if (!brevity && scale <= 1) return !beyondBigint ? 'BIGINT' : digits <= 38 ? 'HUGEINT' : 'VARCHAR';
  return digits + scale > 38 ? 'DOUBLE' : `DECIMAL(${digits + scale <= 18 ? 18 : 38},${scale})`;
}

function dateType({ time, offset, scale = 0 }: Traits): string {
  if (scale > 6) return offset ? 'VARCHAR' : 'TIMESTAMP_NS';
  return offset ? ZONED : time ? 'TIMESTAMP' : 'DATE';
}
