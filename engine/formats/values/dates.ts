/** A date, perhaps with a time and an offset, each part as ISO 8601 writes it. */
export interface Moment {
  readonly date: string;
  readonly time?: string;
  /** Digits of a second, without trailing zeros. */
  readonly fraction: string;
  readonly offset?: string;
  readonly shortYear: boolean;
  /** The job gives a format, and this date is not in it. */
  readonly misformatted?: boolean;
}

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const MONTH_NAME = `(?<monthName>${MONTHS.map((name) => `${name}|${name.slice(0, 3)}`).join('|')}|sept)`;
const OFFSET = '(?<offset>Z|UTC|GMT|[+-]\\d\\d(?::?[0-5]\\d)?)';
const SPECIFIERS: Record<string, string> = {
  Y: '(?<year>\\d{4})',
  y: '(?<year>\\d\\d)',
  m: '(?<month>\\d\\d?)',
  d: '(?<day>\\d\\d?)',
  b: MONTH_NAME,
  B: MONTH_NAME,
  a: '[a-z]{3}',
  A: '[a-z]+day',
  H: '(?<hour>\\d\\d?)',
  I: '(?<hour>\\d\\d?)',
  M: '(?<minute>\\d\\d?)',
  S: '(?<second>\\d\\d?)',
  f: '(?<fraction>\\d{1,6})',
  g: '(?<fraction>\\d{1,3})',
  n: '(?<fraction>\\d{1,9})',
  p: '(?<half>[ap])m',
  z: OFFSET,
  '%': '%',
};

/** A strftime format as a pattern, or undefined if it does not name one whole date in specifiers that we know. */
export function formatPattern(format: string): RegExp | undefined {
  const expanded = format.replaceAll('%F', '%Y-%m-%d').replaceAll('%T', '%H:%M:%S');
  const source = expanded.replace(/%-?(.)|[^\w\s]/g, (text, letter) =>
    letter ? (SPECIFIERS[letter] ?? '(') : `[\\${text}]`,
  );
  if (!['<year>', '<month', '<day>'].every((group) => source.includes(group))) return undefined;
  try {
    return new RegExp(`^${source}${source.includes('<hour>') ? '' : TIME}$`, 'i');
  } catch {
    return undefined;
  }
}

const TIME = `(?:(?:T|,? +)(?<hour>\\d\\d?):(?<minute>\\d\\d)(?::(?<second>\\d\\d)(?:[.,](?<fraction>\\d{1,9}))?)?(?: ?(?<half>[ap])m)?(?: ?${OFFSET})?)?`;
const { d: DAY, m: MONTH, Y: YEAR } = SPECIFIERS;
const ANY_YEAR = '(?<year>\\d{4}|\\d\\d)';
const spelling = (date: string): RegExp => new RegExp(`^${date}${TIME}$`, 'i');

export const ISO_DATES = [spelling(`${YEAR}-(?<month>\\d\\d)-(?<day>\\d\\d)`)];
export const UNAMBIGUOUS_DATES = [
  `${YEAR}([-/])${MONTH}\\2${DAY}`,
  `${YEAR}[.](?<month>\\d\\d)[.](?<day>\\d\\d)`,
  `${DAY}[.]${MONTH}[.]${YEAR}`,
  `${DAY}[.]?[ -]${MONTH_NAME}[.]?[ -]${ANY_YEAR}`,
  `${MONTH_NAME}[.]? ${DAY},? ${YEAR}`,
].map(spelling);
const numeric = (first = '', second = ''): RegExp[] =>
  [`${first}/${second}/${ANY_YEAR}`, `${first}-${second}-${YEAR}`].map(spelling);
export const DAY_FIRST_DATES = [...UNAMBIGUOUS_DATES, ...numeric(DAY, MONTH)];
export const MONTH_FIRST_DATES = [...UNAMBIGUOUS_DATES, ...numeric(MONTH, DAY)];

/** Reads the text by the first pattern that makes a real date of it. */
export function parseMoment(text: string, patterns: readonly RegExp[]): Moment | undefined {
  for (const pattern of patterns) {
    const parts = pattern.exec(text)?.groups;
    const moment = parts && toMoment(parts);
    if (moment) return moment;
  }
  return undefined;
}

function toMoment(parts: Record<string, string | undefined>): Moment | undefined {
  const { monthName, half, minute = '0', second = '0', fraction = '' } = parts;
  const shortYear = parts.year?.length === 2;
  // As strptime has it.
  const century = Number(parts.year) < 69 ? 2000 : 1900;
  const year = Number(parts.year) + (shortYear ? century : 0);
  const month = monthName
    ? MONTHS.findIndex((name) => name.startsWith(monthName.toLowerCase())) + 1
    : Number(parts.month);
  const day = Number(parts.day);
  const clockHour = Number(parts.hour ?? 0);
  const hour = half ? (clockHour % 12) + (/p/i.test(half) ? 12 : 0) : clockHour;
  const daysInMonth = new Date(Date.UTC(2000 + (year % 400), month, 0)).getUTCDate();
  if (year < 1 || month < 1 || month > 12 || day < 1 || day > daysInMonth) return undefined;
  if (clockHour > (half ? 12 : 23) || Number(minute) > 59 || Number(second) > 59) return undefined;
  const two = (part: number | string): string => String(part).padStart(2, '0');
  return {
    date: `${String(year).padStart(4, '0')}-${two(month)}-${two(day)}`,
    time: parts.hour && `${two(hour)}:${two(minute)}:${two(second)}`,
    fraction: fraction.replace(/0+$/, ''),
    offset: parts.offset?.replace(/^[a-z]+$/i, '+00'),
    shortYear,
  };
}

export function printMoment({ date, time, fraction, offset = '' }: Moment): string {
  return time ? `${date} ${time}${fraction && `.${fraction}`}${offset}` : date;
}
