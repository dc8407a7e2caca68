import { literal } from '../../../duckdb/sql-text.ts';
import { DATE_NOTATIONS } from '../../../model/rule.ts';
import { formatFor, paddings } from '../date-formats.ts';
import { printMoment } from '../dates.ts';
import { readMoment } from '../notation.ts';
import { parseType, TIMESTAMP_SCALES, ZONED } from '../type-names.ts';
import type { Family, SpelledRule, ValueType } from './value-type.ts';

const LEAP_YEAR = '[1-9]\\d(?:0[48]|[2468][048]|[13579][26])|2000';
const DAY_OF_YEAR = '(?:0[1-9]|1[0-2])-(?:0[1-9]|1\\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31';
const DATE = `(?:[1-9]\\d{3}-(?:${DAY_OF_YEAR})|(?:${LEAP_YEAR})-02-29)`;

export const timestamp: ValueType = {
  convert(text, { rule, spelling }) {
    const moment = readMoment(text, rule.notation, rule.declared ? { ...spelling, json: false } : spelling);
    if (!moment) return /^-?infinity$/.test(text) ? text : undefined;
    // Among inferred values it is reported later, unless the column turns out to be text.
    if (moment.misformatted && rule.declared) return undefined;
    if (moment.offset && rule.type !== ZONED && /[1-9]/.test(moment.offset)) return undefined;
    if (moment.fraction.length > (TIMESTAMP_SCALES[rule.type] ?? 0)) return undefined;
    if (rule.kind === 'date') return /[1-9]/.test(moment.time ?? '') ? undefined : moment.date;
    return printMoment(moment);
  },

  pattern({ rule, spelling }) {
    if (swapsIsoDates({ rule, spelling })) return undefined;
    if (rule.kind === 'date') return DATE;
    const scale = TIMESTAMP_SCALES[rule.type];
    const offset = rule.type === ZONED ? '(?:Z|[+-][01]\\d(?::[0-5]\\d)?)?' : rule.declared ? 'Z?' : '';
    return `${DATE}(?:[T ](?:[01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d${scale ? `(?:[.]\\d{1,${scale}})?` : ''}${offset})?`;
  },

  shortcutsSql({ rule, spelling, cell, value }) {
    if (rule.type === ZONED || swapsIsoDates({ rule, spelling })) return [];
    const format = formatFor(rule, spelling);
    const spaced = `replace(${cell}, 'T', ' ')`;
    return [
      ...(format ? paddings(format).map((padded) => `strftime(${value}, ${literal(padded)}) = ${cell}`) : []),
      `${value}::VARCHAR = ${cell}`,
      ...(rule.kind === 'timestamp'
        ? [`${value}::VARCHAR = ${rule.declared ? `replace(${spaced}, 'Z', '')` : spaced}`]
        : []),
    ].map((same) => `${same} AND year(${value}) BETWEEN 1000 AND 9999`);
  },

  castSql(cell, { rule, spelling }) {
    const format = formatFor(rule, spelling);
    const iso = `WHEN ${cell} LIKE '____-__-__%' THEN TRY_CAST(${cell} AS ${rule.type})`;
    return format && `CASE ${iso} ELSE try_strptime(${cell}, ${literal(format)})::${rule.type} END`;
  },
};

export const date: ValueType = { ...timestamp, finer: 'TIMESTAMP' };

export const dates: Family = {
  kinds: ['date', 'timestamp'],
  notations: DATE_NOTATIONS,

  traitsOf(text, notation, spelling, declared) {
    const moment = readMoment(text, notation, spelling);
    if (declared && moment?.misformatted) return undefined;
    return moment && { time: moment.time ? 1 : 0, offset: moment.offset ? 1 : 0, scale: moment.fraction.length };
  },

  examine(text, _, { evidence, spelling, note }) {
    if (!/^\d{4}-/.test(text)) evidence.oddDate ??= text;
    const [dayFirst, monthFirst] = DATE_NOTATIONS.map((notation) => readMoment(text, notation, spelling));
    if (dayFirst && monthFirst && printMoment(dayFirst) !== printMoment(monthFirst)) note('twoWays');
    if (!dayFirst || !monthFirst) note(dayFirst ? 'dayFirst' : 'monthFirst');
    if ((dayFirst ?? monthFirst)?.shortYear) note('shortYear');
    if (dayFirst?.misformatted) note('misformatted');
  },

  ruleFor({ time, offset, scale = 0 }) {
    if (scale > 6) return parseType(offset ? 'VARCHAR' : 'TIMESTAMP_NS');
    return parseType(offset ? ZONED : time ? 'TIMESTAMP' : 'DATE');
  },
};

/** The job's format reads `2024-01-02` as the first of February. */
function swapsIsoDates({ spelling }: SpelledRule): boolean {
  return [spelling.dateFormat, spelling.timestampFormat].some((format = '') => /^%Y-%-?d/.test(format));
}
