import { FanjoinError } from '../../errors.ts';
import type { Scan, Settings } from '../../model/scan.ts';
import type { ColumnName, Fault } from '../../model/scan-report.ts';
import { columnNames } from '../column-names.ts';
import { isUndecodable } from '../text/decode.ts';
import { undecodable } from '../text/faults.ts';
import { textFormat } from '../text/load.ts';
import { escapesAnywhere } from '../text/quotes.ts';
import type { DirectReader, Layout, TextFormat, TextRecord } from '../text/text-format.ts';
import { directReader } from './direct.ts';
import * as faults from './faults.ts';
import { dialectOf, type HeadRow, hasNames, hasWidth, headerNames, headRows, leadingComments } from './head.ts';
import { isPadded } from './padding.ts';
import { findTop } from './preamble.ts';
import { sniff } from './sniff.ts';
import { type Dialect, type Tokens, tokenize } from './tokenizer.ts';

export const delimitedText: TextFormat = {
  sniff,
  layout: (head, settings, path) => new CsvLayout(head, settings, path),
};

export const csv = textFormat(delimitedText);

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
      const advice = `If quotes are ordinary characters, set tables.${table}.quote: "".`;
      throw new FanjoinError('data', `${path}, line 1: a quote in the header is never closed.\n${advice}`);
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
    return faults.headerAmbiguity(this.#rows, this.#settings);
  }

  *records(text: string, isLast: boolean): Generator<TextRecord> {
    for (const tokens of tokenize(text, this.#dialect, isLast)) yield this.#recordOf(tokens, text);
  }

  footer({ cells = [] }: TextRecord): Fault | undefined {
    return faults.totalRow(cells, this.columns, this.#settings);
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

  #recordOf(tokens: Tokens, text: string): TextRecord {
    const { start, end, lines, cells, broken } = tokens;
    const width = this.columns.length;
    if (broken) return { start, end, lines, cells, fault: faults.brokenRecord(broken, lines, this.#settings) };
    if (cells.length === 0) {
      const fault = text[end - 2] === this.lineEscape ? faults.ESCAPED_COMMENT : undefined;
      return { start, end, lines, skipped: 'lines', fault };
    }
    const isBlank = width !== 1 && !hasWidth(cells, width) && text.slice(start, end).trim() === '';
    if (isBlank) return { start, end, lines };
    if (this.#isEmptyRow(tokens, text)) return { start, end, lines, skipped: 'emptyRows' };
    if (width > 1 && this.#isHeader(tokens)) return { start, end, lines, skipped: 'lines' };
    return { start, end, lines, cells, fault: this.#faultOf(tokens, text) };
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

  /** Whether a record's lines would each be a whole row if its quotes were ordinary characters. */
  #mayBeRows(text: string, { start, end, lines }: Tokens): boolean {
    const isWhole = (line: string): boolean => line.split('\t').length === this.columns.length;
    const record = text.slice(start, end - 1);
    return lines > 1 && record.split('\n').every(isWhole);
  }

  #faultOf(tokens: Tokens, text: string): TextRecord['fault'] {
    const { start, end, lines, cells } = tokens;
    const settings = this.#settings;
    const width = this.columns.length;
    if (this.#hasAmbiguousComments && text.startsWith('# ', start)) return faults.commentOrRow(settings);
    if (this.#hasAmbiguousQuotes && this.#mayBeRows(text, tokens)) return faults.quoteOrCharacter(lines, settings);
    if (width === 1 && settings.header === undefined && this.#isHeader(tokens)) return faults.headerOrValue(settings);
    if (hasWidth(cells, width) || (cells.length < width && settings.padShortRows)) return undefined;
    return faults.wrongWidth(text.slice(start, end), cells.length, width, settings);
  }
}
