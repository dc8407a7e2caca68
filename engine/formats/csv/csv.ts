import { FanjoinError } from '../../errors.ts';
import type { Scan, Settings } from '../../model/scan.ts';
import type { ColumnName, Fault } from '../../model/scan-report.ts';
import { plural } from '../../units.ts';
import { show } from '../../wording.ts';
import { columnNames } from '../column-names.ts';
import { isUndecodable } from '../text/decode.ts';
import { undecodable } from '../text/faults.ts';
import { textFormat } from '../text/load.ts';
import { escapesAnywhere } from '../text/quotes.ts';
import type { DirectReader, Layout, TextFormat, TextRecord } from '../text/text-format.ts';
import { directReader } from './direct.ts';
import {
  dialectOf,
  type HeadRow,
  hasNames,
  hasUnitsRow,
  hasWidth,
  headerNames,
  headRows,
  leadingComments,
  looksLikeData,
} from './head.ts';
import { isPadded } from './padding.ts';
import { findTop } from './preamble.ts';
import { sniff } from './sniff.ts';
import { type Dialect, type Tokens, tokenize } from './tokenizer.ts';

export const delimitedText: TextFormat = {
  sniff,
  layout: (head, settings, path) => new CsvLayout(head, settings, path),
};

export const csv = textFormat(delimitedText);

const BROKEN = {
  unclosed: 'a quote is never closed',
  overrun: 'a field goes on after its closing quote',
  dangling: 'the file ends with an escape',
};

class CsvLayout implements Layout {
  readonly skipLines: number;
  readonly headerLines: number;
  readonly newline: string;
  readonly columns: readonly ColumnName[];
  readonly spelling: Layout['spelling'];
  readonly grammar: Layout['grammar'];
  readonly lineEscape: string | undefined;
  readonly hasEmptyRows: boolean;
  /** The first rows, if the first of them is only assumed to be a header. */
  readonly #rows: readonly HeadRow[];
  readonly #settings: Settings;
  readonly #dialect: Dialect;
  /** The header's cells, which come again where files have been concatenated. */
  readonly #header: readonly string[] | undefined;
  readonly #headerQuotes: number;
  /** Tab-separated files often have no quoting at all, and this one has shown none. */
  readonly #hasAmbiguousQuotes: boolean;
  /** It starts with comments, so a later line that starts as they do may be another. */
  readonly #hasAmbiguousComments: boolean;
  readonly #skipsEmptyRows: boolean;

