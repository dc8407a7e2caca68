import type { Evidence, Example, Tally } from '../../model/evidence.ts';
import { CURRENCY } from './money.ts';
import { NULL_MARKER } from './notation.ts';

// A column is text if one value is. Counting what its values look like tells ordinary text, which has no order but the
// alphabet's, from numbers that a typo or a currency sign has spoilt.

const grouped = (group: string, point: string): string => `\\d{1,3}(?:[${group}]\\d{3})+(?:[${point}]\\d+)?`;
const SPACE = '[ \u00a0\u202f]?';
const DIGITS = `(?:\\d+(?:[.,]\\d*)?|\\.\\d+|${grouped(',', '.')}|${grouped(".'’ \u00a0\u202f", ',')}|${grouped("'’ ", '.')})`;
const NUMBER = `[-+−(]?(?:${CURRENCY}${SPACE}[-−(]?)?${DIGITS}(?:[eE][-+]\\d+)?(?:${SPACE}(?:${CURRENCY}|%))?[-)]?`;
const TIME = '\\d{1,3}:\\d\\d(?::\\d\\d(?:[.,]\\d+)?)?(?: ?[AaPp][Mm])?(?: ?(?:[A-Z]{1,4}|[-+]\\d\\d(?::?\\d\\d)?))?';
const MONTH =
  '(?:[Jj]an|[Ff]eb|[Mm]ar|[Aa]pr|[Mm]ay|[Jj]u[nl]|[Aa]ug|[Ss]ep|[Oo]ct|[Nn]ov|[Dd]ec|JAN|FEB|MAR|APR|MAY|JU[NL]|AUG|SEP|OCT|NOV|DEC)[a-z]*';
const DAYS = [
  '\\d{4}[-/.]\\d\\d?[-/.]\\d\\d?',
  '\\d\\d?[-/.]\\d\\d?[-/.]\\d{4}',
  '\\d\\d?/\\d\\d?/\\d\\d',
  `\\d\\d?[-/ ]${MONTH}[-/ ]\\d{2,4}`,
  `${MONTH} \\d\\d?,? \\d{4}`,
];
const DATE = `(?:[A-Z][a-z]{2,8},? )?(?:${DAYS.join('|')})(?:(?:[T: ]|, )${TIME})?`;

/** A pattern for text that has an order of its own, which DuckDB reads as JavaScript does. */
export const QUANTITY = `${NUMBER}|${TIME}|${DATE}`;

const SORTS = Object.entries({ number: NUMBER, time: TIME, date: DATE }).map(
  ([sort, pattern]) => [sort as Sort, new RegExp(`^(?:${pattern})$`, 'u')] as const,
);
/** Nobody writes a quantity so. */
const CODE = /^(?:0\d[\d.]*|\+\d{7,}|\d+(?:\.\d+){3})$/;
const LONGEST = 100;
/** Enough to tell, so the rest are not looked at. */
const MAX_VALUES = 1000;
/** A task sees only the values that are not plain, so the words that it finds must not outvote a sample's numbers. */
const MAX_LATE_WORDS = 50;
/** So few different words may be placeholders, with the real values still to come. */
const FEW_WORDS = 3;
/** With one code to this many numbers, they are all codes. */
const NUMBERS_PER_CODE = 10;

export type Sort = 'number' | 'time' | 'date';

export function sortOf(text: string): Sort | undefined {
  if (text.length > LONGEST || !/\p{Nd}/u.test(text)) return undefined;
  // Full-width digits are digits too.
  const plain = text.normalize('NFKC');
  return SORTS.find(([, pattern]) => pattern.test(plain))?.[0];
}

/** Counts a value that has not been counted before, and that this many rows have. */
export function count(evidence: Evidence, cell: string, path: string, rows = 1): void {
  const text = cell.trim();
  if (rows === 0 || text === '' || NULL_MARKER.test(text)) return;
  evidence.tally ??= { quantities: 0, words: 0, codes: 0, quantityRows: 0, wordRows: 0 };
  const { tally } = evidence;
  if (tally.quantities + tally.words + tally.codes >= MAX_VALUES) return;
  const example: Example = { value: text.slice(0, LONGEST), path };
  const isCode = CODE.test(text);
  if (!isCode && !sortOf(text)) {
    tally.word ??= example;
    // Such as *** stands for no value, however often.
    if (!/[\p{L}\d]/u.test(text)) return;
    tally.words++;
    tally.wordRows += rows;
    return;
  }
  tally.hasWidths ||= text.length !== (tally.quantity ?? tally.code ?? example).value.length;
  if (isCode) {
    tally.code ??= example;
    tally.codes++;
  } else {
    tally.quantity ??= example;
    tally.quantities++;
    tally.quantityRows += rows;
    tally.scale = Math.max(tally.scale ?? 0, /\.(\d+)\D*$/.exec(text)?.[1]?.length ?? 0);
  }
}

/** Takes the greater of each count, since a task's findings may be added more than once. */
export function mergeTally(evidence: Evidence, more: Tally | undefined): void {
  const own = evidence.tally;
  if (!more) return;
  if (!own) {
    evidence.tally = { ...more };
    return;
  }
  // More of the same would change nothing but the table's state.
  const isNews = own.quantities > 0 ? more.word || more.code : more.quantities > 0;
  if (!isNews) return;
  const limit = own.quantities > 0 ? MAX_LATE_WORDS : Infinity;
  const [a, b] = [own, more].map(({ quantity, code }) => (quantity ?? code)?.value.length);
  evidence.tally = {
    ...more,
    ...own,
    quantities: Math.max(own.quantities, more.quantities),
    quantityRows: Math.max(own.quantityRows, more.quantityRows),
    codes: Math.max(own.codes, more.codes),
    words: Math.max(own.words, Math.min(more.words, limit)),
    wordRows: Math.max(own.wordRows, Math.min(more.wordRows, limit)),
    hasWidths: own.hasWidths || more.hasWidths || (a ?? b) !== (b ?? a),
  };
}

/** Whether the values are mostly numbers, times or dates, by rows or by different values, and are not codes. */
export function isMostlyQuantities({ quantities, words, codes, quantityRows, wordRows, hasWidths }: Tally): boolean {
  const areCodes = codes > 0 && (!hasWidths || codes * NUMBERS_PER_CODE >= quantities);
  return quantities > 0 && !areCodes && (quantities > words || quantityRows >= wordRows);
}

/** Whether too little has been seen to say that the column is ordinary text. */
export function isInconclusive(tally: Tally | undefined): boolean {
  return tally !== undefined && tally.quantities + tally.codes === 0 && tally.words <= FEW_WORDS;
}
