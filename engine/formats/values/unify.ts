import type { Rule } from '../../model/rule.ts';
import { integerRange } from './numbers.ts';
import { parseType, structType, TIMESTAMP_SCALES, ZONED } from './type-names.ts';

const INTEGERS = ['TINYINT', 'SMALLINT', 'INTEGER', 'BIGINT', 'HUGEINT'];

/** The type for a column that files store in these two. A task still checks that each value survives the cast. */
export function unifyTypes(first: string, second: string): string {
  if (first === second || second === '"NULL"') return first;
  if (first === '"NULL"') return second;
  const both = [parseType(first), parseType(second)] as const;
  const [a, b] = both;
  const are = (...kinds: Rule['kind'][]): boolean => both.every(({ kind }) => kinds.includes(kind));
  const most = (measure: (rule: Rule) => number): number => Math.max(...both.map(measure));
  if (are('integer')) {
    return [first, second, ...INTEGERS].find((type) => holds(type, first) && holds(type, second)) ?? 'HUGEINT';
  }
  if (are('integer', 'decimal')) {
    const scale = most((rule) => rule.scale ?? 0);
    const digits = most((rule) => rule.digits ?? String(integerRange(rule.type)?.[1]).length);
    return `DECIMAL(${Math.min(38, digits + scale)},${scale})`;
  }
  if (are('integer', 'decimal', 'double')) return 'DOUBLE';
  if (are('date', 'timestamp')) {
    if (first === ZONED || second === ZONED) return ZONED;
    return (TIMESTAMP_SCALES[first] ?? -1) > (TIMESTAMP_SCALES[second] ?? -1) ? first : second;
  }
  if (a.items && b.items) return `${unifyTypes(a.items.type, b.items.type)}[]`;
  if (!a.members || !b.members) return 'VARCHAR';
  const members = new Map<string, readonly [string, Rule]>();
  for (const [key, { type }] of [...a.members, ...b.members]) {
    const [name, known] = members.get(key.toLowerCase()) ?? [key];
    members.set(key.toLowerCase(), [name, parseType(unifyTypes(known?.type ?? type, type))]);
  }
  return a.members.length === members.size &&
    a.members.every(([key, { type }]) => members.get(key.toLowerCase())?.[1].type === type)
    ? first
    : structType([...members.values()]);
}

function holds(wide: string, narrow: string): boolean {
  const [least = 0n, greatest = 0n] = integerRange(wide) ?? [];
  const [low = 0n, high = 0n] = integerRange(narrow) ?? [];
  return least <= low && high <= greatest;
}
