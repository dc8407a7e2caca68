import { literal } from '../../duckdb/sql-text.ts';
import { decimalOf } from '../../model/code-values.ts';

/** All that a spreadsheet keeps of a number. */
const MOST_DIGITS = 15;
const MICROSECONDS_PER_DAY = 86_400_000_000;
/** Day 0 of a spreadsheet's calendar, which is right only from March 1900 on. */
const DAYS_BEFORE_1970 = 25_569;

/** A cell's style is a position in this list. Those of decimals follow, for 1 to `MOST_DIGITS` places. */
const FORMATS = {
  general: 'General',
  header: '@',
  text: '@',
  date: 'yyyy-mm-dd',
  timestamp: 'yyyy-mm-dd hh:mm:ss',
  milliseconds: 'yyyy-mm-dd hh:mm:ss.000',
  time: 'hh:mm:ss',
  whole: '0',
};

export const NUMBER_FORMATS = [
  ...Object.values(FORMATS),
  ...Array.from({ length: MOST_DIGITS }, (_, places) => `0.${'0'.repeat(places + 1)}`),
];

export function styleOf(name: keyof typeof FORMATS): number {
  return Object.keys(FORMATS).indexOf(name);
}

/** When a value can be a number in a sheet, which number, and shown how. All three are SQL. */
interface Numeric {
  readonly fits: string;
  readonly number: string;
  readonly style: string | number;
}

/** SQL for the XML of a cell, which is NULL for NULL. Whatever a spreadsheet would round or misread is text. */
export function cellSql(value: string, type: string, reference: string): string {
  const cell = (attributes: string, content: string): string =>
    `'<c r="' || ${reference} || '" ${attributes}>${content}</c>'`;
  if (type === 'BOOLEAN') return cell('t="b"', `<v>${inserted(`${value}::INTEGER`)}</v>`);
  const text = textCellSql(`${value}::VARCHAR`, reference, styleOf('text'));
  const numeric = numericOf(value, type);
  if (!numeric) return text;
  const number = cell(`s="${inserted(numeric.style)}"`, `<v>${inserted(numeric.number)}</v>`);
  return `CASE WHEN ${numeric.fits} THEN ${number} ELSE ${text} END`;
}

/** An inline string is never taken for a formula or a number. */
export function textCellSql(text: string, reference: string, style: number): string {
  const content = `<is><t xml:space="preserve">${inserted(escapedSql(text))}</t></is>`;
  return `'<c r="' || ${reference} || '" s="${style}" t="inlineStr">${content}</c>'`;
}

/** Breaks out of an SQL string for an expression. */
function inserted(sql: string | number): string {
  return `' || (${sql}) || '`;
}

function numericOf(value: string, type: string): Numeric | undefined {
  const scale = decimalOf(type)?.scale ?? (/^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER)$/.test(type) ? 0 : undefined);
  if (scale !== undefined) {
    const digits = `trim(translate(${value}::VARCHAR, '-.', ''), '0')`;
    const style = scale > MOST_DIGITS ? styleOf('general') : styleOf('whole') + scale;
    return {
      fits: `length(${digits}) <= ${MOST_DIGITS} AND ${value}::DOUBLE BETWEEN -1e15 AND 1e15`,
      number: value,
      style,
    };
  }
  if (type === 'DOUBLE' || type === 'FLOAT')
    return { fits: `isfinite(${value})`, number: value, style: styleOf('general') };
  const microseconds = `epoch_us(${value})`;
  const days = `${microseconds} / ${MICROSECONDS_PER_DAY}`;
  const isWholeSecond = `${microseconds} % 1000000 = 0`;
  if (type === 'TIME')
    return { fits: `${isWholeSecond} AND hour(${value}) < 24`, number: days, style: styleOf('time') };
  if (!/^(DATE|TIMESTAMP.*)$/.test(type) || type.endsWith(']')) return undefined;
  const isInCalendar = `${value}::DATE BETWEEN DATE '1900-03-01' AND DATE '9999-12-31'`;
  const number = `${days} + ${DAYS_BEFORE_1970}`;
  if (type === 'DATE') return { fits: isInCalendar, number, style: styleOf('date') };
  return {
    fits: `${isInCalendar} AND NOT regexp_matches(${value}::VARCHAR, '\\.\\d{4}')`,
    number,
    style: `if(${isWholeSecond}, ${styleOf('timestamp')}, ${styleOf('milliseconds')})`,
  };
}

/** XML cannot hold most control characters, so a sheet spells them `_x0001_`, and so must guard that spelling too. */
function escapedSql(text: string): string {
  const entities = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '\r': '&#13;' };
  const marked = Object.entries(entities).reduce(
    (sql, [character, entity]) => `replace(${sql}, ${literal(character)}, '${entity}')`,
    text,
  );
  const special = String.raw`[\x00-\x08\x0B\x0C\x0E-\x1F\x{FFFE}\x{FFFF}]`;
  const spelled = `if(regexp_matches(c, '${special}|_'), printf('_x%04X_', unicode(c)), c)`;
  const characters = `regexp_extract_all(${marked}, '(?s).')`;
  return `CASE WHEN regexp_matches(${text}, '${special}|_x[0-9A-Fa-f]{4}_')
    THEN array_to_string(list_transform(${characters}, lambda c: ${spelled}), '') ELSE ${marked} END`;
}
