import type { Evidence, Traits } from '../../../model/evidence.ts';
import { NUMBER_NOTATIONS } from '../../../model/rule.ts';
import { splitCurrency } from '../money.ts';
import { readNumeral } from '../notation.ts';
import {
  fitsInteger,
  integerRange,
  isQuantity,
  NOT_FINITE,
  printNumeral,
  simplify,
  survivesDouble,
} from '../numbers.ts';
import { parseType } from '../type-names.ts';
import type { CellSql, Family, SpelledRule, ValueType } from './value-type.ts';

export const DOUBLE_DIGITS = 15;
export const MAX_SPELLINGS = 1000;
/** A longer fraction is a measurement, not money. */
const MAX_MONEY_SCALE = 12;

export const integer = numberType(
  convertExact,
  ({ cell, value }) => [`${value}::VARCHAR = ${cell}`],
  ({ rule }, point) => {
    const [least, greatest] = integerRange(rule.type) ?? [];
    return `${least ? '-?' : ''}${wholePattern(String(greatest).length - 1)}(?:${point}0)?`;
  },
);

export const decimal = numberType(
  convertExact,
  decimalShortcuts,
  (spelled, point) => `-?${wholePattern(spelled.rule.digits)}${fractionPattern(spelled, point)}`,
);

export const double = numberType(
  convertDouble,
  ({ cell, value }) => [`${value}::VARCHAR = ${cell} AND isfinite(${value})`],
  (_, point) => `-?(?:${wholePattern(DOUBLE_DIGITS)}(?:${point}\\d+)?|\\d(?:${point}\\d+)?e(?:-\\d\\d?|[+][0-2]?\\d))`,
);

export const numbers: Family = {
  kinds: ['integer', 'decimal', 'double'],
  notations: NUMBER_NOTATIONS,

  traitsOf(text, notation, spelling, declared) {
    const number = readNumeral(declared ? splitCurrency(text).amount : text, notation, spelling);
    if (!number) return NOT_FINITE.test(text) ? { floating: 1 } : undefined;
    if (declared) return {};
    if (!spelling.json && !isQuantity(text, number)) return undefined;
    if (number.exponent !== undefined)
      return Number.isFinite(Number(printNumeral(number))) ? { floating: 1 } : undefined;
    const scale = number.fraction.length;
    const hasFraction = /[1-9]/.test(number.fraction);
    return {
      digits: number.whole === '0' ? 0 : number.whole.length,
      scale,
      ...(hasFraction && { shortest: scale, padded: number.fraction.endsWith('0') ? scale : 0 }),
      beyondBigint: fitsInteger(number, 'BIGINT') ? 0 : 1,
      beyondDouble: survivesDouble(number) ? 0 : 1,
    };
  },

  examine(text, fits, { evidence, spelling, rule, note }) {
    if (fits.point && fits.comma) {
      if (/[.,]/.test(text)) note('grouped');
      const { delimiter } = spelling;
      if (text.includes(',') ? delimiter !== ',' : text.includes('.') && delimiter === ';') note('twoWays');
    } else if (fits.comma) note('comma');
    else if (!fits.point) note('anyNumber');
    const number = rule?.careful && rule.padded ? readNumeral(text, rule.notation, spelling) : undefined;
    const scale = number ? simplify(number).fraction.length : 0;
    if (number && scale > 0 && scale < (rule?.padded ?? 0)) addSpellings(evidence, [printNumeral(number)]);
  },

  ruleFor(traits) {
    const rule = parseType(leastType(traits));
    const { padded = 0, shortest = Infinity } = traits;
    // With both 1.10 and 2.5 among the values, 1.1 may be too.
    const isPaddedUnevenly = shortest < padded;
    return rule.kind === 'decimal' ? { ...rule, padded, ...(isPaddedUnevenly && { careful: true }) } : rule;
  },
};

export function addSpellings(evidence: Evidence, spellings: readonly string[]): void {
  evidence.spellings ??= [];
  for (const spelling of spellings) {
    if (evidence.spellings.length > MAX_SPELLINGS) return;
    if (!evidence.spellings.includes(spelling)) evidence.spellings.push(spelling);
  }
}

/** SQL for the number that a column's text stands for, if each of its values has been read as one. */
export function numberFromTextSql(text: string, type: string, point: '.' | ','): string {
  const written = `CAST(${text} AS VARCHAR)`;
  const sign = `CASE WHEN regexp_matches(${written}, '^\\s*[−(]|-\\s*$') THEN '-' ELSE '' END`;
  const digits = `replace(regexp_replace(${written}, '[^0-9eE+${point}-]|-\\s*$', '', 'g'), ',', '.')`;
  const number = `TRY_CAST(${sign} || ${digits} AS ${type})`;
  return point === ',' ? number : `coalesce(TRY_CAST(${written} AS ${type}), ${number})`;
}

