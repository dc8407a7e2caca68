import { formatLike } from '../formats/values/date-formats.ts';
import { notationsOf } from '../formats/values/evidence.ts';
import { dates } from '../formats/values/types/date.ts';
import { MAX_SPELLINGS } from '../formats/values/types/number.ts';
import type { Example } from '../model/evidence.ts';
import type { Notation } from '../model/rule.ts';
import type { Settings } from '../model/scan.ts';
import { show } from '../wording.ts';
import type { ColumnProfile, Table } from './table.ts';

interface Ambiguity {
  readonly example?: Example;
  readonly what: string;
  /** The setting that settles it. */
  readonly how: string;
}

/** Why a column cannot be read without guessing, once all its values have been seen, and the key that settles it. */
export function ambiguityOf(profile: ColumnProfile, { profiles, settings, place }: Table): string | undefined {
  const { name, rule } = profile;
  if (rule.kind === 'text' || rule.kind === 'unseen') return undefined;
  const ambiguity =
    markerAmbiguity(profile, settings) ??
    currencyAmbiguity(profile, settings) ??
    (dates.kinds.includes(rule.kind)
      ? dateAmbiguity(profile, settings)
      : (separatorAmbiguity(profile, profiles, settings) ?? quantityAmbiguity(profile, settings)));
  if (!ambiguity) return undefined;
  const { example, what, how } = ambiguity;
  const asText = rule.declared ? '' : ` To keep it as written, set ${keyOf(settings, 'types')}: { ${name}: VARCHAR }.`;
  return `${example?.path ?? place}, column ${name}: ${example ? `${show(example.value)} ` : ''}${what}.\n${how}.${asText}`;
}

function keyOf({ table }: Settings, key: string): string {
  return `tables.${table}.${key}`;
}

function markerAmbiguity({ rule, evidence }: ColumnProfile, settings: Settings): Ambiguity | undefined {
  const example = evidence.examples?.marker;
  if (!example) return undefined;
  const nulls = [...(settings.nulls ?? ['']), example.value].map(show).join(', ');
  const how = `If it means "no value", set ${keyOf(settings, 'nulls')}: [${nulls}]`;
  return { example, what: `stands among ${rule.type} values`, how };
}

function currencyAmbiguity({ name, evidence }: ColumnProfile, settings: Settings): Ambiguity | undefined {
  const [first, other] = Object.values(evidence.currencies ?? {});
  if (!first || !other) return undefined;
  const how = `Set ${keyOf(settings, 'types')}: { ${name}: VARCHAR }, and convert each currency in the SQL`;
  return { example: other, what: `has another currency sign than ${show(first.value)}`, how };
}

function dateAmbiguity({ rule, evidence }: ColumnProfile, settings: Settings): Ambiguity | undefined {
  const { misformatted, shortYear, twoWays, dayFirst, monthFirst } = evidence.examples ?? {};
  const [notation, alternative] = notationsOf(evidence);
  const about = (example: Example | undefined, what: string): Ambiguity => {
    const like = (order: Notation): string => formatLike(example?.value ?? '', order) ?? '%d %B %y';
    const formats = [...new Set([like('dayFirst'), like('monthFirst')])].map(show).join(' or ');
    return { example, what, how: `Set ${keyOf(settings, `${rule.kind}Format`)}, such as ${formats}` };
  };
  if (misformatted) return about(misformatted, 'is a date, but not in the format that the job gives');
  if (shortYear) return about(shortYear, 'has a year of two digits');
  if (twoWays && alternative === 'monthFirst') {
    return about(twoWays, 'may have its day or its month first, and no other value tells');
  }
  if (notation !== 'anyDate' || rule.declared) return undefined;
  return about(monthFirst, `has its month first, but ${show(dayFirst?.value ?? '')} has its day first`);
}

function separatorAmbiguity(
  profile: ColumnProfile,
  profiles: readonly ColumnProfile[],
  settings: Settings,
): Ambiguity | undefined {
  const { rule, evidence } = profile;
  const { twoWays, grouped, comma, anyNumber } = evidence.examples ?? {};
  const [notation, alternative] = notationsOf(evidence);
  const how = `Set ${keyOf(settings, 'decimalSeparator')} to "." or ","`;
  if (twoWays && alternative === 'comma') {
    return { example: twoWays, what: 'may have a thousands separator or a decimal one, and no other value tells', how };
  }
  const european =
    grouped && alternative === 'comma' && profiles.find((other) => notationsOf(other.evidence)[0] === 'comma');
  if (european) {
    const what = `may have a thousands separator or a decimal one, since ${european.name} has decimal commas`;
    return { example: grouped, what, how };
  }
  if (rule.declared) return undefined;
  if (notation === 'anyNumber') {
    return { example: comma ?? anyNumber, what: 'has a decimal comma, but other values have a decimal point', how };
  }
  if (notation !== 'comma' || !comma || settings.delimiter !== ',' || settings.decimalSeparator) return undefined;
  return {
    example: comma,
    what: 'may be a number with a decimal comma, or a list',
    how: `If it is a number, set ${keyOf(settings, 'decimalSeparator')}: ","`,
  };
}

/** Whether they are numbers at all, and not ids or versions. */
function quantityAmbiguity({ name, rule, evidence }: ColumnProfile, settings: Settings): Ambiguity | undefined {
  if (rule.declared) return undefined;
  const [notation] = notationsOf(evidence);
  const how = `If they are quantities, set ${keyOf(settings, 'types')}: { ${name}: "${rule.type}" }`;
  if (rule.kind === 'double' && notation && evidence.fits?.[notation]?.beyondDouble) {
    return { what: 'no type holds all its numbers exactly', how };
  }
  const { spellings = [] } = evidence;
  if (rule.kind !== 'decimal') return undefined;
  const unpadded = (spelling: string): string => spelling.replace(/0+$/, '');
  const byValue = new Map(spellings.map((spelling) => [unpadded(spelling), spelling]));
  const twin = spellings.find((spelling) => byValue.get(unpadded(spelling)) !== spelling);
  if (twin === undefined && spellings.length <= MAX_SPELLINGS) return undefined;
  const pair = twin === undefined ? 'values such as 1.1 and 1.10' : `${twin} and ${byValue.get(unpadded(twin))}`;
  return { what: `${pair} are the same as numbers, but differ as versions or codes`, how };
}
