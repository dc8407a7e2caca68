// The strftime formats by which DuckDB can read dates that are not ISO 8601. A date that no format prints again just as
// it was written is left to our own parser, so a format that is missing or wrong only costs time.

import type { Notation, Rule } from '../../model/rule.ts';
import type { Spelling } from './notation.ts';

const TIME = /^( \d\d?:\d\d)(:\d\d)?( [AP]M)?$/;
const HAS_HOUR = /%-?[HIT]/;

/** The format of a date like this one. `order` is set once other values have shown whether days or months come first. */
export function formatLike(example: string, order: Notation | undefined): string | undefined {
  const numeric = { dayFirst: '%d$1%m$1', monthFirst: '%m$1%d$1' }[order as string];
  const year = /^\d\d?\W\w+\W\d\d\b/.test(example) ? '%y' : '%Y';
  const dates: [RegExp, string | undefined][] = [
    [/^\d{4}\/\d\d?\/\d\d?/, '%Y/%m/%d'],
    [/^\d\d?\.\d\d?\.\d{4}/, '%d.%m.%Y'],
    [/^\d\d?([ -])[a-z]{3}\1\d+/i, `%d$1%b$1${year}`],
    [/^\d\d?([/-])\d\d?\1\d+/, numeric && numeric + year],
  ];
  const [pattern, format] = dates.find(([candidate]) => candidate.test(example)) ?? [];
  if (!pattern || !format) return undefined;
  const [date = ''] = pattern.exec(example) ?? [];
  const [, time, seconds, half] = TIME.exec(example.slice(date.length)) ?? [];
  const clock = time ? ` ${half ? '%I' : '%H'}:%M${seconds ? ':%S' : ''}${half ? ' %p' : ''}` : '';
  return date.replace(pattern, format) + clock;
}

/** The format that the job gives for a column, or else the one that its values have shown. */
export function formatFor({ kind, type, format, declared }: Rule, spelling: Spelling): string | undefined {
  const { dateFormat, timestampFormat, json } = spelling;
  if ((json && !declared) || !['DATE', 'TIMESTAMP'].includes(type)) return undefined;
  // `timestampFormat` is tried first, so without an hour it could claim a date.
  const isStamp = kind === 'timestamp' || !HAS_HOUR.test(timestampFormat ?? '%H');
  const chosen = dateFormat || timestampFormat ? (isStamp && timestampFormat) || dateFormat : format;
  const changesType = /%[zn]/.test(chosen ?? '') || (kind === 'date' && HAS_HOUR.test(chosen ?? ''));
  return changesType ? undefined : chosen;
}

/** The format with its zeros, and without them as spreadsheets write it. */
export function paddings(format: string): string[] {
  return [...new Set([format, format.replace(/%([dmHI])/g, '%-$1')])];
}
