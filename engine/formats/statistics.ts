import type { Predicate } from '../model/table.ts';
import { parseType } from './values/rule.ts';

/** Floating-point statistics leave out NaN, so they exclude nothing. */
const ORDERED_KINDS = ['text', 'integer', 'decimal', 'date', 'timestamp'];

/** SQL that is false only if no value from `least` to `greatest` meets the comparison. Undefined if it cannot be told. */
export function mayHoldSql(
  { operator, values }: NonNullable<Predicate['comparison']>,
  type: string,
  least: string,
  greatest: string,
): string | undefined {
  if (!ORDERED_KINDS.includes(parseType(type).kind) || values.length === 0) return undefined;
  const mayHold = values.map((value) =>
    operator === '='
      ? `${least} <= (${value}) AND ${greatest} >= (${value})`
      : `${operator[0] === '<' ? least : greatest} ${operator} (${value})`,
  );
  return mayHold.join(' OR ');
}
