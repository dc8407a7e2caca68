import type { TableSpec } from '../../model/job.ts';
import type { Notation } from '../../model/rule.ts';
import {
  DAY_FIRST_DATES,
  formatPattern,
  ISO_DATES,
  MONTH_FIRST_DATES,
  type Moment,
  parseMoment,
  UNAMBIGUOUS_DATES,
} from './dates.ts';
import { type Numeral, parseNumeral } from './numbers.ts';

/** What is known of how a file spells its values. */
export interface Spelling
  extends Pick<TableSpec, 'nulls' | 'delimiter' | 'decimalSeparator' | 'dateFormat' | 'timestampFormat'> {
  /** Values have JSON's types, so a string is never a number. */
  readonly json?: boolean;
  /** A specification fixes the keys of nested values and their case, and any other key is of no interest. */
  readonly fixedKeys?: boolean;
  /** Numbers are quoted too, so `""` among them is a missing number and not a piece of text. */
  readonly quotesAll?: boolean;
}

export function readNumeral(text: string, notation: Notation | undefined, spelling: Spelling): Numeral | undefined {
  if (notation === 'anyNumber') return readNumeral(text, 'point', spelling) ?? readNumeral(text, 'comma', spelling);
  const point = notation === undefined ? (spelling.decimalSeparator ?? '.') : notation === 'comma' ? ',' : '.';
  return (spelling.decimalSeparator ?? point) === point ? parseNumeral(text, point) : undefined;
}

const formats = new Map<string, RegExp | undefined>();

export function readMoment(text: string, notation: Notation | undefined, spelling: Spelling): Moment | undefined {
  const { dateFormat, timestampFormat, json } = spelling;
  if (dateFormat === undefined && timestampFormat === undefined) return readUnaided(text, notation, json);
  const given = [timestampFormat, dateFormat].flatMap((format = '') => {
    if (!formats.has(format)) formats.set(format, formatPattern(format));
    return formats.get(format) ?? [];
  });
  const moment = parseMoment(text, given);
  if (moment) return { ...moment, shortYear: false };
  const unambiguous = readUnaided(text, undefined, json);
  if (unambiguous) return unambiguous;
  const other = readUnaided(text, 'anyDate', json);
  return other && { ...other, misformatted: true };
}

function readUnaided(text: string, notation: Notation | undefined, json = false): Moment | undefined {
  if (json) return parseMoment(text, ISO_DATES);
  if (notation === 'anyDate') return parseMoment(text, DAY_FIRST_DATES) ?? parseMoment(text, MONTH_FIRST_DATES);
  if (notation === undefined) return parseMoment(text, UNAMBIGUOUS_DATES);
  return parseMoment(text, notation === 'monthFirst' ? MONTH_FIRST_DATES : DAY_FIRST_DATES);
}

/** Whether the text, in a column that is not text, is just a missing value. */
export function isBlank(text: string, { nulls = [''], quotesAll = false, json }: Spelling): boolean {
  if (json) return false;
  return text === '' ? quotesAll || !nulls.includes('') : text.trim() === '' || nulls.includes(text.trim());
}

/** What people write for "no value". */
export const NULL_MARKER =
  /^(#?n\/?a|<na>|na[nt]|null|\(null\)|none|nil|\\N|--?|[?.]|#[a-z/0]+[!?]|0000-00-00( 00:00:00)?)$/i;
