import { inspect } from 'node:util';
import { FanjoinError } from '../../errors.ts';
import type { Signature } from '../../model/step.ts';
import { suggest } from '../../suggest.ts';
import { checkedType } from './declare.ts';

const KEYS = ['takes', 'returns', 'run', 'volatile'];

/** Checks a job's `functions`, and gives what SQL needs to know of them. */
export function signaturesOf(functions: unknown): Signature[] {
  if (typeof functions !== 'object' || !functions || Array.isArray(functions))
    refuse(`functions must be a mapping from names to { takes, returns, run }, not ${inspect(functions)}.`);
  const seen = new Set<string>();
  return Object.entries(functions).map(([name, given]) => {
    const key = `functions.${name}`;
    if (!/^[a-z_]\w*$/i.test(name)) refuse(`${key}: a function's name is letters, digits and underscores.`);
    if (seen.has(name.toLowerCase())) refuse(`functions has "${name}" twice. SQL ignores letter case in names.`);
    seen.add(name.toLowerCase());
    const { takes, returns, run, volatile } = given ?? {};
    if (!Array.isArray(takes) || typeof run !== 'function')
      refuse(`${key} must be like { takes: ['VARCHAR'], returns: 'VARCHAR', run: (text) => text.trim() }.`);
    const unknown = Object.keys(given).find((own) => !KEYS.includes(own));
    if (unknown !== undefined) refuse(`${key} has no option "${unknown}". ${suggest(unknown, KEYS)}`);
    return {
      name,
      takes: takes.map((type) => checkedType(type, `${key}.takes`)),
      returns: checkedType(returns, `${key}.returns`),
      volatile: Boolean(volatile),
    };
  });
}

function refuse(message: string): never {
  throw new FanjoinError('job', message);
}
