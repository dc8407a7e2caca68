import type { Evidence, Traits } from '../../model/evidence.ts';
import type { Notation, Rule } from '../../model/rule.ts';
import { DATE_NOTATIONS, NOTATIONS, NUMBER_NOTATIONS } from '../../model/rule.ts';
import { printMoment } from './dates.ts';
import { isBlank, isDateNotation, NULL_MARKER, readMoment, readNumeral, type Spelling } from './notation.ts';
import { fitsInteger, isQuantity, NOT_FINITE, printNumeral, simplify, survivesDouble } from './numbers.ts';
import { isObject, NUMBER, textOf, type Value } from './value.ts';

export interface FileSpelling extends Spelling {
  readonly path: string;
}

export const MAX_SPELLINGS = 1000;
/** An object with more keys than this is a map, not a record. */
const MAX_MEMBERS = 200;
const EXAMPLE_CHARACTERS = 100;

/** Adds a value to the evidence. A declared rule admits only its own family of notations. */
export function observe(evidence: Evidence, value: Value, source: FileSpelling, rule?: Rule): void {
  if (value === null || isText(evidence)) return;
  const wasTyped = evidence.fits !== undefined;
  observeValue(evidence, value, source, rule);
  if (!evidence.fits || (wasTyped && !isText(evidence))) return;
  evidence[wasTyped ? 'spoiler' : 'first'] = { value: textOf(value).slice(0, EXAMPLE_CHARACTERS), path: source.path };
}

function observeValue(evidence: Evidence, value: NonNullable<Value>, source: FileSpelling, rule?: Rule): void {
  if (Array.isArray(value)) {
    narrow(evidence, { list: {} });
    evidence.items ??= {};
    for (const item of value) observe(evidence.items, item, source);
  } else if (isObject(value)) {
    narrow(evidence, { struct: {}, map: {} });
    for (const [key, member] of Object.entries(value)) observe(memberOf(evidence, key), member, source);
  } else if (!source.json) {
    observeText(evidence, textOf(value), source, rule);
  } else if (typeof value === 'boolean') {
    narrow(evidence, { boolean: {} });
  } else {
    const notation = value[0] === NUMBER ? 'point' : 'dayFirst';
    const traits = traitsOf(textOf(value), notation, source);
    narrow(evidence, traits ? { [notation]: traits } : {});
  }
}

/** Whether a column's values are evidence. Those of a declared type can only show how it is spelled. */
export function hasNotations({ kind, declared }: Rule, { json }: Spelling): boolean {
  return declared ? !json && ['integer', 'decimal', 'double', 'date', 'timestamp'].includes(kind) : kind !== 'text';
}

export function isText({ fits }: Evidence): boolean {
  for (const _ in fits) return false;
  return fits !== undefined;
}

function observeText(evidence: Evidence, cell: string, source: FileSpelling, rule?: Rule): void {
  if (isBlank(cell, source)) return;
  const text = cell.trim();
  const note = (sort: keyof NonNullable<Evidence['examples']>): void => {
    evidence.examples ??= {};
    evidence.examples[sort] ??= { value: text, path: source.path };
  };
  if (NULL_MARKER.test(text)) {
    if (!rule?.declared) note('marker');
    return;
  }
  const family = rule?.kind === 'date' || rule?.kind === 'timestamp' ? DATE_NOTATIONS : NUMBER_NOTATIONS;
  const fits: Evidence['fits'] = {};
  for (const notation of rule?.declared ? family : evidence.fits ? notationsOf(evidence) : NOTATIONS) {
    const traits = traitsOf(text, notation, source, rule?.declared);
    if (traits) fits[notation] = traits;
  }
  // What no notation reads is a bad row, and says nothing about the others.
  if (rule?.declared && isText({ fits })) return;
  narrow(evidence, fits);

  if (fits.point && fits.comma) {
    if (/[.,]/.test(text)) note('grouped');
    if (text.includes(',') ? source.delimiter !== ',' : text.includes('.') && source.delimiter === ';') note('twoWays');
  } else if (fits.comma) note('comma');
  else if (fits.anyNumber && !fits.point) note('anyNumber');
  if (fits.anyDate) {
    if (!/^\d{4}-/.test(text)) evidence.oddDate ??= text;
    const [dayFirst, monthFirst] = DATE_NOTATIONS.map((notation) => readMoment(text, notation, source));
    if (dayFirst && monthFirst && printMoment(dayFirst) !== printMoment(monthFirst)) note('twoWays');
    if (!dayFirst || !monthFirst) note(dayFirst ? 'dayFirst' : 'monthFirst');
    if ((dayFirst ?? monthFirst)?.shortYear) note('shortYear');
    if (dayFirst?.misformatted) note('misformatted');
  }
  const number = rule?.careful && rule.padded ? readNumeral(text, rule.notation, source) : undefined;
  if (number) {
    const { length } = simplify(number).fraction;
    if (length > 0 && length < (rule?.padded ?? 0)) addSpellings(evidence, [printNumeral(number)]);
  }
}

