/** A number as it was written, without its thousands separators. */
export interface Numeral {
  readonly sign: string;
  readonly whole: string;
  readonly fraction: string;
  readonly exponent?: string;
}

const numeral = (point: string, group: string): RegExp =>
  new RegExp(
    `^([+-]?)(\\d*|[1-9]\\d{0,2}([${group}'’ \u00a0\u202f])\\d{3}(?:\\3\\d{3})*)(?:[${point}](\\d*))?(?:[eE]([+-]?\\d{1,3}))?$`,
  );
const NUMERALS = { '.': numeral('.', ','), ',': numeral(',', '.') };
/** As typesetters and accountants write it. Without a fraction, `(5)` and `5-` are more likely labels. */
const NEGATIVE = /^(?:−(.+)|\((\d[\d,.]*[.,]\d\d)\)|(\d[\d,.]*[.,]\d\d)-)$/;
const IP_ADDRESS = /^\d+(\.\d+){3}$/;

export const NOT_FINITE = /^[+-]?(inf|infinity|nan)$/i;

export function parseNumeral(text: string, point: '.' | ','): Numeral | undefined {
  const match = NUMERALS[point].exec(text);
  if (!match) {
    const negated = NEGATIVE.exec(text)?.slice(1).find(Boolean);
    return negated ? parseNumeral(`-${negated}`, point) : undefined;
  }
  const [, sign = '', whole = '', group, fraction = '', exponent] = match;
  if (!whole && !fraction) return undefined;
  return { sign, whole: group ? whole.replaceAll(group, '') : whole, fraction, exponent };
}

/** Whether a quantity is written so. `007`, `+4420`, `1.` and `10E4` are more likely codes. */
export function isQuantity(text: string, { sign, whole, fraction, exponent }: Numeral): boolean {
  if (whole.length > 1 && (whole[0] === '0' || exponent !== undefined || IP_ADDRESS.test(text))) return false;
  return fraction !== '' || (sign !== '+' && /\d$/.test(text) && (exponent === undefined || /^[+-]/.test(exponent)));
}

/** The same value with no exponent and no zeros at either end. */
export function simplify({ sign, whole, fraction, exponent }: Numeral): Numeral {
  if (exponent !== undefined) {
    const point = whole.length + Number(exponent);
    const digits = '0'.repeat(Math.max(0, -point)) + (whole + fraction).padEnd(point, '0');
    [whole, fraction] = [digits.slice(0, Math.max(0, point)), digits.slice(Math.max(0, point))];
  }
  let scale = fraction.length;
  while (fraction[scale - 1] === '0') scale--;
  return { sign: sign === '-' ? sign : '', whole: whole.replace(/^0+/, ''), fraction: fraction.slice(0, scale) };
}

export function printNumeral({ sign, whole, fraction, exponent }: Numeral): string {
  return `${sign}${whole || '0'}${fraction && `.${fraction}`}${exponent === undefined ? '' : `e${exponent}`}`;
}

/** Whether a DOUBLE would give these digits back. */
export function survivesDouble(number: Numeral): boolean {
  if (number.whole.length + number.fraction.length <= 15) return true;
  const back = parseNumeral(String(Number(printNumeral(number))), '.');
  return back !== undefined && printNumeral(simplify(back)) === printNumeral(simplify(number));
}

const INTEGER_BITS: Record<string, number> = { TINYINT: 8, SMALLINT: 16, INTEGER: 32, BIGINT: 64, HUGEINT: 128 };

/** The least and greatest value of an integer type. */
export function integerRange(type: string): readonly [bigint, bigint] | undefined {
  const bits = INTEGER_BITS[type.replace(/^U/, '')];
  if (bits === undefined) return undefined;
  const count = 1n << BigInt(bits);
  return type.startsWith('U') ? [0n, count - 1n] : [-count / 2n, count / 2n - 1n];
}

/** Whether the whole part is within an integer type's range. */
export function fitsInteger({ sign, whole }: Numeral, type: string): boolean {
  if (type === 'BIGINT' && whole.length <= 18) return true;
  const [least = 0n, greatest = 0n] = integerRange(type) ?? [];
  const value = BigInt(`${sign}${whole || '0'}`);
  return least <= value && value <= greatest;
}
