import { fieldKey } from '../fields.ts';
import type { Settings } from '../scan.ts';
import { WHITESPACE } from '../text/quotes.ts';
import { type Evidence, isText, observe } from '../values/evidence.ts';
import { type Dialect, type Tokens, tokenize } from './csv-tokenizer.ts';

/** A record near the start of a file. */
export interface HeadRow extends Tokens {
  readonly cells: string[];
  /** Lines up to and including this record's. */
  readonly lastLine: number;
  readonly filled: number;
}

const HEAD_ROWS = 60;
const MAX_TITLE_ROWS = 20;
/** In order of preference: the later a mark is, the more often it also stands inside values. */
const PUNCTUATION = ['\t', '\x01', ';', '|', ','];

export function dialectOf({ delimiter = ',', quote = '"', escape: escaper = quote, nulls = [''] }: Settings): Dialect {
  return { delimiter, quote, escape: escaper, nulls };
}

export function headRows(head: string, settings: Settings): HeadRow[] {
  let [start, lastLine] = [0, settings.skipRows ?? 0];
  for (let line = 0; line < lastLine; line++) start = head.indexOf('\n', start) + 1 || head.length;
  const rows: HeadRow[] = [];
  for (const tokens of tokenize(head.slice(start), { ...dialectOf(settings), nulls: [] }, false)) {
    const cells = tokens.cells.map((cell) => cell?.trim() ?? '');
    lastLine += tokens.lines;
    const filled = cells.filter(Boolean).length;
    if (
      rows.push({ ...tokens, start: start + tokens.start, end: start + tokens.end, cells, lastLine, filled }) ===
      HEAD_ROWS
    )
      break;
  }
  return rows;
}

/** The index of the header among the rows, below any title, or -1. */
export function findHeader(rows: readonly HeadRow[], settings: Settings): number {
  const { columns, header, skipRows, verbatim, delimiter = '' } = settings;
  const first = verbatim ? 0 : rows.findIndex((row) => row.filled > 0);
  if (header === false || first < 0 || rows.length === 0) return -1;
  const below = skipRows !== undefined || verbatim ? first : belowTitle(rows, first, isSpaces(delimiter));
  if (!columns) return looksLikeData(rows.slice(below)) ? first : below;
  return [below, first].find((index) => hasNames(rows[index], columns)) ?? (header ? first : -1);
}

export function hasNames(row: HeadRow | undefined, names: readonly string[]): boolean {
  const keys = (cells: readonly string[]): string => JSON.stringify(cells.filter(Boolean).map(fieldKey).sort());
  return row !== undefined && keys(row.cells) === keys(names);
}

/** A title is a row with only its first cell filled, or rows narrower than the table with a blank line after them. */
function belowTitle(rows: readonly HeadRow[], first: number, needsBlank: boolean): number {
  for (let index = first + 1; index < Math.min(rows.length, first + MAX_TITLE_ROWS); index++) {
    const { filled, cells } = rows[index] as HeadRow;
    const above = rows.slice(first, index);
    const isTitle =
      above.at(-1)?.filled === 0
        ? above.every((row) => row.filled < filled || (needsBlank && row.cells.length !== cells.length))
        : !needsBlank && above.every((row) => row.filled === 0 || (row.filled === 1 && row.cells[0]));
    if (filled > 1 && isTitle) return index;
    if (
      index === first + 1 &&
      filled > 1 &&
      filled === above[0]?.filled &&
      cells.length === rows[index + 1]?.cells.length
    )
      break;
  }
  return first;
}

/** Whether the first row resembles those below it more than it does a list of names. */
export function looksLikeData([first, ...rest]: readonly HeadRow[]): boolean {
  if (!first) return false;
  const isTyped = (...cells: string[]): boolean => {
    const evidence: Evidence = {};
    for (const cell of cells) observe(evidence, cell || null, { path: '' });
    return evidence.fits !== undefined && !isText(evidence);
  };
  const others = rest.filter((row) => row.cells.join() !== first.cells.join());
  const columns = first.cells.map((name, index) => ({ name, below: others.flatMap((row) => row.cells[index] || []) }));
  const shape = (cell: string): string => cell.replace(/\d+/g, '0');
  if (
    columns.some(
      ({ name, below }) =>
        /^\P{N}*\p{L}/u.test(name) && name.length > 0 && !isTyped(name, ...below) && isTyped(...below),
    )
  )
    return false;
  const isCode = (cell: string, length: number): boolean => cell.length === length && /^[A-Z]{2,}$/.test(cell);
  return columns.some(
    ({ name, below }) =>
      isTyped(name) ||
      /^\S+@\S+\.\w+$|^https?:\/\//.test(name) ||
      (below.length > 1 && [name, ...below].every((cell) => isCode(cell, name.length))) ||
      ((first.cells.length > 1 || /\d/.test(name)) && below.some((cell) => shape(cell) === shape(name))),
  );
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

/** The delimiter that gives the most rows the width of the first. */
export function sniffDelimiter(head: string, settings: Settings): string {
  const run = / {2,}/.exec(head)?.[0];
  const doubled = ['||', '::', '|~|'].filter((mark) => head.includes(mark));
  const candidates = [...PUNCTUATION, ...doubled, ...(run ? [run] : []), ' ', WHITESPACE];
  let best = { delimiter: ',', score: 0 };
  for (const delimiter of candidates) {
    if (!head.includes(delimiter === WHITESPACE ? ' ' : delimiter)) continue;
    const score = scoreOf(head, { ...settings, delimiter });
    if (score > best.score) best = { delimiter, score };
  }
  return best.delimiter;
}

function scoreOf(head: string, settings: Settings): number {
  const { columns, delimiter = '' } = settings;
  const all = headRows(head, settings);
  const rows = all.slice(Math.max(0, findHeader(all, settings))).filter((row) => row.filled > 0);
  const share = (width: number): number =>
    width < 2
      ? 0
      : rows.filter(({ cells, badQuote }) => !badQuote && hasWidth(cells, width)).length / (rows.length || 1);
  const width = headerNames(rows).length;
  // A delimiter that gives the wrong number of columns still beats none, so that the message can give the number.
  let score = columns ? Math.max(share(columns.length), share(width) / 4) : share(width);
  // Half of `||`, or one space of a run, makes columns that are always empty.
  const isHollow = rows[0]?.cells.slice(1, width).some((_, index) => rows.every(({ cells }) => !cells[index + 1]));
  if (isHollow && (!columns || delimiter === ' ')) score *= 0.95;
  if (!isSpaces(delimiter)) return score;
  return score > 0.5 || (columns && columns.length > 1) ? score * 0.8 : 0;
}

/** Whether every delimiter has a space after it, as when a file is typed by hand. */
export function isPadded(
  head: string,
  rows: readonly HeadRow[],
  hasHeader: boolean,
  { delimiter, quote }: Dialect,
): boolean {
  if (isSpaces(delimiter) || !head.includes(`${delimiter} `)) return false;
  const fields = rows.map(({ start, end }) => {
    const line = head.slice(start, end).trimEnd();
    const outsideQuotes = quote
      ? line
          .split(quote)
          .filter((_, index) => index % 2 === 0)
          .join(quote)
      : line;
    return outsideQuotes.split(delimiter).slice(1).filter(Boolean);
  });
  const arePadded = (some: string[], least: number): boolean =>
    some.length >= least && some.every((field) => field[0] === ' ');
  return arePadded(fields.flat(), 1) || (hasHeader && arePadded(fields.slice(1).flat(), 2));
}