function traitsOf(text: string, notation: Notation, spelling: Spelling, declared = false): Traits | undefined {
  if (notation === 'boolean') return /^(true|false)$/i.test(text) ? {} : undefined;
  if (isDateNotation(notation)) {
    const moment = readMoment(text, notation, spelling);
    if (declared && moment?.misformatted) return undefined;
    return moment && { time: moment.time ? 1 : 0, offset: moment.offset ? 1 : 0, scale: moment.fraction.length };
  }
  if (notation === 'struct' || notation === 'map' || notation === 'list') return undefined;
  const number = readNumeral(text, notation, spelling);
  if (!number) return NOT_FINITE.test(text) ? { floating: 1 } : undefined;
  if (declared) return {};
  if (!spelling.json && !isQuantity(text, number)) return undefined;
  if (number.exponent !== undefined) return Number.isFinite(Number(printNumeral(number))) ? { floating: 1 } : undefined;
  const scale = number.fraction.length;
  const isWhole = !/[1-9]/.test(number.fraction);
  return {
    digits: number.whole === '0' ? 0 : number.whole.length,
    scale,
    padded: !isWhole && number.fraction.endsWith('0') ? scale : 0,
    brevity: isWhole ? 0 : 1 / scale,
    beyondBigint: fitsInteger(number, 'BIGINT') ? 0 : 1,
    beyondDouble: survivesDouble(number) ? 0 : 1,
  };
}

/** The notations that read every value, most likely first. */
export function notationsOf({ fits = {} }: Evidence): Notation[] {
  return NOTATIONS.filter((notation) => fits[notation]);
}

function narrow(evidence: Evidence, fits: NonNullable<Evidence['fits']>): void {
  evidence.fits ??= structuredClone(fits);
  for (const notation of Object.keys(evidence.fits) as Notation[]) {
    const known = evidence.fits[notation] ?? {};
    const seen = fits[notation];
    if (!seen) delete evidence.fits[notation];
    for (const key in seen) {
      const trait = key as keyof Traits;
      known[trait] = Math.max(known[trait] ?? 0, seen[trait] ?? 0);
    }
  }
}

function memberOf(evidence: Evidence, key: string): Evidence {
  evidence.members ??= [];
  const known = evidence.members.find((member) => member[0] === key);
  if (known) return known[1];
  const clashes = key === '' || evidence.members.some(([other]) => other.toLowerCase() === key.toLowerCase());
  if (clashes || evidence.members.length === MAX_MEMBERS) delete evidence.fits?.struct;
  const member: Evidence = {};
  if (evidence.fits?.struct) evidence.members.push([key, member]);
  return member;
}

function addSpellings(evidence: Evidence, spellings: readonly string[]): void {
  evidence.spellings ??= [];
  for (const spelling of spellings) {
    if (evidence.spellings.length > MAX_SPELLINGS) return;
    if (!evidence.spellings.includes(spelling)) evidence.spellings.push(spelling);
  }
}

/** Adds `more` to `evidence`, in place. */
export function mergeEvidence(evidence: Evidence, more: Evidence): void {
  if (isText(evidence)) return;
  const wasTyped = evidence.fits !== undefined;
  if (more.fits) narrow(evidence, more.fits);
  if (isText(evidence)) {
    evidence.spoiler = more.spoiler ?? (wasTyped ? more.first : undefined);
    return;
  }
  if (more.examples) evidence.examples = { ...evidence.examples, ...more.examples, ...evidence.examples };
  if (more.oddDate) evidence.oddDate ??= more.oddDate;
  if (more.spellings) addSpellings(evidence, more.spellings);
  for (const [key, member] of more.members ?? []) mergeEvidence(memberOf(evidence, key), member);
  if (more.items) {
    evidence.items ??= {};
    mergeEvidence(evidence.items, more.items);
  }
}
