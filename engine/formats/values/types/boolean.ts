import type { Family, ValueType } from './value-type.ts';

const PLAIN = ['true', 'false', 'True', 'False', 'TRUE', 'FALSE'];
const WORDS = { true: /^(true|t|yes|y|1)$/i, false: /^(false|f|no|n|0)$/i };

export const boolean: ValueType = {
  convert: (text) => (WORDS.true.test(text) ? 'true' : WORDS.false.test(text) ? 'false' : undefined),
  pattern: () => PLAIN.join('|'),
  shortcutsSql: ({ cell }) => [`${cell} IN ('${PLAIN.join("', '")}')`],
};

export const booleans: Family = {
  kinds: ['boolean'],
  notations: ['boolean'],
  traitsOf: (text) => (/^(true|false)$/i.test(text) ? {} : undefined),
  ruleFor: () => ({ type: 'BOOLEAN', kind: 'boolean' }),
};
