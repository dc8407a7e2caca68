import { parseNumeral, survivesDouble } from '../values/numbers.ts';
import { NUMBER, type Value } from '../values/value.ts';

/** Strings are matched so as to be passed over. Trailing commas and NaN are let through, as DuckDB lets them. */
const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?(?:(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|Infinity|NaN))|,(?=\s*[}\]])/g;

/** Parses JSON with each number kept as its digits. */
export function parseExactly(text: string): Value {
  return JSON.parse(text.replace(TOKENS, markNumber));
}

/** A fraction is spelled as DuckDB spells it, so that both ways of reading agree, unless that would lose digits. */
function markNumber(token: string, number: string | undefined): string {
  if (number === undefined) return token === ',' ? '' : token;
  if (!/[.eE]/.test(number) || losesDigits(number)) return `"${NUMBER}${number}"`;
  const shortest = String(Number(number)).replace('+', '');
  return `"${NUMBER}${/^-?\d+$/.test(shortest) ? `${shortest}.0` : shortest}"`;
}

function losesDigits(text: string): boolean {
  const number = text.length > 15 ? parseNumeral(text, '.') : undefined;
  return number !== undefined && number.fraction !== '' && !survivesDouble(number);
}

/** DuckDB reads a fraction through a DOUBLE. One too long for that spans 16 bytes, so most bytes can be passed over. */
export function hasLongFraction(block: Buffer): boolean {
  const isNumeric = (byte = 0): boolean => (byte >= 48 && byte <= 57) || byte === 46;
  for (let at = 15; at < block.length; ) {
    if (!isNumeric(block[at])) at += 16;
    else if (!isNumeric(block[at - 8])) at += 8;
    else {
      let start = at;
      while (isNumeric(block[start - 1])) start--;
      while (isNumeric(block[at])) at++;
      if (at - start >= 16 && losesDigits(block.toString('latin1', start, at))) return true;
      at += 16;
    }
  }
  return false;
}
