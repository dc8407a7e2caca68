import type { Settings } from '../../model/scan.ts';
import {
  areTyped,
  type HeadRow,
  hasNames,
  hasWidth,
  headerNames,
  isSpaces,
  looksLikeData,
  namesTypedColumn,
  shareWithWidth,
} from './head.ts';

/** Where the table starts among a file's first rows. */
export interface Top {
  /** The index of its header, or of its first row. */
  readonly at: number;
  readonly hasHeader: boolean;
  /** The index of a later row that may be the header, though nothing shows that those above it are not rows. */
  readonly rival?: number;
}

/** What a row above a header is: shown to be no part of the table, perhaps a title, or a row like any other. */
type Verdict = 'title' | 'unproven' | 'row';

const MAX_PREAMBLE_ROWS = 50;

/** Lines are passed over only on evidence, since a row that is taken for a title is lost. */
export function findTop(rows: readonly HeadRow[], settings: Settings): Top {
  const { columns, header, skipRows, verbatim } = settings;
  if (verbatim) return { at: 0, hasHeader: rows.length > 0 };
  const first = rows.findIndex((row) => row.filled > 0);
  if (first < 0) return { at: 0, hasHeader: false };
  const end = skipRows === undefined ? Math.min(rows.length, first + MAX_PREAMBLE_ROWS) : first + 1;
  if (columns) return topWithColumns(rows.slice(0, end), first, columns, header);
  if (header === false) return { at: 0, hasHeader: false };

  let at = first;
  let rival: number | undefined;
  for (let index = first + 1; index < end; index++) {
    // A row of values is no title, so no later row is the header.
    const { filled, cells } = rows[index - 1] as HeadRow;
    if (filled > 1 && cells.every((cell) => !cell || areTyped([cell]))) break;
    // Of two that could be the header, the fuller is, as below `Exported,2024-05-01`.
    if (at > first && (rows[index] as HeadRow).filled <= (rows[at] as HeadRow).filled) continue;
    const verdict = judgePreamble(rows.slice(first, index), rows.slice(index), settings);
    if (verdict === 'title') at = index;
    else if (verdict === 'unproven') rival ??= index;
  }
  return { at, hasHeader: true, rival: at === first ? rival : undefined };
}

/** The header is a row of the given names. Above it, or above the first row, only what has not their number is skipped. */
function topWithColumns(rows: readonly HeadRow[], first: number, columns: readonly string[], header?: boolean): Top {
  const isRow = ({ filled, cells }: HeadRow): boolean => filled > 1 && hasWidth(cells, columns.length);
  const named = header === false ? -1 : rows.findIndex((row) => hasNames(row, columns));
  const above = rows.slice(first, named);
  const isApart = above.at(-1)?.filled === 0 && above.every(({ filled }) => filled < columns.length);
  if (named === first || (named > 0 && columns.length > 1 && (isApart || !above.some(isRow)))) {
    return { at: named, hasHeader: true };
  }
  const uncommented = rows.findIndex((row) => row.filled > 0 && !isComment(row, columns.length));
  if (uncommented > first) return { at: uncommented, hasHeader: header === true };
  return header ? { at: first, hasHeader: true } : { at: 0, hasHeader: false };
}

/** Such as `#Version: 1.0`, where `#id,name` has the table's width. */
function isComment({ cells, quotedCells }: HeadRow, width: number): boolean {
  return quotedCells === 0 && cells[0]?.[0] === '#' && !hasWidth(cells, width);
}

function judgePreamble(above: readonly HeadRow[], table: readonly HeadRow[], settings: Settings): Verdict {
  const header = table[0] as HeadRow;
  const isApart = above.at(-1)?.filled === 0;
  const lines = above.filter((row) => row.filled > 0);
  const isPlaced = isApart || lines.every((row) => row.filled < header.filled || row.cells[0]?.[0] === '#');
  if (header.filled < 2 || header.broken || !isPlaced) return 'row';
  const width = headerNames(table).length;
  if (shareWithWidth(table, width) <= 0.5 && !settings.padShortRows) return 'row';
  if (looksLikeData(table)) return 'row';
  const namesValues = namesTypedColumn(table);
  const isAllWords = !header.cells.some((cell) => areTyped([cell]));

  const judge = (row: HeadRow): Verdict => {
    const fits = hasWidth(row.cells, width) || row.cells.length === header.cells.length;
    if (!fits && (isApart || isComment(row, width))) {
      // One that is wider may be a header above short rows.
      return namesValues || row.filled < width || isSpaces(settings.delimiter) ? 'title' : 'unproven';
    }
    // Where spaces delimit, a title has as many fields as it has words.
    if (isSpaces(settings.delimiter)) return 'row';
    if (row.filled === 1 && row.cells[0] !== '') {
      // A spreadsheet pads its title with empty cells.
      return namesValues || settings.titled || (fits && (isApart || width > 2)) ? 'title' : 'unproven';
    }
    if (!namesValues) return 'row';
    if (isApart) return row.filled < header.filled ? 'title' : 'unproven';
    if (!isAllWords || row.filled >= header.filled) return 'row';
    // A fuller row may group the columns below it, or be the header above a row of words.
    return !fits || row.filled <= header.filled / 2 || lines[0]?.filled === 1 ? 'title' : 'unproven';
  };
  const verdicts = lines.map(judge);
  return verdicts.includes('row') ? 'row' : verdicts.includes('unproven') ? 'unproven' : 'title';
}
