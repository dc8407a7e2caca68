import type { Family, ValueType } from './value-type.ts';

const CLOCK = /^(\d\d?):([0-5]\d)(?::([0-5]\d)(?:(\.\d{1,6})0*)?)?(?: ?([ap])\.?m\.?)?$/i;
const END_OF_DAY = /^24:00(:00)?$/;

export const time: ValueType = {
  convert: (text, { rule }) => (rule.declared && END_OF_DAY.test(text) ? text : readTime(text)),
  pattern: () => '(?:[01]?\\d|2[0-3]):[0-5]\\d(?::[0-5]\\d(?:[.]\\d{1,6})?)?',
  shortcutsSql: ({ cell, value }) => [`${value}::VARCHAR = ${cell} AND ${cell} < '24'`],
};

export const times: Family = {
  kinds: ['time'],
  notations: ['time'],
  traitsOf: (text) => (readTime(text) ? {} : undefined),
  ruleFor: () => ({ type: 'TIME', kind: 'time' }),
};

/** `6:05`, `18:05:00.25` or `6:05 PM`, as ISO 8601 writes it. */
function readTime(text: string): string | undefined {
  const [, clockHour, minute, second = '00', fraction = '', half] = CLOCK.exec(text) ?? [];
  if (clockHour === undefined || Number(clockHour) > (half ? 12 : 23)) return undefined;
  const hour = half ? (Number(clockHour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(clockHour);
  return `${String(hour).padStart(2, '0')}:${minute}:${second}${fraction}`;
}
