import type { Settings } from '../scan.ts';
import type { Field } from '../table.ts';
import { show } from '../wording.ts';
import { type Example, MAX_SPELLINGS, notationsOf } from './evidence.ts';
import { isDateNotation } from './notation.ts';

/** Why a column cannot be read without guessing, once all its values have been seen, and the key that settles it. */
export function doubtAbout({ name, rule, evidence }: Field, settings: Settings, place: string): string | undefined {
  if (rule.kind === 'text' || rule.kind === 'unseen') return undefined;
  const { marker, twoWays, shortYear, comma, anyNumber, dayFirst, monthFirst } = evidence.examples ?? {};
  const [notation, alternative] = notationsOf(evidence);
  const key = `tables.${settings.table}`;
  const asText = rule.declared ? '' : ` To keep it as written, set ${key}.types: { ${name}: VARCHAR }.`;
  const about = (example: Example | undefined, what: string, how: string): string =>
    `${example?.path ?? place}, column ${name}: ${example ? `${show(example.value)} ` : ''}${what}.\n${how}.${asText}`;
  const setSeparator = `Set ${key}.decimalSeparator to "." or ","`;
  const [formatKey, time] = rule.kind === 'date' ? ['dateFormat', ''] : ['timestampFormat', ' %H:%M:%S'];
  const setFormat = (year: string): string =>
    `Set ${key}.${formatKey}, such as "%d/%m/${year}${time}" or "%m/%d/${year}${time}"`;

  if (marker) {
    const nulls = [...(settings.nulls ?? ['']), marker.value].map(show).join(', ');
    return about(marker, `stands among ${rule.type} values`, `If it means "no value", set ${key}.nulls: [${nulls}]`);
  }
  if (isDateNotation(notation)) {
    if (shortYear) return about(shortYear, 'has a year of two digits', setFormat('%y'));
    if (twoWays && alternative === 'monthFirst') {
      return about(twoWays, 'may have its day or its month first, and no other value tells', setFormat('%Y'));
    }
    if (notation !== 'anyDate' || rule.declared) return undefined;
    return about(
      monthFirst,
      `has its month first, but ${show(dayFirst?.value ?? '')} has its day first`,
      setFormat('%Y'),
    );
  }
  if (twoWays && alternative === 'comma') {
    return about(twoWays, 'may have a thousands separator or a decimal one, and no other value tells', setSeparator);
  }
  if (rule.declared) return undefined;
  if (notation === 'anyNumber') {
    return about(comma ?? anyNumber, 'has a decimal comma, but other values have a decimal point', setSeparator);
  }
  if (notation === 'comma' && comma && settings.delimiter === ',') {
    return about(
      comma,
      'may be a number with a decimal comma, or a list',
      `If it is a number, set ${key}.decimalSeparator: ","`,
    );
  }
  const asNumbers = (type: string): string => `If they are quantities, set ${key}.types: { ${name}: "${type}" }`;
  if (rule.kind === 'double' && notation && evidence.fits?.[notation]?.beyondDouble) {
    return about(undefined, 'no type holds all its numbers exactly', asNumbers('DOUBLE'));
  }
  const { spellings = [] } = evidence;
  if (rule.kind !== 'decimal' || spellings.length === 0) return undefined;
  const byValue = new Map(spellings.map((spelling) => [spelling.replace(/0+$/, ''), spelling]));
  const twin = spellings.find((spelling) => byValue.get(spelling.replace(/0+$/, '')) !== spelling);
  if (twin === undefined && spellings.length <= MAX_SPELLINGS) return undefined;
  const pair =
    twin === undefined ? 'values such as 1.1 and 1.10' : `${twin} and ${byValue.get(twin.replace(/0+$/, ''))}`;
  return about(undefined, `${pair} are the same as numbers, but differ as versions or codes`, asNumbers(rule.type));
}
