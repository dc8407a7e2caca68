import { literal, literalList } from '../../duckdb/sql-text.ts';
import { FanjoinError } from '../../errors.ts';
import type { Scan, Settings } from '../../model/scan.ts';
import type { ColumnName, Fault } from '../../model/scan-report.ts';
import { MB, plural } from '../../units.ts';
import { show } from '../../wording.ts';
import { columnNames } from '../column-names.ts';
import { countReturns } from '../text/count.ts';
import { isUndecodable } from '../text/decode.ts';
import { undecodable } from '../text/faults.ts';
import { textFormat } from '../text/load.ts';
import { WHITESPACE } from '../text/quotes.ts';
import type { DirectReader, Layout, TextRecord } from '../text/text-format.ts';
import {
  dialectOf,
  findHeader,
  type HeadRow,
  hasNames,
  hasWidth,
  headerNames,
  headRows,
  looksLikeData,
} from './head.ts';
import { isPadded, sniffDelimiter } from './sniff.ts';
import { type Dialect, type Tokens, tokenize } from './tokenizer.ts';

export const csv = textFormat({
  sniff: (head, settings) => ({ ...settings, delimiter: settings.delimiter ?? sniffDelimiter(head, settings) }),
  layout: (head, settings, path) => new CsvLayout(head, settings, path),
});

class CsvLayout implements Layout {
  readonly skipLines: number;
  readonly newline: string;
  readonly fields: readonly ColumnName[];
  readonly spelling: Layout['spelling'];
  readonly grammar: Layout['grammar'];
  readonly hasEmptyRows: boolean;
  /** The first rows, if the first of them is only assumed to be a header. */
  readonly #rows: readonly HeadRow[];
  readonly #settings: Settings;
  readonly #dialect: Dialect;
  /** The header's cells, which come again where files have been concatenated. */
  readonly #header: readonly string[] | undefined;
  /** Tab-separated files often have no quoting at all, and this one has shown none. */
  readonly #doubtsQuotes: boolean;

