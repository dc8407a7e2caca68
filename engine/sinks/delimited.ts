import { identifier, literal } from '../duckdb/sql-text.ts';
import type { Column } from '../model/column.ts';

// Fields are quoted here and not by DuckDB's writer, which cannot be told to quote the text `\N`.

/** Types that print with no character that needs quotes. */
const NEVER_QUOTED =
  /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(\d+,\d+\)|FLOAT|DOUBLE|BOOLEAN|DATE|UUID|TIME[A-Z_ ]*)$/;
const ALWAYS_QUOTED = ['"', '\n', '\r', '#'];
const MAX_NARROW_COLUMNS = 50;
const DELIMITERS = [',', '\t', ';', '|'];

/**
 * The select list that gives a row of `result` as fields of delimited text. If the file `standsAlone`, no manifest tells
 * its reader to take it as written, so nothing in it may look like an empty row, padding or a repeated header.
 */
export function delimitedFields(columns: readonly Column[], delimiter: string, standsAlone: boolean): string[] {
  const values = columns.map(({ name }) => `result.${identifier(name)}`);
  const marks = [...ALWAYS_QUOTED, ...(standsAlone && columns.length === 1 ? DELIMITERS : [delimiter])];
  const isEmptyRow = values.map((value) => `${value} IS NULL`).join(' AND ');
  // Among text if possible, so that other programs still find numbers where there are numbers.
  const nullMarkAt = Math.max(
    0,
    columns.findIndex(({ type }) => !NEVER_QUOTED.test(type)),
  );

  return columns.map(({ name, type }, position) => {
    const text = `CAST(${values[position]} AS VARCHAR)`;
    const cases: string[] = [];
    if (!NEVER_QUOTED.test(type)) {
      const reasons = [needsQuotesSql(text, marks, standsAlone, columns.length > MAX_NARROW_COLUMNS)];
      if (standsAlone && position === 0) reasons.push(`${text} = ${literal(name)}`);
      cases.push(`WHEN ${reasons.join(' OR ')} THEN '"' || replace(${text}, '"', '""') || '"'`);
    }
    if (standsAlone && columns.length > 1 && position === nullMarkAt) cases.push(`WHEN ${isEmptyRow} THEN '\\N'`);
    const field = cases.length > 0 ? `CASE ${cases.join(' ')} ELSE ${text} END` : text;
    return `${field} AS ${identifier(headerField(name))}`;
  });
}

/** A pattern is slower for each row, but DuckDB takes far longer to plan the plain tests of many columns. */
function needsQuotesSql(text: string, marks: readonly string[], standsAlone: boolean, isWide: boolean): string {
  if (isWide) return `regexp_matches(${text}, ${literal(`^(\\\\N)?$|[${marks.join('')}]${standsAlone ? '|^ ' : ''}`)})`;
  const tests = [`${text} = ''`, `${text} = '\\N'`, ...marks.map((mark) => `contains(${text}, ${literal(mark)})`)];
  return [...tests, ...(standsAlone ? [`prefix(${text}, ' ')`] : [])].join(' OR ');
}

function headerField(name: string): string {
  const isQuoted = [...ALWAYS_QUOTED, ...DELIMITERS].some((mark) => name.includes(mark));
  return isQuoted ? `"${name.replaceAll('"', '""')}"` : name;
}
