import { literal, literalList } from '../../duckdb/sql-text.ts';
import type { Scan } from '../../model/scan.ts';
import type { ColumnName } from '../../model/scan-report.ts';
import { MB } from '../../units.ts';
import { countReturns } from '../text/count.ts';
import { escapesAnywhere, WHITESPACE } from '../text/quotes.ts';
import type { DirectReader } from '../text/text-format.ts';
import type { Dialect } from './tokenizer.ts';

const CAPITAL_N = 0x4e;

/** What a file's head has shown. */
interface CsvFile {
  readonly dialect: Dialect;
  readonly columns: readonly ColumnName[];
  readonly header: readonly string[] | undefined;
  readonly newline: string;
  /** A quoted line break may be two rows. */
  readonly hasAmbiguousQuotes: boolean;
  readonly skipsEmptyRows: boolean;
  /** A line that starts with this is not simply a row. */
  readonly comment: string | undefined;
}

/** DuckDB's reader for a file, and the signs of what it would read otherwise than our tokenizer. */
export function directReader({ columns }: Scan, skipLines: number, file: CsvFile): DirectReader | undefined {
  const { dialect, columns: stored, newline } = file;
  const { quote, nulls } = dialect;
  const isWhitespace = dialect.delimiter === WHITESPACE;
  const delimiter = isWhitespace ? ' ' : dialect.delimiter;
  if (dialect.padded || Buffer.byteLength(delimiter) > 4) return undefined;
  const positions = columns.map(({ key }) => stored.findIndex((other) => other.key === key));
  const probe = positions.find((position) => position >= 0) ?? 0;
  const name = file.header?.[probe];
  const types = (stored.length > 0 ? stored : ['']).map((_, index) => `f${index}: 'VARCHAR'`).join(', ');
  const emptyRow = delimiter.repeat(Math.max(1, stored.length - 1));
  let returns = 0;
  return {
    call: 'read_csv',
    options: `auto_detect = false, header = false, skip = ${skipLines}, delim = ${literal(delimiter)}, quote = ${literal(quote)},
      escape = ${literal(quote)}, comment = '', new_line = '${newline === '\n' ? '\\n' : '\\r\\n'}', nullstr = ${literalList(nulls)},
      allow_quoted_nulls = false, compression = 'none', buffer_size = ${8 * MB}, columns = {${types}}`,
    cells: [
      ...positions.map((position) => (position < 0 ? 'NULL::VARCHAR' : `f${position}`)),
      name === undefined ? 'false' : `coalesce(f${probe}, '') = ${literal(name)}`,
    ],
    oddStarts: [
      ...(file.skipsEmptyRows ? [...new Set([newline, '\n', delimiter])].map((next) => emptyRow + next) : []),
      ...(file.comment ? [file.comment] : []),
    ],
    distrusts: (block, quotes) => {
      const { irregular = 0, breaks = 0, returns: quotedReturns = 0 } = quotes ?? {};
      if (isWhitespace && /^ |\t| [ \r\n]/m.test(block.toString('latin1'))) return true;
      if (escapesAnywhere(dialect) && hasEscape(block, dialect.escape)) return true;
      // DuckDB may drop a carriage return that ends no line.
      if (newline === '\n') returns += countReturns(block);
      const hasBareReturn = newline === '\n' ? returns > quotedReturns : /\r[^\n]/.test(block.toString('latin1'));
      return irregular > 0 || hasBareReturn || (file.hasAmbiguousQuotes && breaks > 0);
    },
  };
}

/** One before an `N` does not count, since it stays in the text, as it would for DuckDB. */
function hasEscape(block: Buffer, escaper: string): boolean {
  for (let at = block.indexOf(escaper); at >= 0; at = block.indexOf(escaper, at + 2)) {
    if (block[at + 1] !== CAPITAL_N) return true;
  }
  return false;
}
