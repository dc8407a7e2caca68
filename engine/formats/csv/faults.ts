// What can be wrong with delimited text, and the key that settles each.
import type { Settings } from '../../model/scan.ts';
import type { ColumnName, Fault } from '../../model/scan-report.ts';
import { plural } from '../../units.ts';
import { show } from '../../wording.ts';
import { escapesAnywhere } from '../text/quotes.ts';
import type { TextRecord } from '../text/text-format.ts';
import type { Value } from '../values/value.ts';
import { dialectOf, type HeadRow, hasUnitsRow, looksLikeData } from './head.ts';
import type { Tokens } from './tokenizer.ts';

const BROKEN = {
  unclosed: 'a quote is never closed',
  overrun: 'a field goes on after its closing quote',
  dangling: 'the file ends with an escape',
};

export const ESCAPED_COMMENT: Fault = {
  reason: 'the comment ends with an escape, so it may go on in the next line',
  fatal: true,
};

/** Why the first of these rows should not be taken for the whole header, if anything. */
export function headerAmbiguity(rows: readonly HeadRow[], { table }: Settings): Fault | undefined {
  const key = `tables.${table}`;
  if (hasUnitsRow(rows)) {
    const { cells, lastLine } = rows[1] as HeadRow;
    return {
      reason: `line ${lastLine}, ${show(cells.join(', '))}, looks like units and not like a row`,
      hint: `If it is units, name the columns with ${key}.columns: [...] and set ${key}.skipRows: ${lastLine}. If it is a row, set ${key}.header: true.`,
    };
  }
  if (!looksLikeData(rows)) return undefined;
  return {
    reason: `the first row, ${show(rows[0]?.cells.join(', ') ?? '')}, looks like data and not like a header`,
    hint: `If it is data, name the columns with ${key}.columns: [...]. If it is the header, set ${key}.header: true.`,
  };
}

/** The fault of a last row that looks like a sum of the others. */
export function totalRow(
  cells: readonly Value[],
  columns: readonly ColumnName[],
  settings: Settings,
): Fault | undefined {
  const { table, declared = [], verbatim } = settings;
  const column = columns[cells.findIndex((cell) => cell)];
  const [label = '', ...amounts] = cells.filter((cell) => cell).map((cell) => String(cell).trim());
  if (!column || verbatim || declared.includes(column.key) || !/^((grand |sub)?totals?|sum):?$/i.test(label))
    return undefined;
  if (amounts.length === 0 || amounts.some((cell) => /\p{L}/u.test(cell))) return undefined;
  return {
    reason: `the last row, ${show(label)}, looks like a sum of the others`,
    hint: `To leave it out, set tables.${table}.skipFooter to the number of lines from it to the end. If it is data, set tables.${table}.types: { ${column.name}: VARCHAR }.`,
    systematic: true,
  };
}

export function brokenRecord(how: NonNullable<Tokens['broken']>, lines: number, { table }: Settings): Fault {
  return {
    reason: BROKEN[how],
    hint: `If quotes are ordinary characters, set tables.${table}.quote: "". If a backslash escapes them, set tables.${table}.escape: "\\\\".`,
    fatal: lines > 1,
  };
}

export function commentOrRow({ table }: Settings): Fault {
  return {
    reason: 'it may be a comment, like those at the top, or a row',
    hint: `Set tables.${table}.comment to "#" if it is a comment, or to "" with skipRows if it is a row.`,
    systematic: true,
  };
}

export function quoteOrCharacter(lines: number, { table }: Settings): Fault {
  return {
    reason: `a quote may join ${lines} lines into one row, or be an ordinary character`,
    hint: `Set tables.${table}.quote to "" if it is ordinary, or to '"' if fields are quoted.`,
    fatal: true,
  };
}

export function headerOrValue({ table }: Settings): Fault {
  return {
    reason: 'it may be the header again, or a value',
    hint: `If it is a value, set tables.${table}.header: true.`,
    systematic: true,
  };
}

export function wrongWidth(record: string, fields: number, width: number, settings: Settings): TextRecord['fault'] {
  const key = `tables.${settings.table}`;
  const dialect = dialectOf(settings);
  const reason = `it has ${plural(fields, 'field')} where the table has ${plural(width, 'column')}`;
  if (!escapesAnywhere(dialect) && (record.includes(`\\${dialect.delimiter}`) || record.endsWith('\\\n'))) {
    return { reason, hint: `If a backslash escapes what follows it, set ${key}.escape: "\\\\".`, systematic: true };
  }
  const check = `Check ${key}.delimiter (${show(dialect.delimiter)}), columns and skipRows.`;
  if (fields > width) return { reason, hint: check };
  return { reason, hint: `If the missing fields are NULL, set ${key}.padShortRows: true. ${check}`, isShort: true };
}
