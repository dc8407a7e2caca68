import type { Settings } from '../../model/scan.ts';
import { KB } from '../../units.ts';
import { WHITESPACE } from '../text/quotes.ts';
import { findHeader, type HeadRow, hasWidth, headerNames, headRows, isSpaces } from './head.ts';
import type { Dialect } from './tokenizer.ts';

/** In order of preference: the later a mark is, the more often it also stands inside values. */
const PUNCTUATION = ['\t', '\x01', ';', '|', ','];

/** The delimiter that gives the most rows the width of the first. */
export function sniffDelimiter(head: string, settings: Settings): string {
  // A run of spaces delimits only if it never varies. Otherwise the columns are aligned.
  const runs =
    head
      .slice(0, 4 * KB)
      .match(/ {2,}(?=[^ ])/g)
      ?.sort() ?? [];
  const run = /^ /m.test(head) || runs.some(({ length }) => length % (runs[0]?.length ?? 1)) ? undefined : runs[0];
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
  if (isSpaces(delimiter) || !head.slice(0, rows.at(-1)?.end).includes(`${delimiter} `)) return false;
  const fields = rows.map(({ start, end }) => {
    const line = head.slice(start, end).trimEnd();
    const outsideQuotes = quote
      ? line
          .split(quote)
          .filter((_, index) => index % 2 === 0)
          .join(quote)
      : line;
    return outsideQuotes
      .split(delimiter)
      .slice(1)
      .filter((field) => field && field !== quote);
  });
  const arePadded = (some: string[], least: number): boolean =>
    some.length >= least && some.every((field) => field[0] === ' ');
  return arePadded(fields.flat(), 1) || (hasHeader && arePadded(fields.slice(1).flat(), 2));
}
