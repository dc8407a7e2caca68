const CODES = 'USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|KRW';

/** A pattern for `$`, `R$`, `EUR` and the like, which DuckDB reads as JavaScript does. */
export const CURRENCY = `(?:[A-Z]{0,2}\\p{Sc}|${CODES}|kr|zł|Kč)`;

const BEFORE = new RegExp(`^([-+−(]?)\\s?(${CURRENCY})\\s?(.+)$`, 'u');
const AFTER = new RegExp(`^(.*\\d)\\s?(${CURRENCY})(\\)?)$`, 'u');

/** Parts an amount from its currency sign, if it has one: `-$5`, `($5.00)` and `-5 €` are all minus five. */
export function splitCurrency(text: string): { amount: string; currency?: string } {
  const [, before = '', currency, after = ''] = BEFORE.exec(text) ?? AFTER.exec(text) ?? [];
  return currency ? { amount: (before + after).replace(/^\((.*)\)$/, '-$1'), currency } : { amount: text };
}