  constructor(head: string, settings: Settings, path: string) {
    const { columns, table, verbatim } = settings;
    const all = headRows(head, settings);
    const at = findHeader(all, settings);
    const header = all[at];
    const rows = all.slice(Math.max(0, at)).filter((row) => row === header || row.filled > 0);
    const body = rows.slice(header ? 1 : 0);
    const written = headerNames(rows);
    if (header && written.some(isUndecodable)) {
      const { reason, hint } = undecodable(settings);
      throw new FanjoinError('data', `${path}, line ${header.lastLine}: ${reason}.\n${hint}`);
    }
    if (!header && !columns && settings.header !== false && all.length === 0 && head.trim() && !settings.skipRows) {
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
    this.skipLines = header?.lastLine ?? settings.skipRows ?? 0;
    this.newline = head[((body[0] ?? all[0])?.end ?? 0) - 2] === '\r' ? '\r\n' : '\n';
    this.fields = columnNames(
      columns && !hasNames(header, columns) ? columns : header ? written : written.map(() => ''),
    );
    this.hasEmptyRows = this.fields.length === 1;
    const showsQuoting = (row: HeadRow): boolean => row.quotedCells > 0 && !this.#mayBeRows(head, row);
    this.#doubtsQuotes = dialect.delimiter === '\t' && settings.quote === undefined && !rows.some(showsQuoting);
    this.grammar = dialect.quote ? dialect : undefined;
    const { nulls, delimiter, decimalSeparator, dateFormat, timestampFormat } = settings;
    const quotesAll = body.length > 0 && body.every((row) => row.quotedCells >= this.fields.length);
    this.spelling = { nulls, delimiter, decimalSeparator, dateFormat, timestampFormat, quotesAll };
    this.#rows = header && !columns && settings.header === undefined ? rows : [];
  }

  doubt(): Fault | undefined {
    if (!looksLikeData(this.#rows)) return undefined;
    const key = `tables.${this.#settings.table}`;
    return {
      reason: `the first row, ${show(this.#rows[0]?.cells.join(', ') ?? '')}, looks like data and not like a header`,
      hint: `If it is data, name the columns with ${key}.columns: [...]. If it is the header, set ${key}.header: true.`,
    };
  }

  *records(text: string, isLast: boolean): Generator<TextRecord> {
    const width = this.fields.length;
    for (const tokens of tokenize(text, this.#dialect, isLast)) {
      const { start, end, lines, cells } = tokens;
      const isBlank = width !== 1 && !hasWidth(cells, width) && text.slice(start, end).trim() === '';
      if (isBlank || (width > 1 && this.#isHeader(cells))) yield { start, end, lines };
      else yield { start, end, lines, cells, fault: this.#faultOf(tokens, text) };
    }
  }

  footer({ cells = [] }: TextRecord): Fault | undefined {
    const { table, declared = [], verbatim } = this.#settings;
    const at = cells.findIndex((cell) => cell);
    const [label, ...amounts] = cells.filter((cell) => cell).map((cell) => String(cell).trim());
    const field = this.fields[at];
    if (!field || verbatim || !/^((grand |sub)?totals?|sum):?$/i.test(label ?? '') || declared.includes(field.key))
      return undefined;
    if (amounts.length === 0 || amounts.some((cell) => /\p{L}/u.test(cell))) return undefined;
    return {
      reason: `the last row, ${show(label ?? '')}, looks like a sum of the others`,
      hint: `If it is data, set tables.${table}.types: { ${field.name}: VARCHAR }.`,
    };
  }

  direct({ columns }: Scan, skipLines: number): DirectReader | undefined {
    const { quote, escape: escaper, nulls, padded } = this.#dialect;
    const isWhitespace = this.#dialect.delimiter === WHITESPACE;
    const delimiter = isWhitespace ? ' ' : this.#dialect.delimiter;
    if (padded || Buffer.byteLength(delimiter) > 4 || escaper !== quote) return undefined;
    const positions = columns.map(({ key }) => this.fields.findIndex((field) => field.key === key));
    const probe = positions.find((position) => position >= 0) ?? 0;
    const name = this.#header?.[probe];
    const types = (this.fields.length > 0 ? this.fields : ['']).map((_, index) => `f${index}: 'VARCHAR'`).join(', ');
    let returns = 0;
    return {
      call: 'read_csv',
      options: `auto_detect = false, header = false, skip = ${skipLines}, delim = ${literal(delimiter)}, quote = ${literal(quote)},
        escape = ${literal(quote)}, comment = '', new_line = '${this.newline === '\n' ? '\\n' : '\\r\\n'}', nullstr = ${literalList(nulls)},
        allow_quoted_nulls = false, compression = 'none', buffer_size = ${8 * MB}, columns = {${types}}`,
      cells: [
        ...positions.map((position) => (position < 0 ? 'NULL::VARCHAR' : `f${position}`)),
        name === undefined ? 'false' : `coalesce(f${probe}, '') = ${literal(name)}`,
      ],
      distrusts: (block, quotes) => {
        const { irregular = 0, breaks = 0, returns: quotedReturns = 0 } = quotes ?? {};
        if (isWhitespace && /^ |\t| [ \r\n]/m.test(block.toString('latin1'))) return true;
        // DuckDB may drop a carriage return that ends no line.
        if (this.newline === '\n') returns += countReturns(block);
        const hasBareReturn =
          this.newline === '\n' ? returns > quotedReturns : /\r[^\n]/.test(block.toString('latin1'));
        return irregular > 0 || hasBareReturn || (this.#doubtsQuotes && breaks > 0);
      },
    };
  }

  #isHeader(cells: Tokens['cells']): boolean {
    return this.#header?.every((name, index) => (cells[index] ?? '') === name) ?? false;
  }

  /** Whether a record's lines would each be a whole row if its quotes were ordinary characters. */
  #mayBeRows(text: string, { start, end, lines }: Tokens): boolean {
    const isWhole = (line: string): boolean => line.split('\t').length === this.fields.length;
    return (
      lines > 1 &&
      text
        .slice(start, end - 1)
        .split('\n')
        .every(isWhole)
    );
  }

  #faultOf(tokens: Tokens, text: string): Fault | undefined {
    const { lines, cells, badQuote } = tokens;
    const width = this.fields.length;
    const key = `tables.${this.#settings.table}`;
    if (badQuote) {
      return {
        reason: badQuote === 'unclosed' ? 'a quote is never closed' : 'a field goes on after its closing quote',
        hint: `If quotes are ordinary characters, set ${key}.quote: "". If a backslash escapes them, set ${key}.escape: "\\\\".`,
        fatal: lines > 1,
      };
    }
    if (this.#doubtsQuotes && this.#mayBeRows(text, tokens)) {
      return {
        reason: `a quote may join ${lines} lines into one row, or be an ordinary character`,
        hint: `Set ${key}.quote to "" if it is ordinary, or to '"' if fields are quoted.`,
        fatal: true,
      };
    }
    if (width === 1 && this.#settings.header === undefined && this.#isHeader(cells)) {
      return { reason: 'it may be the header again, or a value', hint: `If it is a value, set ${key}.header: true.` };
    }
    if (hasWidth(cells, width)) return undefined;
    return {
      reason: `it has ${plural(cells.length, 'field')} where the table has ${plural(width, 'column')}`,
      hint: `Check ${key}.delimiter (${show(this.#dialect.delimiter)}), columns and skipRows.`,
    };
  }
}
