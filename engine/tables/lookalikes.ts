import { formatOf } from '../formats/registry.ts';
import { splitCurrency } from '../formats/values/money.ts';
import { isMostlyQuantities, type Sort, sortOf } from '../formats/values/tally.ts';
import type { Evidence, Example, Tally } from '../model/evidence.ts';
import type { Rule } from '../model/rule.ts';
import type { Settings } from '../model/scan.ts';
import type { Lookalike } from '../model/table.ts';
import { show } from '../wording.ts';
import type { ColumnProfile } from './table.ts';

const MISORDER: Record<Sort, string> = {
  number: 'numbers would be ordered as text, with 10 before 9',
  time: 'times would be ordered as text, with 10:00 before 9:00',
  date: 'dates would be ordered as text',
};

/** An inferred column, or its members, if it is text although its values are really numbers, times or dates. */
export function lookalikesIn({ name, rule, evidence }: ColumnProfile, settings: Settings): Lookalike[] {
  const within = (part: Rule, shown: Evidence, members: readonly string[], isNested: boolean): Lookalike[] => {
    if (part.items) return within(part.items, shown.items ?? {}, members, true);
    if (part.members) {
      const byKey = new Map(shown.members);
      return part.members.flatMap(([key, member]) => within(member, byKey.get(key) ?? {}, [...members, key], true));
    }
    const { tally } = shown;
    if (part.kind !== 'text' || !tally?.quantity || !isMostlyQuantities(tally)) return [];
    const { value, path } = tally.word ?? tally.code ?? shown.spoiler ?? tally.quantity;
    const sort = sortOf(tally.quantity.value) ?? 'number';
    const what = `${path}, column ${[name, ...members].join('.')}: ${show(value)} makes it text, so its ${MISORDER[sort]}.`;
    const how = isNested
      ? [`Cast it in the SQL, or give the type of ${name} under tables.${settings.table}.types.`]
      : remedies(name, tally, tally.quantity, value, settings);
    return [{ members, refusal: [what, ...how].join('\n') }];
  };
  return within(rule, evidence, [], false);
}

function remedies(name: string, tally: Tally, quantity: Example, culprit: string, settings: Settings): string[] {
  const key = `tables.${settings.table}`;
  const declare = (type: string): string => `set ${key}.types: { ${name}: ${type.includes(',') ? `"${type}"` : type} }`;
  const asText = `To order it as text, ${declare('VARCHAR')}.`;
  if (culprit.endsWith('%') && sortOf(culprit)) return [`Convert it in the SQL: rtrim(${name}, '% ')::DOUBLE.`, asText];
  const asType = declare(typeFor(tally, quantity.value, culprit));
  if (culprit !== tally.word?.value) return [`To order it by value, ${asType}.`, asText];
  const nulls = [...(settings.nulls ?? ['']), culprit].map(show).join(', ');
  return [
    `If it is a mistake, ${asType}, and the run will name its line.`,
    ...(formatOf(settings).columns === 'keys' ? [] : [`If it means "no value", set ${key}.nulls: [${nulls}].`]),
    asText,
  ];
}

function typeFor({ scale = 0 }: Tally, quantity: string, culprit: string): string {
  switch (sortOf(quantity)) {
    case 'time':
      return Number.parseInt(culprit, 10) > 23 ? 'INTERVAL' : 'TIME';
    case 'date':
      return quantity.includes(':') ? 'TIMESTAMP' : 'DATE';
    default:
      if (splitCurrency(culprit).currency) return `DECIMAL(18,${Math.max(2, scale)})`;
      return scale === 0 ? 'BIGINT' : scale > 9 ? 'DOUBLE' : `DECIMAL(18,${scale})`;
  }
}
