import type { Evidence, Traits } from '../../model/evidence.ts';
import type { Notation, Rule } from '../../model/rule.ts';
import { NOTATIONS } from '../../model/rule.ts';
import { splitCurrency } from './money.ts';
import { isBlank, NULL_MARKER, readNumeral, type Spelling } from './notation.ts';
import { count, mergeTally } from './tally.ts';
import { FAMILIES, familyOf } from './types/index.ts';
import { addSpellings, numbers } from './types/number.ts';
import type { Fits, Witness } from './types/value-type.ts';
import { isObject, NUMBER, textOf, type Value } from './value.ts';

export interface FileSpelling extends Spelling {
  readonly path: string;
}

/** An object with more keys than this is a map, not a record. */
const MAX_MEMBERS = 200;
const EXAMPLE_CHARACTERS = 100;

/** Adds a value to the evidence. A declared rule admits only its own family of notations. */
export function observe(evidence: Evidence, value: Value, spelling: FileSpelling, rule?: Rule, rows = 1): void {
  if (typeof value === 'string' && !rule?.declared && !isBlank(value, spelling))
    count(evidence, textOf(value), spelling.path, rows);
  if (value === null || isText(evidence)) return;
  const wasTyped = evidence.fits !== undefined;
  observeValue(evidence, value, spelling, rule);
  if (!evidence.fits || (wasTyped && !isText(evidence))) return;
  evidence[wasTyped ? 'spoiler' : 'first'] = { value: textOf(value).slice(0, EXAMPLE_CHARACTERS), path: spelling.path };
}

function observeValue(evidence: Evidence, value: NonNullable<Value>, spelling: FileSpelling, rule?: Rule): void {
  if (Array.isArray(value)) {
    narrow(evidence, { list: {} });
    evidence.items ??= {};
    for (const item of value) observe(evidence.items, item, spelling);
  } else if (isObject(value)) {
    const keys = Object.keys(value).map((key) => key.toLowerCase());
    // A STRUCT cannot have two members that differ only in case.
    narrow(evidence, new Set(keys).size < keys.length ? { map: {} } : { struct: {}, map: {} });
    for (const [key, member] of Object.entries(value)) observe(memberOf(evidence, key), member, spelling);
  } else if (rule?.declared) {
    observeDeclared(evidence, textOf(value), spelling, rule);
  } else if (!spelling.json) {
    observeText(evidence, textOf(value), spelling, rule);
  } else if (typeof value === 'boolean') {
    narrow(evidence, { boolean: {} });
  } else {
    narrow(evidence, fitsOf(textOf(value), value[0] === NUMBER ? ['point'] : ['dayFirst', 'time'], spelling));
  }
}

/** JSON's numbers have one notation, but its strings may spell a date in any way that CSV can. */
function observeDeclared(evidence: Evidence, text: string, spelling: FileSpelling, rule: Rule): void {
  const isNumber = numbers.kinds.includes(rule.kind);
  const { amount, currency } = splitCurrency(text.trim());
  if (isNumber && currency && readNumeral(amount, 'anyNumber', spelling)) {
    addCurrencies(evidence, { [currency]: { value: text, path: spelling.path } });
  }
  if (!spelling.json || !isNumber) observeText(evidence, text, { ...spelling, json: false }, rule);
}

function addCurrencies(evidence: Evidence, more: Evidence['currencies']): void {
  const signs = Object.entries({ ...evidence.currencies, ...more, ...evidence.currencies });
  evidence.currencies = Object.fromEntries(signs.slice(0, 2));
}

function fitsOf(text: string, notations: readonly Notation[], spelling: Spelling, declared?: boolean): Fits {
  const fits: Fits = {};
  for (const notation of notations) {
    const traits = familyOf(notation)?.traitsOf(text, notation, spelling, declared);
    if (traits) fits[notation] = traits;
  }
  return fits;
}

/** Whether a column's values are evidence. Those of a declared type can only show how it is spelled. */
export function hasNotations({ kind, declared, watched = false }: Rule): boolean {
  return declared
    ? FAMILIES.some(({ kinds, notations }) => kinds.includes(kind) && notations.length > 1)
    : kind !== 'text' || watched;
}

export function isText({ fits }: Evidence): boolean {
  for (const _ in fits) return false;
  return fits !== undefined;
}

function observeText(evidence: Evidence, cell: string, spelling: FileSpelling, rule?: Rule): void {
  if (isBlank(cell, spelling)) return;
  const text = cell.trim();
  const note: Witness['note'] = (sort) => {
    evidence.examples ??= {};
    evidence.examples[sort] ??= { value: text, path: spelling.path };
  };
  if (NULL_MARKER.test(text)) {
    if (!rule?.declared) note('marker');
    return;
  }
  const declared = rule?.declared && FAMILIES.find(({ kinds }) => kinds.includes(rule.kind));
  const open = evidence.fits ? notationsOf(evidence) : NOTATIONS;
  const fits = fitsOf(text, declared ? declared.notations : open, spelling, rule?.declared);
  // What no notation reads is a bad row, and says nothing about the others.
  if (rule?.declared && isText({ fits })) return;
  narrow(evidence, fits);
  for (const { notations, examine } of FAMILIES) {
    if (notations.some((notation) => fits[notation])) examine?.(text, fits, { evidence, spelling, rule, note });
  }
}

/** The notations that read every value, most likely first. */
export function notationsOf({ fits = {} }: Evidence): Notation[] {
  return NOTATIONS.filter((notation) => fits[notation]);
}

function narrow(evidence: Evidence, fits: Fits): void {
  evidence.fits ??= structuredClone(fits);
  for (const notation of Object.keys(evidence.fits) as Notation[]) {
    const known = evidence.fits[notation] ?? {};
    const seen = fits[notation];
    if (!seen) delete evidence.fits[notation];
    for (const key in seen) {
      const trait = key as keyof Traits;
      const value = seen[trait] ?? 0;
      known[trait] = (trait === 'shortest' ? Math.min : Math.max)(known[trait] ?? value, value);
    }
  }
}

function memberOf(evidence: Evidence, key: string): Evidence {
  evidence.members ??= [];
  const known =
    evidence.members.find(([other]) => other === key) ??
    evidence.members.find(([other]) => other.toLowerCase() === key.toLowerCase());
  if (known) return known[1];
  if (key === '' || evidence.members.length === MAX_MEMBERS) delete evidence.fits?.struct;
  const member: Evidence = {};
  if (evidence.fits?.struct) evidence.members.push([key, member]);
  return member;
}

/** Adds `more` to `evidence`, in place. */
export function mergeEvidence(evidence: Evidence, more: Evidence): void {
  mergeTally(evidence, more.tally);
  if (isText(evidence)) return;
  const wasTyped = evidence.fits !== undefined;
  if (more.fits) narrow(evidence, more.fits);
  if (isText(evidence)) {
    evidence.spoiler = more.spoiler ?? (wasTyped ? more.first : undefined);
    return;
  }
  if (more.examples) evidence.examples = { ...evidence.examples, ...more.examples, ...evidence.examples };
  if (more.currencies) addCurrencies(evidence, more.currencies);
  if (more.oddDate) evidence.oddDate ??= more.oddDate;
  if (more.spellings) addSpellings(evidence, more.spellings);
  for (const [key, member] of more.members ?? []) mergeEvidence(memberOf(evidence, key), member);
  if (more.items) {
    evidence.items ??= {};
    mergeEvidence(evidence.items, more.items);
  }
}
