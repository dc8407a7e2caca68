import type { Evidence } from '../../model/evidence.ts';
import type { Settings } from '../../model/scan.ts';
import { columnKey } from '../column-names.ts';
import { WHITESPACE } from '../text/quotes.ts';
import { isText, observe } from '../values/evidence.ts';
import { type Dialect, type Tokens, tokenize } from './tokenizer.ts';

/** A record near the start of a file. */
export interface HeadRow extends Tokens {
  readonly cells: string[];
  /** Lines up to and including this record's. */
  readonly lastLine: number;
  readonly filled: number;
}

const HEAD_ROWS = 100;
/** A line such as `sep=;` tells Excel the delimiter. */
export const DELIMITER_LINE = /^sep=([^\w"\r\n])\r?\n/;
/** That line, those that start `# ` or are just `#`, and blank lines among them. */
const LEADING_COMMENTS = /^(?:sep=[^\w"\r\n]\r?\n)?(?:(?:\r?\n)*#(?: [^\n]*|\r?)\n)*/;

export function dialectOf(settings: Settings): Dialect {
  const { delimiter = ',', quote = '"', escape: escaper = quote, comment, verbatim } = settings;
  return { delimiter, quote, escape: escaper, comment, nulls: settings.nulls ?? (verbatim ? [''] : ['', '\\N']) };
}

/** The lines at the top that are comments although the job names no `comment`. */
export function leadingComments(head: string, settings: Settings): number {
  const { skipRows, comment, verbatim, header, columns } = settings;
  if (skipRows !== undefined || comment !== undefined || verbatim) return 0;
  const [comments = ''] = LEADING_COMMENTS.exec(head) ?? [];
  // The job says that the first row is data, and this line may be one.
  const [first] = comments && header === false ? tokenize(head.trimStart(), dialectOf(settings), false) : [];
  if (first && columns && hasWidth(first.cells, columns.length)) return 0;
  return comments.split('\n').length - 1;
}

/** The first records below `skipRows`, less comments. */
export function headRows(head: string, settings: Settings): HeadRow[] {
  let lastLine = settings.skipRows ?? leadingComments(head, settings);
  let offset = 0;
  for (let line = 0; line < lastLine; line++) offset = head.indexOf('\n', offset) + 1 || head.length;
  const rows: HeadRow[] = [];
  for (const tokens of tokenize(head.slice(offset), { ...dialectOf(settings), nulls: [] }, false)) {
    lastLine += tokens.lines;
    if (tokens.cells.length === 0) continue;
    const { start, end, lines, quotedCells, broken } = tokens;
    const cells = tokens.cells.map((cell) => cell?.trim() ?? '');
    const filled = cells.filter(Boolean).length;
    rows.push({ start: offset + start, end: offset + end, lines, cells, quotedCells, broken, lastLine, filled });
    if (rows.length === HEAD_ROWS) break;
  }
  return rows;
}

export function hasNames(row: HeadRow | undefined, names: readonly string[]): boolean {
  const keys = (cells: readonly string[]): string => JSON.stringify(cells.filter(Boolean).map(columnKey).sort());
  return row !== undefined && keys(row.cells) === keys(names);
}

interface HeadColumn {
  readonly name: string;
  readonly below: readonly string[];
  /** It is one of a run of years, above values that are not years. */
  readonly isYear: boolean;
}

/** Each cell of the first row with the cells below it, leaving out blanks and repeats of that row. */
function columnsOf([first, ...rest]: readonly HeadRow[]): HeadColumn[] {
  const names = first?.cells ?? [];
  const others = rest.filter(({ cells }) => cells.some((cell, index) => cell !== names[index]));
  const isYear = (cell = ''): boolean => /^(19|20)\d\d$/.test(cell);
  const ascends = (index: number): boolean =>
    isYear(names[index]) && `${Number(names[index]) + 1}` === names[index + 1];
  return names.map((name, index) => {
    const below = others.flatMap((row) => row.cells[index] || []);
    const isInRun = ascends(index - 1) || ascends(index);
    return { name, below, isYear: isInRun && !below.some(isYear) };
  });
}

/** Whether they are all numbers, or all dates, or the like. */
export function areTyped(cells: readonly string[]): boolean {
  const evidence: Evidence = {};
  for (const cell of cells) {
    observe(evidence, cell || null, { path: '' });
    if (isText(evidence)) return false;
  }
  return evidence.fits !== undefined;
}

/** Whether the first row has a word, or a run of years, above a column of numbers or dates. */
export function namesTypedColumn(rows: readonly HeadRow[]): boolean {
  return columnsOf(rows).some(
    ({ name, below, isYear }) =>
      (isYear || /^\P{N}*\p{L}/u.test(name)) && areTyped(below) && (isYear || !areTyped([name, ...below])),
  );
}

/** Whether the first row resembles those below it more than it does a list of names. */
export function looksLikeData(rows: readonly HeadRow[]): boolean {
  const columns = columnsOf(rows);
  const shape = (cell: string): string => cell.replace(/\d+/g, '0');
  const isCode = (cell: string, length: number): boolean => cell.length === length && /^[A-Z]{2,}$/.test(cell);
  const isValue = ({ name, below }: HeadColumn): boolean =>
    areTyped([name]) ||
    /^\S+@\S+\.\w+$|^https?:\/\//.test(name) ||
    (below.length > 1 && [name, ...below].every((cell) => isCode(cell, name.length))) ||
    ((columns.length > 1 || /\d/.test(name)) && below.some((cell) => shape(cell) === shape(name)));
  return columns.some(isValue) && !namesTypedColumn(rows);
}

/** Whether the row below the header has nothing but short words, each above a column of numbers. */
export function hasUnitsRow([header, ...rows]: readonly HeadRow[]): boolean {
  const units = columnsOf(rows).filter(({ name }) => name !== '');
  const isUnit = ({ name, below }: HeadColumn): boolean =>
    /^\D{1,12}$/.test(name) && below.length > 1 && areTyped(below) && !areTyped([name, ...below]);
  return (header?.filled ?? 0) > 1 && units.length > 0 && units.every(isUnit);
}

export function isSpaces(delimiter = ''): boolean {
  return delimiter === WHITESPACE || /^ +$/.test(delimiter);
}

/** Whether a row has a field for each column, and after them at most empty ones. */
export function hasWidth(cells: readonly (string | null)[], width: number): boolean {
  return cells.length === width || (cells.length > width && cells.slice(width).every((cell) => !cell));
}

/** The share of the rows that are not blank which have this width. */
export function shareWithWidth(rows: readonly HeadRow[], width: number): number {
  const filled = rows.filter((row) => row.filled > 0);
  return filled.filter(({ cells, broken }) => !broken && hasWidth(cells, width)).length / (filled.length || 1);
}

/** The names in a header, less those that only a trailing delimiter made. */
export function headerNames([header, ...rows]: readonly HeadRow[]): string[] {
  const names = [...(header?.cells ?? [])];
  while (names.length > 1 && !names.at(-1) && rows.every(({ cells }) => !cells[names.length - 1])) names.pop();
  return names;
}