  constructor(head: string, settings: Settings, path: string) {
    const { columns, table, verbatim } = settings;
    const all = headRows(head, settings);
    const { at, hasHeader } = findTop(all, settings);
    const header = hasHeader ? all[at] : undefined;
    const rows = all.slice(at).filter((row) => row === header || row.filled > 0);
    const body = rows.slice(header ? 1 : 0);
    const written = headerNames(rows);
    if (header && written.some(isUndecodable)) {
      const { reason, hint } = undecodable(settings);
      throw new FanjoinError('data', `${path}, line ${header.lastLine}: ${reason}.\n${hint}`);
    }
    const comments = leadingComments(head, settings);
    const wantsHeader = !columns && settings.header !== false && !settings.skipRows && !settings.comment;
    if (wantsHeader && all.length === 0 && comments === 0 && head.trim()) {
      throw new FanjoinError(
        'data',
        `${path}, line 1: a quote in the header is never closed.\nIf quotes are ordinary characters, set tables.${table}.quote: "".`,
      );
    }
    const dialect = dialectOf(settings);
    this.#settings = settings;
    this.#dialect = { ...dialect, padded: !verbatim && isPadded(head, rows, header !== undefined, dialect) };
    const [asWritten] = header && !verbatim ? tokenize(head.slice(header.start, header.end), this.#dialect, true) : [];
    this.#header = asWritten?.cells.slice(0, written.length).map((cell) => cell ?? '');
    this.#headerQuotes = header?.quotedCells ?? 0;
    this.skipLines = (header ?? all[at - 1])?.lastLine ?? settings.skipRows ?? comments;
    this.headerLines = header?.lines ?? 0;
    this.#hasAmbiguousComments = comments > 0;
    this.newline = head[((body[0] ?? all[0])?.end ?? 0) - 2] === '\r' ? '\r\n' : '\n';
    this.columns = columnNames(
      columns && !hasNames(header, columns) ? columns : header ? written : written.map(() => ''),
    );
    this.hasEmptyRows = this.columns.length === 1;
    this.#skipsEmptyRows = !this.hasEmptyRows && !verbatim && !settings.keepEmptyRows;
    const showsQuoting = (row: HeadRow): boolean => row.quotedCells > 0 && !this.#mayBeRows(head, row);
    this.#hasAmbiguousQuotes = dialect.delimiter === '\t' && settings.quote === undefined && !rows.some(showsQuoting);
    this.grammar = dialect.quote ? dialect : undefined;
    this.lineEscape = escapesAnywhere(dialect) ? dialect.escape : undefined;
    const { nulls, delimiter, decimalSeparator, dateFormat, timestampFormat } = settings;
    const quotesAll = body.length > 0 && body.every((row) => row.quotedCells >= this.columns.length);
    this.spelling = { nulls, delimiter, decimalSeparator, dateFormat, timestampFormat, quotesAll };
    this.#rows = header && !columns && settings.header === undefined ? rows : [];
  }

  ambiguity(): Fault | undefined {
    const key = `tables.${this.#settings.table}`;
    if (hasUnitsRow(this.#rows)) {
      const { cells, lastLine } = this.#rows[1] as HeadRow;
      return {
        reason: `line ${lastLine}, ${show(cells.join(', '))}, looks like units and not like a row`,
        hint: `If it is units, name the columns with ${key}.columns: [...] and set ${key}.skipRows: ${lastLine}. If it is a row, set ${key}.header: true.`,
      };
    }
    if (!looksLikeData(this.#rows)) return undefined;
    return {
      reason: `the first row, ${show(this.#rows[0]?.cells.join(', ') ?? '')}, looks like data and not like a header`,
      hint: `If it is data, name the columns with ${key}.columns: [...]. If it is the header, set ${key}.header: true.`,
    };
  }

  *records(text: string, isLast: boolean): Generator<TextRecord> {
    const width = this.columns.length;
    for (const tokens of tokenize(text, this.#dialect, isLast)) {
      const { start, end, lines, cells } = tokens;
      if (tokens.broken) yield { start, end, lines, cells, fault: this.#faultOf(tokens, text) };
      else if (cells.length === 0)
        yield { start, end, lines, skipped: 'lines', fault: this.#commentFault(tokens, text) };
      else if (width !== 1 && !hasWidth(cells, width) && text.slice(start, end).trim() === '')
        yield { start, end, lines };
      else if (this.#isEmptyRow(tokens, text)) yield { start, end, lines, skipped: 'emptyRows' };
      else if (width > 1 && this.#isHeader(tokens)) yield { start, end, lines, skipped: 'lines' };
      else yield { start, end, lines, cells, fault: this.#faultOf(tokens, text) };
    }
  }

  footer({ cells = [] }: TextRecord): Fault | undefined {
    const { table, declared = [], verbatim } = this.#settings;
    const at = cells.findIndex((cell) => cell);
    const [label, ...amounts] = cells.filter((cell) => cell).map((cell) => String(cell).trim());
    const column = this.columns[at];
    if (!column || verbatim || !/^((grand |sub)?totals?|sum):?$/i.test(label ?? '') || declared.includes(column.key))
      return undefined;
    if (amounts.length === 0 || amounts.some((cell) => /\p{L}/u.test(cell))) return undefined;
    return {
      reason: `the last row, ${show(label ?? '')}, looks like a sum of the others`,
      hint: `To leave it out, set tables.${table}.skipFooter to the number of lines from it to the end. If it is data, set tables.${table}.types: { ${column.name}: VARCHAR }.`,
      systematic: true,
    };
  }

  direct(scan: Scan, skipLines: number): DirectReader | undefined {
    return directReader(scan, skipLines, {
      dialect: this.#dialect,
      columns: this.columns,
      header: this.#header,
      newline: this.newline,
      hasAmbiguousQuotes: this.#hasAmbiguousQuotes,
      skipsEmptyRows: this.#skipsEmptyRows,
      comment: this.#hasAmbiguousComments ? '# ' : this.#dialect.comment,
    });
  }

  /** Below a header with no quotes, one quoted field marks a row as data, as in fanjoin's own files. */
  #isHeader({ cells, quotedCells }: Tokens): boolean {
    if (quotedCells === 1 && this.#headerQuotes === 0) return false;
    return this.#header?.every((name, index) => (cells[index] ?? '') === name) ?? false;
  }

  /** Whether it is nothing but delimiters, which is how a spreadsheet saves an empty row. */
  #isEmptyRow({ start, end, cells, quotedCells }: Tokens, text: string): boolean {
    if (!this.#skipsEmptyRows || cells[0] || quotedCells > 0 || cells.some(Boolean)) return false;
    return text.slice(start, end).replaceAll(this.#dialect.delimiter, '').trim() === '';
  }

  #commentFault({ end }: Tokens, text: string): Fault | undefined {
    if (text[end - 2] !== this.lineEscape) return undefined;
    return { reason: 'the comment ends with an escape, so it may go on in the next line', fatal: true };
  }

  /** Whether a record's lines would each be a whole row if its quotes were ordinary characters. */
  #mayBeRows(text: string, { start, end, lines }: Tokens): boolean {
    const isWhole = (line: string): boolean => line.split('\t').length === this.columns.length;
    return (
      lines > 1 &&
      text
        .slice(start, end - 1)
        .split('\n')
        .every(isWhole)
    );
  }

  #faultOf(tokens: Tokens, text: string): TextRecord['fault'] {
    const { start, end, lines, cells, broken } = tokens;
    const width = this.columns.length;
    const key = `tables.${this.#settings.table}`;
    if (broken) {
      return {
        reason: BROKEN[broken],
        hint: `If quotes are ordinary characters, set ${key}.quote: "". If a backslash escapes them, set ${key}.escape: "\\\\".`,
        fatal: lines > 1,
      };
    }
    if (this.#hasAmbiguousComments && text.startsWith('# ', start)) {
      return {
        reason: 'it may be a comment, like those at the top, or a row',
        hint: `Set ${key}.comment to "#" if it is a comment, or to "" with skipRows if it is a row.`,
        systematic: true,
      };
    }
    if (this.#hasAmbiguousQuotes && this.#mayBeRows(text, tokens)) {
      return {
        reason: `a quote may join ${lines} lines into one row, or be an ordinary character`,
        hint: `Set ${key}.quote to "" if it is ordinary, or to '"' if fields are quoted.`,
        fatal: true,
      };
    }
    if (width === 1 && this.#settings.header === undefined && this.#isHeader(tokens)) {
      return {
        reason: 'it may be the header again, or a value',
        hint: `If it is a value, set ${key}.header: true.`,
        systematic: true,
      };
    }
    const isShort = cells.length < width;
    if (hasWidth(cells, width) || (isShort && this.#settings.padShortRows)) return undefined;
    const reason = `it has ${plural(cells.length, 'field')} where the table has ${plural(width, 'column')}`;
    const line = text.slice(start, end);
    if (!this.lineEscape && (line.includes(`\\${this.#dialect.delimiter}`) || line.endsWith('\\\n'))) {
      return { reason, hint: `If a backslash escapes what follows it, set ${key}.escape: "\\\\".`, systematic: true };
    }
    const check = `Check ${key}.delimiter (${show(this.#dialect.delimiter)}), columns and skipRows.`;
    if (!isShort) return { reason, hint: check };
    return { reason, hint: `If the missing fields are NULL, set ${key}.padShortRows: true. ${check}`, isShort };
  }
}