export function hasDecimalComma({ rule, spelling }: SpelledRule): boolean {
  return (
    numbers.kinds.includes(rule.kind) &&
    !spelling.json &&
    (spelling.decimalSeparator === ',' || rule.notation === 'comma')
  );
}

/** A type from its rules for a decimal point, which are made to hold for a decimal comma too. */
function numberType(
  convert: ValueType['convert'],
  shortcutsSql: ValueType['shortcutsSql'],
  pattern: (spelled: SpelledRule, point: string) => string,
): ValueType {
  const withPoint = (cell: string): string => `replace(${cell}, ',', '.')`;
  return {
    convert: (text, spelled) => convert(spelled.rule.declared ? splitCurrency(text).amount : text, spelled),
    finer: convert === convertExact ? 'DOUBLE' : undefined,
    pattern: (spelled) => pattern(spelled, hasDecimalComma(spelled) ? ',' : '[.]'),
    castSql: (cell, spelled) =>
      hasDecimalComma(spelled) ? `TRY_CAST(${withPoint(cell)} AS ${spelled.rule.type})` : undefined,
    shortcutsSql: (sql) =>
      hasDecimalComma(sql)
        ? shortcutsSql({ ...sql, cell: withPoint(sql.cell) }).map((way) => `${way} AND NOT contains(${sql.cell}, '.')`)
        : shortcutsSql(sql),
  };
}

function leastType({ digits = 0, scale = 0, shortest, floating, beyondBigint, beyondDouble }: Traits): string {
  if (floating || (scale > MAX_MONEY_SCALE && !beyondDouble)) return 'DOUBLE';
  // `1001.0` is an id that has been through a float, while `10.00` is money.
  const isWhole = shortest === undefined && scale <= 1;
  if (isWhole && !beyondBigint) return 'BIGINT';
  if (isWhole) return digits <= 38 ? 'HUGEINT' : 'VARCHAR';
  return digits + scale > 38 ? 'DOUBLE' : `DECIMAL(${digits + scale <= 18 ? 18 : 38},${scale})`;
}

function convertExact(text: string, { rule, spelling }: SpelledRule): string | undefined {
  const written = readNumeral(text, rule.notation, spelling);
  if (!written) return undefined;
  const number = simplify(written);
  const fits = rule.kind === 'integer' ? fitsInteger(number, rule.type) : number.whole.length <= (rule.digits ?? 0);
  return fits && number.fraction.length <= (rule.scale ?? 0) ? printNumeral(number) : undefined;
}

function convertDouble(text: string, { rule, spelling }: SpelledRule): string | undefined {
  const written = readNumeral(text, rule.notation, spelling);
  if (!written) return NOT_FINITE.test(text) ? text : undefined;
  const value = Number(printNumeral(written));
  return Number.isFinite(rule.type === 'FLOAT' ? Math.fround(value) : value) ? printNumeral(written) : undefined;
}

function decimalShortcuts({ rule, spelling, cell, value }: CellSql): string[] {
  const isSame = `${value}::VARCHAR = ${cell}`;
  const isShorter = `prefix(${value}::VARCHAR, ${cell})`;
  if (rule.declared) return [isSame, isShorter];
  if (spelling.json && !rule.padded) return [isShorter];
  if (rule.padded === rule.scale) return [isSame];
  return rule.padded ? [] : [`${isShorter} AND NOT suffix(${cell}, '0') AND NOT suffix(${cell}, '.')`];
}

function wholePattern(digits = 0): string {
  return digits > 0 ? `(?:0|[1-9]\\d{0,${digits - 1}})` : '0';
}

/** Of an inferred DECIMAL, only fractions padded as those before were, so that `1.1` after `1.10` is noticed. */
function fractionPattern({ rule: { scale = 0, padded = 0, declared } }: SpelledRule, point: string): string {
  if (scale === 0) return '';
  if (declared) return `(?:${point}\\d{1,${scale}})?`;
  const fractions = [`0{1,${scale}}`];
  if (padded > 0) fractions.push(`\\d{${padded}}`);
  if (padded < scale) fractions.push(`\\d{${padded},${scale - 1}}[1-9]`);
  return `(?:${point}(?:${fractions.join('|')}))?`;
}
