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

const HEAD_ROWS = 60;
const MAX_TITLE_ROWS = 20;

export function dialectOf({ delimiter = ',', quote = '"', escape: escaper = quote, nulls = [''] }: Settings): Dialect {
  return { delimiter, quote, escape: escaper, nulls };
}

export function headRows(head: string, settings: Settings): HeadRow[] {
  const { skipRows = 0 } = settings;
  let offset = 0;
  for (let line = 0; line < skipRows; line++) offset = head.indexOf('\n', offset) + 1 || head.length;
  const rows: HeadRow[] = [];
  for (const tokens of tokenize(head.slice(offset), { ...dialectOf(settings), nulls: [] }, false)) {
    const { start, end, lines, quotedCells, badQuote } = tokens;
    const cells = tokens.cells.map((cell) => cell?.trim() ?? '');
    const lastLine = (rows.at(-1)?.lastLine ?? skipRows) + lines;
    const filled = cells.filter(Boolean).length;
    rows.push({ start: offset + start, end: offset + end, lines, cells, quotedCells, badQuote, lastLine, filled });
    if (rows.length === HEAD_ROWS) break;
  }
  return rows;
}

/** The index of the header among the rows, below any title, or -1. */
export function findHeader(rows: readonly HeadRow[], settings: Settings): number {
  const { columns, header, skipRows, verbatim, delimiter = '' } = settings;
  const first = verbatim ? 0 : rows.findIndex((row) => row.filled > 0);
  if (header === false || first < 0 || rows.length === 0) return -1;
  const below = skipRows !== undefined || verbatim ? first : belowTitle(rows, first, isSpaces(delimiter));
  if (!columns && below === first) return first;
  if (!columns) return looksLikeData(rows.slice(below)) ? first : below;
  return [below, first].find((index) => hasNames(rows[index], columns)) ?? (header ? first : -1);
}

export function hasNames(row: HeadRow | undefined, names: readonly string[]): boolean {
  const keys = (cells: readonly string[]): string => JSON.stringify(cells.filter(Boolean).map(columnKey).sort());
  return row !== undefined && keys(row.cells) === keys(names);
}

/** Passes over rows that are emptier than a later one, if their form or that one's shows them to be a title. */
function belowTitle(rows: readonly HeadRow[], first: number, isSpaced: boolean): number {
  for (let index = first + 1; index < Math.min(rows.length, first + MAX_TITLE_ROWS); index++) {
    const { filled, cells } = rows[index] as HeadRow;
    const above = rows.slice(first, index);
    const isApart = above.at(-1)?.filled === 0;
    // Where spaces delimit, a title has as many fields as it has words.
    const isTitle = (row: HeadRow): boolean =>
      isSpaced
        ? isApart && row.cells.length !== cells.length
        : row.filled < filled &&
          (isApart ||
            row.filled === 0 ||
            (row.filled === 1 && row.cells[0] !== '') ||
            (row.filled <= filled / 2 && namesTypedColumn(rows.slice(index))));
    const next = rows.slice(index + 1).find((row) => row.filled > 0);
    const isAboveGap = rows[index + 1]?.filled === 0 && filled < (next?.filled ?? 0);
    if (filled > 1 && !isAboveGap && above.every(isTitle)) return index;
  }
  return first;
}

/** Each cell of the first row with the cells below it, leaving out blanks and repeats of that row. */
function columnsOf([first, ...rest]: readonly HeadRow[]): { name: string; below: string[] }[] {
  const others = rest.filter((row) => row.cells.join() !== first?.cells.join());
  return (first?.cells ?? []).map((name, index) => ({ name, below: others.flatMap((row) => row.cells[index] || []) }));
}

function areTyped(cells: readonly string[]): boolean {
  const evidence: Evidence = {};
  for (const cell of cells) observe(evidence, cell || null, { path: '' });
  return evidence.fits !== undefined && !isText(evidence);
}

/** Whether the first row has a word above a column of numbers or dates. */
function namesTypedColumn(rows: readonly HeadRow[]): boolean {
  return columnsOf(rows).some(
    ({ name, below }) => /^\P{N}*\p{L}/u.test(name) && areTyped(below) && !areTyped([name, ...below]),
  );
}

/** Whether the first row resembles those below it more than it does a list of names. */
export function looksLikeData(rows: readonly HeadRow[]): boolean {
  const columns = columnsOf(rows);
  const shape = (cell: string): string => cell.replace(/\d+/g, '0');
  const isCode = (cell: string, length: number): boolean => cell.length === length && /^[A-Z]{2,}$/.test(cell);
  const isValue = ({ name, below }: (typeof columns)[number]): boolean =>
    areTyped([name]) ||
    /^\S+@\S+\.\w+$|^https?:\/\//.test(name) ||
    (below.length > 1 && [name, ...below].every((cell) => isCode(cell, name.length))) ||
    ((columns.length > 1 || /\d/.test(name)) && below.some((cell) => shape(cell) === shape(name)));
  return columns.some(isValue) && !namesTypedColumn(rows);
}

export function isSpaces(delimiter: string): boolean {
  return delimiter === WHITESPACE || /^ +$/.test(delimiter);
}

/** Whether a row has a field for each column, and after them at most empty ones. */
export function hasWidth(cells: readonly (string | null)[], width: number): boolean {
  return cells.length === width || (cells.length > width && cells.slice(width).every((cell) => !cell));
}

/** The names in a header, less those that only a trailing delimiter made. */
export function headerNames([header, ...rows]: readonly HeadRow[]): string[] {
  const names = [...(header?.cells ?? [])];
  while (names.length > 1 && !names.at(-1) && rows.every(({ cells }) => !cells[names.length - 1])) names.pop();
  return names;
}
