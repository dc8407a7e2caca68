import type { Evidence } from '../../model/evidence.ts';
import type { Rule } from '../../model/rule.ts';
import { formatLike } from './date-formats.ts';
import { notationsOf } from './evidence.ts';
import { isInconclusive } from './tally.ts';
import { parseType, structType } from './type-names.ts';
import { dates } from './types/date.ts';
import { familyOf } from './types/index.ts';

export { parseType };

/** Deeper lists and structs stay JSON, since a shuffle's Parquet holds 127 levels at most. */
const MAX_TYPE_DEPTH = 48;
/** What a list counts for, since DuckDB takes twice as long to read each further level of them. */
const LIST_DEPTH = 3;

/** The rule for a declared type, or for the least type that fits the evidence. */
export function ruleFor(evidence: Evidence, declared?: string, depth = 0): Rule {
  const [notation, alternative] = notationsOf(evidence);
  const family = familyOf(notation);
  const careful = evidence.examples?.twoWays && (alternative === 'comma' || alternative === 'monthFirst');
  const format = evidence.oddDate && formatLike(evidence.oddDate, alternative === 'monthFirst' ? undefined : notation);
  const learnt = { ...(format && { format }), ...(careful && { careful }) };
  if (declared !== undefined) {
    // The usual notation is left unsaid until a value needs it, so that evidence of plain values changes no task.
    const isNeeded = notation === 'comma' || (family === dates && notation !== 'anyDate' && evidence.examples);
    return { ...parseType(declared), declared: true, ...(isNeeded && { notation }), ...learnt };
  }
  if (!evidence.fits) return { type: 'VARCHAR', kind: 'unseen' };
  if (notation && family) return { ...family.ruleFor(evidence.fits[notation] ?? {}), notation, ...learnt };
  if (notation && depth >= MAX_TYPE_DEPTH) return parseType('JSON');
  if (notation === 'list') {
    const items = memberRule(evidence.items ?? {}, depth + LIST_DEPTH);
    return { type: `${items.type}[]`, kind: 'list', items };
  }
  if (notation === 'struct' && evidence.members?.length) {
    const members = evidence.members.map(([key, member]) => [key, memberRule(member, depth + 1)] as const);
    return { type: structType(members), kind: 'struct', members };
  }
  if (notation === undefined && isInconclusive(evidence.tally)) return { ...parseType('VARCHAR'), watched: true };
  return parseType(notation === undefined ? 'VARCHAR' : 'JSON');
}

function memberRule(evidence: Evidence, depth: number): Rule {
  const { watched: _, ...rule } = ruleFor(evidence, undefined, depth);
  return rule;
}
