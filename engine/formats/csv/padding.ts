import { type HeadRow, isSpaces } from './head.ts';
import type { Dialect } from './tokenizer.ts';

/** Below a header that has no such spaces, fewer fields than this may start with one by chance. */
const LEAST_PADDED_FIELDS = 4;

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
  return arePadded(fields.flat(), 1) || (hasHeader && arePadded(fields.slice(1).flat(), LEAST_PADDED_FIELDS));
}
